# shellcheck shell=bash
if have pgbouncer; then
  expose "$(command -v pgbouncer)"
elif have apt-get; then
  from_debian pgbouncer
  wrap_debian usr/sbin/pgbouncer bin/pgbouncer
  expose bin/pgbouncer
else
  fail "PgBouncer is needed: install it (macOS: brew install pgbouncer)"
fi
