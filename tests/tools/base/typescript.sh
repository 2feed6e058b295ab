# shellcheck shell=bash
from_npm typescript@7.1.2
expose node_modules/.bin/tsc
