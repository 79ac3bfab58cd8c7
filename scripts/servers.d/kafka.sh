# Apache Kafka in KRaft mode, with a plaintext listener and one that requires SASL PLAIN over TLS, as Event Hubs does.

source "$SCRIPT_DIR/servers.d/java.sh"
PROCESSES=(kafka)
VERSION=4.1.2
JARS=$CACHE_DIR/kafka-$VERSION
PASSWORD=fountain-secret

install_server() {
  require_command java
  require_command openssl
  download_once "$JARS" copy_jars "$JARS" "org.apache.kafka:kafka_2.13:$VERSION" org.slf4j:slf4j-simple:1.7.36
}

create_certificates() {
  local create=(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 3650)
  "${create[@]}" -subj '/CN=Fountain test CA' -keyout "$RUN_DIR/ca.key" -out "$RUN_DIR/ca.pem" &&
    "${create[@]}" -subj /CN=localhost -CA "$RUN_DIR/ca.pem" -CAkey "$RUN_DIR/ca.key" -addext basicConstraints=CA:FALSE \
      -addext subjectAltName=DNS:localhost,IP:127.0.0.1 -keyout "$RUN_DIR/broker.key" -out "$RUN_DIR/broker.crt" &&
    cat "$RUN_DIR/broker.key" "$RUN_DIR/broker.crt" >"$RUN_DIR/broker.pem"
}

start_server() {
  local plain tls controller preferred= kafka=("${JAVA[@]}" -Xmx384m -cp "$JARS/*")
  # An Event Hubs connection string implies port 9093.
  if [[ $SERVERS_DIR == "$SHARED_DIR" ]]; then preferred=9093; fi
  plain=$(allocate_port plain) tls=$(allocate_port tls $preferred) controller=$(allocate_port controller)
  write_hosts
  [[ -s $RUN_DIR/broker.pem ]] || create_certificates 2>"$RUN_DIR/openssl.log" || fail "openssl failed; see $RUN_DIR/openssl.log"
  cat >"$RUN_DIR/server.properties" <<PROPERTIES
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@127.0.0.1:$controller
controller.listener.names=CONTROLLER
listeners=PLAINTEXT://127.0.0.1:$plain,SASL_SSL://127.0.0.1:$tls,CONTROLLER://127.0.0.1:$controller
advertised.listeners=PLAINTEXT://127.0.0.1:${FOUNTAIN_KAFKA_PROXY_PORT:-$plain},SASL_SSL://localhost:$tls
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT
ssl.keystore.type=PEM
ssl.keystore.location=$RUN_DIR/broker.pem
sasl.enabled.mechanisms=PLAIN
listener.name.sasl_ssl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required \\
  user_fountain="$PASSWORD" \\
  user_\$ConnectionString="$(format_connection_string "$tls")";
log.dirs=$RUN_DIR/data
num.partitions=4
num.network.threads=1
num.io.threads=2
background.threads=2
log.cleaner.dedupe.buffer.size=4194304
log.index.size.max.bytes=65536
log.retention.hours=6
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
${FOUNTAIN_KAFKA_PROPERTIES:-}
PROPERTIES
  if [[ ! -e $RUN_DIR/data/bootstrap.checkpoint ]]; then
    rm -rf "$RUN_DIR/data"
    "${kafka[@]}" kafka.tools.StorageTool format -t Zm91bnRhaW4tdGVzdGluZw -c "$RUN_DIR/server.properties" \
      >"$RUN_DIR/format.log" 2>&1 || fail "could not format its log directory; see $RUN_DIR/format.log"
  fi
  launch_process kafka "${kafka[@]}" kafka.Kafka "$RUN_DIR/server.properties"
  wait_until_ready kafka grep -q 'Kafka Server started' "$RUN_DIR/kafka.log"
  printf '{"broker":"127.0.0.1:%s","port":%s,"tlsBroker":"127.0.0.1:%s","tlsPort":%s,' "$plain" "$plain" "$tls" "$tls"
  printf '"caFile":"%s","username":"fountain","password":"%s",' "$RUN_DIR/ca.pem" "$PASSWORD"
  printf '"connectionString":"%s","connectionTopic":"event-hub"}\n' "$(format_connection_string "$tls")"
}

# The password of the user $ConnectionString is the whole string, topic included.
format_connection_string() {
  local host=localhost:$1
  echo "Endpoint=sb://${host%:9093}/;SharedAccessKeyName=send;SharedAccessKey=c2VjcmV0+a2V5/0=;EntityPath=event-hub"
}
