# The service:  docker compose up
# With Dask:    KINWISE_DASK_SCHEDULER=tls://scheduler:8786 docker compose --profile cluster up
name: kinwise

x-common: &common
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

# One certificate, which is its own authority. Only the holders of its key can join the cluster.
x-tls: &tls
  DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION: "True"
  DASK_DISTRIBUTED__COMM__TLS__CA_FILE: /certificates/cluster.crt
  DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT: /certificates/cluster.crt
  DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY: /certificates/cluster.key
  DASK_DISTRIBUTED__COMM__TLS__SCHEDULER__CERT: /certificates/cluster.crt
  DASK_DISTRIBUTED__COMM__TLS__SCHEDULER__KEY: /certificates/cluster.key
  DASK_DISTRIBUTED__COMM__TLS__WORKER__CERT: /certificates/cluster.crt
  DASK_DISTRIBUTED__COMM__TLS__WORKER__KEY: /certificates/cluster.key

# Dask has no published port, and a network that only the service shares.
x-dask: &dask
  <<: *common
  profiles: [cluster]
  networks: [cluster]
  volumes: ["certificates:/certificates:ro"]
  environment: *tls
  healthcheck:
    disable: true

services:
  kinwise:
    <<: *common
    ports: ["127.0.0.1:${KINWISE_PORT:-8000}:8000"]
    networks: [default, cluster]
    volumes: ["data:/data", "certificates:/certificates:ro"]
    depends_on:
      certificates: {condition: service_completed_successfully, required: false}
    stop_grace_period: 30s
    environment:
      <<: *tls
      # No key is needed while the port is published on loopback. Set one before you publish it further.
      KINWISE_ALLOW_OPEN: "true"
      KINWISE_ALLOWED_HOSTS: ${KINWISE_ALLOWED_HOSTS:-kinwise}
      KINWISE_API_KEY: ${KINWISE_API_KEY:-}
      KINWISE_READ_KEY: ${KINWISE_READ_KEY:-}
      KINWISE_CORS_ORIGINS: ${KINWISE_CORS_ORIGINS:-}
      KINWISE_LOG_FORMAT: ${KINWISE_LOG_FORMAT:-}
      KINWISE_LOG_LEVEL: ${KINWISE_LOG_LEVEL:-}
      KINWISE_DASK_SCHEDULER: ${KINWISE_DASK_SCHEDULER:-}

  certificates:
    <<: *dask
    restart: "no"
    volumes: ["certificates:/certificates"]
    working_dir: /certificates
    command:
      - sh
      - -c
      - >-
        test -s cluster.crt || openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes
        -days 3650 -subj /CN=kinwise -keyout cluster.key -out cluster.crt

  scheduler:
    <<: *dask
    command: dask scheduler --protocol tls --port 8786 --no-dashboard --dashboard-address 127.0.0.1:0
    depends_on:
      certificates: {condition: service_completed_successfully}

  worker:
    <<: *dask
    command: kinwise worker tls://scheduler:8786
    depends_on: [scheduler]
    deploy:
      replicas: 2

networks:
  cluster:
    internal: true

volumes:
  data:
  certificates:
