# shellcheck shell=bash
# The tests of its runner put this folder's bin first on the PATH.
from_pypi django==5.2.7
