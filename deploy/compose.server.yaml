# One server: the firehose, the refresh, the polls and the web page on 127.0.0.1:8080.
#   docker compose -f deploy/compose.server.yaml up -d --build
name: fountain-server

services:
  fountain:
    build: { context: .., dockerfile: deploy/Dockerfile }
    command: [run, /state/feeds.tsv]
    restart: unless-stopped
    stop_grace_period: 30s
    environment:
      FOUNTAIN_HOST: 0.0.0.0
      # The page's public hostname, if a reverse proxy serves it, and your contact for the User-Agent.
      FOUNTAIN_ALLOWED_HOST: ${FOUNTAIN_ALLOWED_HOST:-}
      FOUNTAIN_CONTACT: ${FOUNTAIN_CONTACT:-}
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["state:/state"]
    healthcheck:
      test: [CMD, node, -e, "fetch('http://127.0.0.1:8080/healthz').then(({ ok }) => process.exit(ok ? 0 : 1))"]

volumes:
  state:
