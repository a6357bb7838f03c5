# A cluster on one host. docs/install.md says how to write .env and sign in.
name: tideway

x-settings: &settings
  TIDEWAY_DB: postgres://tideway:${POSTGRES_PASSWORD:?put one in .env, as docs/install.md shows}@postgres/tideway?sslmode=disable
  TIDEWAY_REDIS: redis://redis
  TIDEWAY_SECRET_KEY: ${TIDEWAY_SECRET_KEY:?put one in .env, as docs/install.md shows}
  TIDEWAY_METRICS_LISTEN: 127.0.0.1:9090

x-timing: &timing
  interval: 5s
  timeout: 5s
  retries: 6
  start_period: 1m

x-tideway: &tideway
  build:
    context: ..
    dockerfile: deploy/Dockerfile
    args: [VERSION]
  environment: *settings
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  healthcheck:
    <<: *timing
    test: [CMD, curl, -fsS, --noproxy, "*", "http://127.0.0.1:9090/readyz"]

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: tideway
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put one in .env, as docs/install.md shows}
    volumes: ["postgres:/var/lib/postgresql/data"]
    shm_size: 256mb
    restart: unless-stopped
    healthcheck:
      <<: *timing
      # Over TCP, since the server that sets up a new volume answers on the socket.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, tideway]

  redis:
    image: redis:7
    command: [redis-server, --save, ""]
    restart: unless-stopped
    healthcheck:
      <<: *timing
      test: [CMD, redis-cli, ping]

  scheduler:
    <<: *tideway
    command: [scheduler]
    deploy: {replicas: 2}
    volumes: ["${DAG_FOLDER:-../dags}:/dags:ro"]
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}

  server:
    <<: *tideway
    command: [server]
    environment:
      <<: *settings
      TIDEWAY_BASE_URL: ${TIDEWAY_BASE_URL:-http://127.0.0.1:8080}
    ports: ["127.0.0.1:8080:8080"]
    healthcheck:
      <<: *timing
      test: [CMD, curl, -fsS, --noproxy, "*", "http://127.0.0.1:8080/readyz"]
    depends_on:
      scheduler: {condition: service_healthy}

  worker:
    <<: *tideway
    command: [worker]
    deploy: {replicas: 2}
    hostname: worker
    environment:
      <<: *settings
      TIDEWAY_SLOTS: ${TIDEWAY_SLOTS:-16}
      TIDEWAY_DRAIN_TIMEOUT: 1h
    # Longer than the drain.
    stop_grace_period: 61m
    # Each worker locks the first free folder in it, which holds its name, its sticky runs and its unreported results.
    volumes: ["workers:/var/lib/tideway"]
    # This also stops the workers first: they need a scheduler to finish their sticky runs.
    depends_on:
      scheduler: {condition: service_healthy}

volumes:
  postgres:
  workers:
