# Two API processes and two workers behind nginx. See docs/deployment.md.
name: threadhost

x-threadhost: &threadhost
  build: { context: .., dockerfile: deploy/Dockerfile }
  init: true
  restart: unless-stopped
  stop_grace_period: 45s
  environment:
    THREADHOST_TOKEN: ${THREADHOST_TOKEN:?set the admin token}
    THREADHOST_DATABASE_URL: postgres://threadhost@postgres/threadhost
    PGPASSWORD: ${POSTGRES_PASSWORD:?set a password for PostgreSQL}
  depends_on:
    postgres: { condition: service_healthy }

x-config: &config ./threadhost.config.yaml:/app/threadhost.config.yaml:ro

services:
  api-1: { <<: *threadhost, command: [--role, api], volumes: [*config] }
  api-2: { <<: *threadhost, command: [--role, api], volumes: [*config] }
  # A worker's volume holds its name, and its coding sessions' folders.
  worker-1: { <<: *threadhost, command: [--role, worker], volumes: [*config, "worker-1:/data"] }
  worker-2: { <<: *threadhost, command: [--role, worker], volumes: [*config, "worker-2:/data"] }

  proxy:
    image: nginx:stable
    restart: unless-stopped
    ports: ["127.0.0.1:4000:8080"]
    volumes: ["./nginx.conf:/etc/nginx/conf.d/default.conf:ro"]
    depends_on: [api-1, api-2]

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: threadhost
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, threadhost]
      interval: 2s
      retries: 30

volumes:
  postgres:
  worker-1:
  worker-2:
