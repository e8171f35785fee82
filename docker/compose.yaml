# A trial setup: see README.md. No port is published.
name: tranche

x-tranche: &tranche
  build:
    context: ..
    dockerfile: docker/Dockerfile
  environment:
    TRANCHE_DB: postgres://tranche@postgres/tranche
    TRANCHE_NATS: nats://nats:4222
    PGPASSWORD: &password ${POSTGRES_PASSWORD:-tranche}
  depends_on:
    postgres: { condition: service_healthy }
    nats: { condition: service_healthy }
  healthcheck:
    test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/readyz"]
    interval: 2s
    timeout: 2s
    start_period: 30s
  # SIGTERM drains the chunks in flight. A kill after this time loses nothing.
  stop_grace_period: 1m
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  postgres:
    image: postgres:17-alpine
    environment:
      POSTGRES_USER: tranche
      POSTGRES_PASSWORD: *password
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP: while the image initialises, only its Unix socket answers.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=tranche]
      interval: 2s
      timeout: 2s
      start_period: 30s
    restart: unless-stopped

  nats:
    image: nats:2-alpine
    command: [nats-server, --jetstream, --store_dir=/data, --http_port=8222]
    volumes: ["nats:/data"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz"]
      interval: 2s
      timeout: 2s
      start_period: 30s
    restart: unless-stopped

  worker:
    <<: *tranche
    command: [--profile=worker, "--metrics=127.0.0.1:9090"]
    deploy:
      replicas: 2
    restart: unless-stopped

  manager:
    <<: *tranche
    command:
      - load
      - /usr/share/tranche/customers.csv
      - --table=customers
      - --profile=manager
      - --chunk-size=50
      - --if-complete=ok
      - --metrics=127.0.0.1:9090
    # The same command resumes the job.
    restart: on-failure:3

volumes:
  postgres:
  nats:
