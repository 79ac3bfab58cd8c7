# Postgres, from the system's package.

PROCESSES=(postgres)
# A "fast" shutdown, which does not wait for clients to disconnect.
STOP_SIGNAL=INT

install_server() {
  local initdb
  initdb=$(command -v initdb || printf '%s\n' /usr/lib/postgresql/*/bin/initdb | sort -V | tail -n 1)
  [[ -x $initdb ]] || fail "is not installed (Debian's package is postgresql)"
  BIN=$(dirname "$(realpath "$initdb")")
}

start_server() {
  local data=$RUN_DIR/data as_user=() port
  port=$(allocate_port postgres)
  [[ -e $RUN_DIR/initialized ]] || rm -rf "$data"
  mkdir -p "$data"
  # Postgres refuses to run as root.
  if ((EUID == 0)); then
    as_user=(setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups)
    chmod go+x "$SERVERS_DIR" "$RUN_DIR"
    chown nobody "$data"
  fi
  if [[ ! -e $RUN_DIR/initialized ]]; then
    (cd "$RUN_DIR" && "${as_user[@]}" "$BIN/initdb" -D "$data" -U postgres -A trust -E UTF8 --locale C.UTF-8 --no-sync) \
      >"$RUN_DIR/initdb.log" 2>&1 || fail "initdb failed; see $RUN_DIR/initdb.log"
    touch "$RUN_DIR/initialized"
  fi
  # A killed server leaves this file, and its process id may have been reused.
  rm -f "$data/postmaster.pid"
  launch_process postgres "${as_user[@]}" "$BIN/postgres" -D "$data" -p "$port" -c listen_addresses=127.0.0.1 \
    -c unix_socket_directories= -c max_connections=200 -c shared_buffers=64MB -c fsync=off -c timezone=UTC
  wait_until_ready postgres "$BIN/pg_isready" -h 127.0.0.1 -p "$port" -U postgres
  echo "{\"url\":\"postgres://postgres@127.0.0.1:$port/postgres\",\"port\":$port}"
}
