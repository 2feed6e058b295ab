# shellcheck shell=bash
from_npm @sourcegraph/scip-python@0.6.6
expose node_modules/.bin/scip-python
