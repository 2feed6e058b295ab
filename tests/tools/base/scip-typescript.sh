# shellcheck shell=bash
from_npm @sourcegraph/scip-typescript@0.4.0
expose node_modules/.bin/scip-typescript
