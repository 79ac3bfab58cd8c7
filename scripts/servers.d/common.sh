# Functions that all servers share: locks, ports, processes and downloads.

fail() {
  echo "$SERVER: $*" >&2
  exit 1
}

require_command() {
  command -v "$1" >/dev/null || fail "needs $1, which is not on the PATH"
}

is_listening() {
  (exec 3<>"/dev/tcp/127.0.0.1/$1") 2>/dev/null
}

# allocate_port NAME [PREFERRED]: prints a free port, the previous one if possible, so that clients find a restarted server.
allocate_port() {
  local file=$RUN_DIR/$1.port port
  port=$(cat "$file" 2>/dev/null || echo "${2:-}")
  while [[ -z $port ]] || is_listening "$port"; do
    # Below the kernel's ephemeral port range.
    port=$((20000 + RANDOM % 12000))
    if grep -qsx "$port" "$SERVERS_DIR"/*/*.port; then port=; fi
  done
  echo "$port" | tee "$file"
}

# launch_process NAME COMMAND...: the command must contain $RUN_DIR, to detect a reused process id.
launch_process() {
  local name=$1
  shift
  : >"$RUN_DIR/$name.log"
  (cd "$RUN_DIR" && exec setsid "$@" </dev/null >"$name.log" 2>&1 9>&-) &
  echo $! >"$RUN_DIR/$name.pid"
}

is_alive() {
  local pid
  pid=$(cat "$RUN_DIR/$1.pid" 2>/dev/null) && grep -qsaF "$RUN_DIR" "/proc/$pid/cmdline"
}

# wait_until_ready NAME COMMAND...: waits until COMMAND succeeds; fails if process NAME exits or after 240 s.
wait_until_ready() {
  local name=$1 deadline=$((SECONDS + 240))
  shift
  until "$@" >/dev/null 2>&1; do
    sleep 0.2
    if ((SECONDS > deadline)) || ! kill -0 "$(cat "$RUN_DIR/$name.pid")" 2>/dev/null; then
      tail -n 20 "$RUN_DIR/$name.log" >&2
      stop_processes
      fail "did not start; see $RUN_DIR/$name.log"
    fi
  done
}

stop_processes() {
  local name deadline
  rm -f "$RUN_DIR/address.json"
  for name in "${PROCESSES[@]}"; do
    deadline=$((SECONDS + 20))
    if is_alive "$name"; then kill "-${STOP_SIGNAL:-TERM}" "$(cat "$RUN_DIR/$name.pid")"; fi
    while is_alive "$name"; do
      if ((SECONDS > deadline)); then kill -KILL "$(cat "$RUN_DIR/$name.pid")" || true; fi
      sleep 0.1
    done
    rm -f "$RUN_DIR/$name.pid"
  done
}

is_running() {
  local name
  [[ -s $RUN_DIR/address.json ]] || return 1
  for name in "${PROCESSES[@]}"; do is_alive "$name" || return 1; done
}

# download_once DIRECTORY COMMAND...: runs COMMAND to fill DIRECTORY, unless an earlier run completed.
download_once() {
  local directory=$1
  shift
  mkdir -p "$CACHE_DIR"
  exec 8>"$directory.lock"
  flock 8
  if [[ ! -e $directory/.complete ]]; then
    echo "$SERVER: downloading to $directory" >&2
    rm -rf "$directory"
    "$@" >"$directory.log" 2>&1 || fail "could not be downloaded; see $directory.log"
    touch "$directory/.complete"
  fi
  exec 8>&-
}

lock_run_directory() {
  mkdir -p "$RUN_DIR"
  [[ -O $SERVERS_DIR ]] || fail "$SERVERS_DIR belongs to another user; set FOUNTAIN_SERVERS_DIR"
  exec 9>"$RUN_DIR.lock"
  flock 9
}

do_install() {
  install_server
}

do_start() {
  lock_run_directory
  if ! is_running; then
    install_server
    stop_processes
    start_server >"$RUN_DIR/address.new"
    mv "$RUN_DIR/address.new" "$RUN_DIR/address.json"
  fi
  do_status
}

do_stop() {
  lock_run_directory
  stop_processes
  echo "$SERVER stopped"
}

do_status() {
  if ! is_running; then
    echo "$SERVER stopped"
    return 1
  fi
  echo "$SERVER running $(cat "$RUN_DIR/address.json")"
}
