# shellcheck shell=bash
from_npm pyright@1.1.414
expose node_modules/.bin/pyright-langserver
