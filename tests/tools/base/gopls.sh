# shellcheck shell=bash
from_go golang.org/x/tools/gopls@v0.23.0
expose bin/gopls
