# A fleet on one host. See docs/deployment.md.
name: hjlearn

x-hjlearn: &hjlearn
  image: hjlearn
  pull_policy: never
  environment:
    HJLEARN_DATABASE: postgres://hjlearn@database/hjlearn
    PGPASSWORD: ${DATABASE_PASSWORD:?set DATABASE_PASSWORD}
  volumes: ["data:/data"] # shared, so the bucket in it is too
  depends_on:
    database: { condition: service_healthy }
  restart: unless-stopped
  stop_grace_period: 30s # for the last checkpoints

x-worker: &worker
  <<: *hjlearn
  healthcheck: { disable: true } # the image's own asks a server

services:
  database:
    image: postgres:17
    environment:
      POSTGRES_USER: hjlearn
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?set DATABASE_PASSWORD}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, hjlearn]
      interval: 2s
      retries: 30
    restart: unless-stopped

  server:
    <<: *hjlearn
    command: [serve, --listen, ":50051", --http, ":50052", --cpu-slots, "0"]
    ports: ["50051:50051", "50052:50052"]

  worker:
    <<: *worker
    command: [worker]

  # One is enough for a host: it has a slot for each card.
  gpu-worker:
    <<: *worker
    profiles: [gpu]
    command: [worker, --cpu-slots, "0"]
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: all, capabilities: [gpu] }]

volumes:
  data:
  database:
