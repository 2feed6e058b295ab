# shellcheck shell=bash
# A throwaway PostgreSQL on a free loopback port. Source this from the project's root.

postgres_programs=$PWD/.tools/postgres/bin
postgres_folder=
postgres_user=(env)

# PostgreSQL refuses to run as root. `nobody` runs it instead; where that user cannot read the
# programs (under /root, say), a user namespace gives root another id.
choose_postgres_user() {
  [[ $(id -u) == 0 ]] || return 0
  postgres_programs=$(cd "$postgres_programs" && pwd -P)
  postgres_user=(setpriv --reuid=nobody "--regid=$(id -g nobody)" --clear-groups)
  if "${postgres_user[@]}" test -x "$postgres_programs/initdb"; then
    chown nobody "$postgres_folder"
  else
    postgres_user=(unshare --map-user=nobody)
  fi
}

postgres_do() {
  (cd "$postgres_folder" && LC_ALL=C "${postgres_user[@]}" "$postgres_programs/$1" "${@:2}" >>setup.log 2>&1)
}

postgres_failed() {
  cat "$postgres_folder"/*.log >&2
  echo "error: PostgreSQL did not start" >&2
  exit 1
}

# Starts the server, and exports BLASTLINE_TEST_POSTGRES.
start_postgres() {
  local port settings
  postgres_folder=$(mktemp -d /tmp/blastline-postgres.XXXXXX)
  choose_postgres_user
  postgres_do initdb --pgdata=data --username=postgres --auth=trust --encoding=UTF8 --no-sync || postgres_failed

  # Another program may take the port between our finding it and the server's binding it.
  for _ in 1 2 3; do
    port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
    settings="-c listen_addresses=127.0.0.1 -c port=$port -c unix_socket_directories="
    settings+=" -c max_connections=300 -c fsync=off -c full_page_writes=off"
    if postgres_do pg_ctl start --pgdata=data --wait --log=server.log --options="$settings"; then
      export BLASTLINE_TEST_POSTGRES=postgres://postgres@127.0.0.1:$port/postgres
      return
    fi
  done
  postgres_failed
}

stop_postgres() {
  [[ -n $postgres_folder ]] || return 0
  postgres_do pg_ctl stop --pgdata=data --wait --mode=immediate || true
  rm -rf "$postgres_folder"
}
