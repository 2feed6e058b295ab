# shellcheck shell=bash
from_pypi pytest==9.2.0 pytest-cov==7.1.0 coverage==7.18.1
expose bin/pytest
expose bin/coverage
