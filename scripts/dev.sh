#!/usr/bin/env bash
# A cluster on this machine: Postgres, Redis, a scheduler and two workers, until Ctrl-C. `task dev` builds
# bin/tideway and runs this. The database is kept in .dev; delete that folder to start afresh.
#
# DEV_POSTGRES_PORT and DEV_REDIS_PORT move the servers to other ports.
set -euo pipefail
cd "$(dirname "$0")/.."

readonly dev="$PWD/.dev"
readonly postgres_port="${DEV_POSTGRES_PORT:-5439}" redis_port="${DEV_REDIS_PORT:-6389}"
export TIDEWAY_DB="postgres://tideway@127.0.0.1:$postgres_port/postgres?sslmode=disable"
export TIDEWAY_REDIS="redis://127.0.0.1:$redis_port"
export TIDEWAY_HOME="$dev/home"

fail() {
	echo "dev: $*" >&2
	exit 1
}

postgres_programs() {
	local initdb
	for initdb in "$(command -v initdb)" "$(printf '%s\n' /usr/lib/postgresql/*/bin/initdb | tail -n 1)" \
		"$(pg_config --bindir 2>/dev/null)/initdb"; do
		if [[ -x "$initdb" ]]; then
			dirname "$initdb"
			return
		fi
	done
	fail "the PostgreSQL server is not installed: run 'apt-get install postgresql' or 'brew install postgresql'"
}

# Replaces the calling subshell with a Postgres program, which refuses to run as root.
exec_postgres() {
	local program="$postgres_bin/$1"
	shift
	cd "$dev/postgres"
	if ((EUID == 0)); then
		chown nobody .
		exec setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups "$program" "$@"
	fi
	exec "$program" "$@"
}

# await_server NAME PID returns once the server's log says that it is ready.
await_server() {
	until grep -qi 'ready to accept connections' "$dev/$1.log"; do
		kill -0 "$2" 2>/dev/null || fail "$1 did not start:"$'\n'"$(cat "$dev/$1.log")"
		sleep 0.1
	done
}

# stop PID... interrupts processes and waits for them.
stop() {
	(($# > 0)) || return 0
	kill -INT "$@" 2>/dev/null || true
	# A further Ctrl-C cuts a wait short.
	for pid in "$@"; do
		while kill -0 "$pid" 2>/dev/null; do wait "$pid" 2>/dev/null || true; done
	done
}

# Tideway goes first, because workers need the database to report their last results. A second Ctrl-C is passed on.
stop_all() {
	set +eu
	trap 'kill -INT "${services[@]}" 2>/dev/null' INT TERM HUP
	stop "${services[@]}"
	stop "${servers[@]}"
}

postgres_bin=$(postgres_programs)
command -v redis-server >/dev/null ||
	fail "redis-server is not installed: run 'apt-get install redis-server' or 'brew install redis'"
mkdir -p "$dev/postgres" "$TIDEWAY_HOME"
if [[ ! -e "$dev/postgres/data" ]]; then
	(exec_postgres initdb -D data --username=tideway --auth=trust --encoding=UTF8 --no-locale) >/dev/null
fi

servers=() services=()
trap stop_all EXIT
trap 'exit 0' INT TERM HUP

# With job control each process gets a group of its own, out of reach of the terminal's Ctrl-C.
set -m
: >"$dev/postgres.log"
exec_postgres postgres -D data --listen_addresses=127.0.0.1 --port="$postgres_port" --unix_socket_directories= \
	>>"$dev/postgres.log" 2>&1 </dev/null &
servers+=($!)
: >"$dev/redis.log"
redis-server --bind 127.0.0.1 --port "$redis_port" --dir "$dev" --save '' >>"$dev/redis.log" 2>&1 </dev/null &
servers+=($!)
set +m
await_server postgres "${servers[0]}"
await_server redis "${servers[1]}"

cat <<SETTINGS
To use this cluster from another terminal:

  export TIDEWAY_DB='$TIDEWAY_DB'
  export TIDEWAY_REDIS='$TIDEWAY_REDIS'
  export TIDEWAY_HOME=$(printf %q "$TIDEWAY_HOME")

Ctrl-C stops everything.

SETTINGS

set -m
bin/tideway scheduler --dags dags </dev/null &
services+=($!)
for _ in 1 2; do
	bin/tideway worker </dev/null &
	services+=($!)
done
set +m

while sleep 1; do
	for pid in "${servers[@]}" "${services[@]}"; do
		kill -0 "$pid" 2>/dev/null || fail "a process ended, so the others are being stopped; the servers' logs are in .dev"
	done
done
