# shellcheck shell=bash
from_npm jest@30.5.2 vitest@4.1.12 @playwright/test@1.64.1
