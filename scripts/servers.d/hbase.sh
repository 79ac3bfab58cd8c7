# Standalone Apache HBase and its REST gateway.

source "$SCRIPT_DIR/servers.d/java.sh"
PROCESSES=(rest master)
# Its data is discarded, so it needs no graceful shutdown.
STOP_SIGNAL=KILL
VERSION=2.6.1
JARS=$CACHE_DIR/hbase-$VERSION

# Hadoop calls Subject.getSubject, which throws since Java 23, so the default JDK may be too new.
find_supported_java() {
  local release
  release=$(grep -lsE '^JAVA_VERSION="(17|21)[."]' "${JAVA_HOME:-}/release" /usr/lib/jvm/*/release | head -n 1 || true)
  [[ -n $release ]] || fail 'needs Java 17 or 21, in JAVA_HOME or /usr/lib/jvm'
  echo "${release%/release}/bin/java"
}

install_server() {
  JAVA[0]=$(find_supported_java)
  require_command curl
  download_once "$JARS" copy_hbase
}

copy_hbase() {
  # Hadoop 2 brings an old servlet API that would shadow the gateway's.
  copy_jars "$JARS" org.apache.hbase:hbase-{server,rest}:$VERSION && rm -f "$JARS"/servlet-api-2.5*.jar
}

format_site_xml() {
  local setting
  echo '<configuration>'
  for setting; do echo "<property><name>${setting%%=*}</name><value>${setting#*=}</value></property>"; done
  echo '</configuration>'
}

start_server() {
  local rest zookeeper package hbase=("${JAVA[@]}" -cp "$RUN_DIR/conf:$JARS/*")
  hbase+=(-Dorg.apache.hbase.thirdparty.io.netty.tryReflectionSetAccessible=true)
  for package in java.{io,nio,lang,lang.reflect,util,util.concurrent} sun.nio.ch jdk.internal.{misc,ref}; do
    hbase+=(--add-opens "java.base/$package=ALL-UNNAMED")
  done
  rest=$(allocate_port rest) zookeeper=$(allocate_port zookeeper)
  write_hosts
  # On a local disk its write-ahead log cannot be trusted after a kill, so every start has empty data.
  rm -rf "$RUN_DIR/data"
  mkdir -p "$RUN_DIR/conf"
  format_site_xml "hbase.tmp.dir=$RUN_DIR/data" "hbase.rootdir=file://$RUN_DIR/data/root" "hadoop.tmp.dir=$RUN_DIR/data/hadoop" \
    hbase.unsafe.stream.capability.enforce=false hbase.wal.provider=filesystem \
    hbase.zookeeper.quorum=127.0.0.1 "hbase.zookeeper.property.clientPort=$zookeeper" \
    hbase.zookeeper.property.clientPortAddress=127.0.0.1 \
    hbase.{master,regionserver}.ipc.address=127.0.0.1 hbase.{master,unsafe.regionserver}.hostname=localhost \
    hbase.{master,regionserver}.port=0 hbase.{master,regionserver,rest}.info.port=-1 \
    hbase.rest.host=127.0.0.1 "hbase.rest.port=$rest" hbase.regionserver.handler.count=4 \
    hbase.client.pause=50 hbase.client.retries.number=10 >"$RUN_DIR/conf/hbase-site.xml"
  printf 'log4j.%s\n' rootLogger=INFO,out appender.out=org.apache.log4j.ConsoleAppender \
    appender.out.layout=org.apache.log4j.TTCCLayout >"$RUN_DIR/conf/log4j.properties"
  launch_process master "${hbase[@]}" -Xmx512m org.apache.hadoop.hbase.master.HMaster start
  wait_until_ready master grep -q 'Master has completed initialization' "$RUN_DIR/master.log"
  launch_process rest "${hbase[@]}" -Xmx256m org.apache.hadoop.hbase.rest.RESTServer start
  wait_until_ready rest curl -fs -m 10 --noproxy '*' "http://127.0.0.1:$rest/namespaces"
  echo "{\"url\":\"http://127.0.0.1:$rest/\",\"port\":$rest,\"classpath\":\"$RUN_DIR/conf:$JARS/*\"}"
}
