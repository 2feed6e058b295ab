# shellcheck shell=bash
from_go github.com/nats-io/nats-server/v2@v2.15.3
expose bin/nats-server
