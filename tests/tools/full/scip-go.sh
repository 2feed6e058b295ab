# shellcheck shell=bash
from_go github.com/scip-code/scip-go/cmd/scip-go@v0.2.9
expose bin/scip-go
