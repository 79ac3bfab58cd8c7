# MongoDB: the one on the PATH, or else conda-forge's.

PROCESSES=(mongodb)

install_server() {
  MONGOD=$(command -v mongod) && return
  MONGOD=$CACHE_DIR/mongodb/bin/mongod
  download_once "$CACHE_DIR/mongodb" \
    micromamba create -y -r "$CACHE_DIR/mamba" -p "$CACHE_DIR/mongodb" --override-channels -c conda-forge mongodb
}

start_server() {
  local port
  port=$(allocate_port mongodb)
  mkdir -p "$RUN_DIR/data"
  launch_process mongodb "$MONGOD" --dbpath "$RUN_DIR/data" --bind_ip 127.0.0.1 --port "$port" --nounixsocket --quiet \
    --wiredTigerCacheSizeGB 0.25 --setParameter diagnosticDataCollectionEnabled=false
  wait_until_ready mongodb is_listening "$port"
  echo "{\"url\":\"mongodb://127.0.0.1:$port/\",\"port\":$port}"
}
