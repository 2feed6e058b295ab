#!/bin/sh
# Runs rustc so that each function sets a flag when it starts. Build scripts are left as they are.
case "$*" in *build_script_*) exec "$@" ;; esac
exec "$@" -Cdebuginfo=line-tables-only -Cstrip=none -Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=1 \
  -Cllvm-args=-sanitizer-coverage-inline-bool-flag -Cllvm-args=-sanitizer-coverage-pc-table
