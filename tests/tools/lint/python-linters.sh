# shellcheck shell=bash
from_pypi ruff==0.17.8 mypy==2.5.0
expose bin/ruff
expose bin/mypy
