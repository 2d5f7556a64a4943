# Three replicas behind nginx, on Postgres and Redis. Linted, but never run: see docs/cluster.md.
name: reach

services:
  reach:
    build: ..
    # Remove --demo to call the project's own agents.
    command: [serve, --host, 0.0.0.0, --port, "8700", --demo]
    environment:
      DATABASE_URL: postgresql://reach:${POSTGRES_PASSWORD:?}@postgres/reach
      REDIS_URL: redis://redis
      REACH_API_KEY: ${REACH_API_KEY:?make one with openssl rand -hex 24}
    volumes:
      - ${REACH_PROJECT:-./project}:/project:ro
      - models:/cache
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_started}
    deploy: {replicas: 3}
    restart: unless-stopped
    stop_grace_period: 40s # longer than server.drain_timeout

  balancer:
    image: nginx:1.28-alpine
    ports: ["127.0.0.1:8700:8700"]
    volumes: ["./nginx.conf:/etc/nginx/conf.d/default.conf:ro"]
    depends_on: [reach]
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: reach
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?make one with openssl rand -hex 24}
    volumes: ["state:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, reach]
      interval: 2s
      retries: 30
    restart: unless-stopped

  redis:
    image: redis:7-alpine
    command: [redis-server, --save, ""] # It holds only what may be lost.
    restart: unless-stopped

volumes:
  models:
  state:
