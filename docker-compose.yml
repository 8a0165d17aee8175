# The service:  docker compose up
# With Dask:    KINWISE_DASK_SCHEDULER=tcp://scheduler:8786 docker compose --profile cluster up
name: kinwise

x-common: &common
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

# Dask asks for no key, so it has no published port, and a network that only the service shares.
x-dask: &dask
  <<: *common
  profiles: [cluster]
  networks: [cluster]
  healthcheck:
    disable: true

services:
  kinwise:
    <<: *common
    ports: ["127.0.0.1:${KINWISE_PORT:-8000}:8000"]
    networks: [default, cluster]
    volumes: ["data:/data"]
    stop_grace_period: 30s
    environment:
      # No key is needed while the port is published on loopback. Set one before you publish it further.
      KINWISE_ALLOW_OPEN: "true"
      KINWISE_ALLOWED_HOSTS: ${KINWISE_ALLOWED_HOSTS:-kinwise}
      KINWISE_API_KEY: ${KINWISE_API_KEY:-}
      KINWISE_READ_KEY: ${KINWISE_READ_KEY:-}
      KINWISE_CORS_ORIGINS: ${KINWISE_CORS_ORIGINS:-}
      KINWISE_LOG_FORMAT: ${KINWISE_LOG_FORMAT:-}
      KINWISE_LOG_LEVEL: ${KINWISE_LOG_LEVEL:-}
      KINWISE_DASK_SCHEDULER: ${KINWISE_DASK_SCHEDULER:-}

  scheduler:
    <<: *dask
    command: dask scheduler --port 8786 --no-dashboard --dashboard-address 127.0.0.1:0

  worker:
    <<: *dask
    command: dask worker tcp://scheduler:8786 --preload kinwise.services.worker --no-dashboard
    depends_on: [scheduler]
    deploy:
      replicas: 2

networks:
  cluster:
    internal: true

volumes:
  data:
