# Shared by Kafka and HBase, which are both installed from their official Maven artifacts.

# A small heap and a fast start. The hosts file avoids a DNS lookup of this machine's name.
JAVA=(java -Xms32m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData -Djava.net.preferIPv4Stack=true
  "-Djdk.net.hosts.file=$RUN_DIR/hosts" "-Djava.io.tmpdir=$RUN_DIR")

write_hosts() {
  echo "127.0.0.1 localhost $(uname -n)" >"$RUN_DIR/hosts"
}

# copy_jars DIRECTORY GROUP:ARTIFACT:VERSION...
copy_jars() {
  local directory=$1 coordinates group artifact version
  shift
  require_command mvn
  mkdir -p "$directory"
  {
    echo '<project><modelVersion>4.0.0</modelVersion>'
    echo '<groupId>test</groupId><artifactId>server</artifactId><version>1</version><dependencies>'
    for coordinates; do
      IFS=: read -r group artifact version <<<"$coordinates"
      echo "<dependency><groupId>$group</groupId><artifactId>$artifact</artifactId><version>$version</version></dependency>"
    done
    echo '</dependencies></project>'
  } >"$directory/pom.xml"
  # Concurrent Maven processes can corrupt each other's downloads.
  flock "$CACHE_DIR/maven.lock" mvn -B -f "$directory/pom.xml" -DoutputDirectory="$directory" -DincludeScope=runtime \
    org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies
}
