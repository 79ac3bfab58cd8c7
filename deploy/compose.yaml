# A whole cluster on one machine: the firehose, three workers, one broker and one Postgres. No port is published.
#   POSTGRES_PASSWORD=… docker compose -f deploy/compose.yaml up -d --build
name: fountain

x-fountain: &fountain
  build: { context: .., dockerfile: deploy/Dockerfile }
  restart: unless-stopped
  stop_grace_period: 30s
  environment:
    FOUNTAIN_STORE: postgres://fountain@postgres/fountain
    PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for Postgres}
  # Fountain retries until the broker is available.
  depends_on:
    postgres: { condition: service_healthy }
    kafka: { condition: service_started }

services:
  firehose:
    <<: *fountain
    command: [crawl, --firehose, --queue, "kafka://kafka:9092/links"]

  worker:
    <<: *fountain
    command: [worker, --queue, "kafka://kafka:9092/links", --postgres, "postgres://fountain@postgres/fountain"]
    deploy: { replicas: 3 }

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: fountain
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for Postgres}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, fountain]
      interval: 5s

  kafka:
    image: apache/kafka:4.1.0
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]

volumes:
  postgres:
  kafka:
