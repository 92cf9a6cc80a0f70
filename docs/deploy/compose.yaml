# A server, NATS and two workers. docs/install.md has the steps.
name: eddy

x-eddy: &eddy
  build: { context: ../.., dockerfile: docs/deploy/Dockerfile }
  init: true
  restart: unless-stopped
  stop_grace_period: 45s # above --grace

# Runs read and export files where they execute, so the workers share the project's folder.
x-project: &project ${EDDY_PROJECT:?set it to the full path of your project}:/project

services:
  # It has no password, and so no published port.
  nats:
    image: nats:2.11-alpine
    command: [--jetstream, --store_dir, /data]
    restart: unless-stopped
    volumes: ["nats:/data"]

  server:
    <<: *eddy
    command: [serve, --workers, "0"]
    environment:
      EDDY_NATS: nats://nats:4222
    ports: ["127.0.0.1:7370:7370"]
    volumes: [*project, "state:/state"]
    depends_on: [nats]
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:7370/healthz"]
      interval: 5s

  worker:
    <<: *eddy
    command: [worker, --server, "http://server:7370"]
    # Add the variables that the project's steps read.
    environment:
      EDDY_NATS: nats://nats:4222
      EDDY_TOKEN: ${EDDY_WORKER_TOKEN:-}
    volumes: [*project]
    depends_on:
      server: { condition: service_healthy }
    deploy: { replicas: 2 }

volumes:
  nats:
  state:
