# The Trust Oracle on PostgreSQL and Redis. No secret has a default: make them once, and keep the file.
#
#   (umask 077; cat > .env <<EOF
#   POSTGRES_PASSWORD=$(openssl rand -hex 24)
#   REDIS_PASSWORD=$(openssl rand -hex 24)
#   ORACLE_MASTER_KEY=$(openssl rand -base64 32)
#   ORACLE_ADMIN_KEY=$(openssl rand -hex 32)
#   EOF
#   )
#   docker compose up --build --wait
#
# Several API processes need a range of ports, and ORACLE_PUBLIC_URL set to the proxy in front of them:
#
#   ORACLE_PORTS=8080-8082 docker compose up --wait --scale api=3
name: trust-oracle

x-oracle: &oracle
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ['no-new-privileges:true']
  volumes: ['model:/data']
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

x-settings: &settings # The two passwords go into URLs as they are, so keep them to letters and digits.
  DATABASE_URL: postgresql://trust_oracle:${POSTGRES_PASSWORD:?set it in .env to the output of openssl rand -hex 24}@postgres:5432/trust_oracle
  REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env to the output of openssl rand -hex 24}@redis:6379
  ORACLE_MASTER_KEY: ${ORACLE_MASTER_KEY:?set it in .env to the output of openssl rand -base64 32}
  # Required here: a generated key would be shown in the log of whichever container started first.
  ORACLE_ADMIN_KEY: ${ORACLE_ADMIN_KEY:?set it in .env to the output of openssl rand -hex 32}
  ORACLE_PUBLIC_URL: ${ORACLE_PUBLIC_URL:-http://127.0.0.1:8080}
  ORACLE_ZONE: ${ORACLE_ZONE:-}
  ORACLE_MODEL: ${ORACLE_MODEL:-}
  HF_ENDPOINT: ${HF_ENDPOINT:-}
  ORACLE_JUDGE_URL: ${ORACLE_JUDGE_URL:-}
  ORACLE_JUDGE_MODEL: ${ORACLE_JUDGE_MODEL:-}
  ORACLE_JUDGE_KEY: ${ORACLE_JUDGE_KEY:-}
  ORACLE_JUDGE_TIMEOUT_MS: ${ORACLE_JUDGE_TIMEOUT_MS:-}
  ORACLE_WITNESSES: ${ORACLE_WITNESSES:-}
  ORACLE_ARCHIVE_URL: ${ORACLE_ARCHIVE_URL:-}
  ORACLE_ARCHIVE_AFTER_DAYS: ${ORACLE_ARCHIVE_AFTER_DAYS:-}
  AWS_ACCESS_KEY_ID: ${AWS_ACCESS_KEY_ID:-}
  AWS_SECRET_ACCESS_KEY: ${AWS_SECRET_ACCESS_KEY:-}
  AWS_SESSION_TOKEN: ${AWS_SESSION_TOKEN:-}
  AWS_REGION: ${AWS_REGION:-}
  AWS_ENDPOINT_URL: ${AWS_ENDPOINT_URL:-}
  ORACLE_LOG_LEVEL: ${ORACLE_LOG_LEVEL:-}
  ORACLE_MAX_IN_FLIGHT: ${ORACLE_MAX_IN_FLIGHT:-}
  DATABASE_POOL_SIZE: ${DATABASE_POOL_SIZE:-}
  DATABASE_FAILOVER: ${DATABASE_FAILOVER:-}
  ORACLE_WEBHOOK_ALLOWED_NETWORKS: ${ORACLE_WEBHOOK_ALLOWED_NETWORKS:-}
  ORACLE_WEBHOOK_RETRY_SECONDS: ${ORACLE_WEBHOOK_RETRY_SECONDS:-}
  ORACLE_WEBHOOK_TIMEOUT_SECONDS: ${ORACLE_WEBHOOK_TIMEOUT_SECONDS:-}
  OTEL_EXPORTER_OTLP_ENDPOINT: ${OTEL_EXPORTER_OTLP_ENDPOINT:-}
  OTEL_EXPORTER_OTLP_HEADERS: ${OTEL_EXPORTER_OTLP_HEADERS:-}
  OTEL_EXPORTER_OTLP_PROTOCOL: ${OTEL_EXPORTER_OTLP_PROTOCOL:-}
  OTEL_SERVICE_NAME: ${OTEL_SERVICE_NAME:-}
  OTEL_RESOURCE_ATTRIBUTES: ${OTEL_RESOURCE_ATTRIBUTES:-}
  OTEL_TRACES_SAMPLER: ${OTEL_TRACES_SAMPLER:-}
  OTEL_TRACES_SAMPLER_ARG: ${OTEL_TRACES_SAMPLER_ARG:-}

services:
  api:
    <<: *oracle
    environment:
      <<: *settings
      ORACLE_ROLE: api
    # Loopback only: the service speaks plain HTTP, and belongs behind a proxy that ends TLS.
    ports: ['${ORACLE_BIND:-127.0.0.1}:${ORACLE_PORTS:-8080}:8080']

  worker:
    <<: *oracle
    environment:
      <<: *settings
      ORACLE_ROLE: worker

  postgres:
    image: postgres:18
    restart: unless-stopped
    command: [postgres, -c, max_connections=200]
    shm_size: 256mb
    stop_grace_period: 60s
    environment:
      POSTGRES_USER: trust_oracle
      POSTGRES_DB: trust_oracle
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env to the output of openssl rand -hex 24}
      POSTGRES_INITDB_ARGS: --encoding=UTF8 --locale=C
    # From 18 on, the image keeps its data in a versioned folder below this one.
    volumes: ['postgres:/var/lib/postgresql']
    healthcheck:
      # Over TCP, because the image's first-run server answers on the socket and then restarts.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=trust_oracle]
      interval: 5s
      start_period: 60s

  redis:
    image: redis:8
    restart: unless-stopped
    # BullMQ loses jobs if Redis evicts keys.
    command:
      - redis-server
      - --appendonly
      - 'yes'
      - --maxmemory-policy
      - noeviction
      - --requirepass
      - ${REDIS_PASSWORD:?set it in .env to the output of openssl rand -hex 24}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env to the output of openssl rand -hex 24}
    volumes: ['redis:/data']
    healthcheck:
      test: [CMD-SHELL, 'redis-cli ping | grep -q PONG']
      interval: 5s
      start_period: 30s

volumes:
  model:
  postgres:
  redis:
