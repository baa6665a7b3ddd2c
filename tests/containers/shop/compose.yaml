services:
  db:
    image: postgres
    ports: ["5432:5432"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, postgres]
      interval: 2s
      timeout: 60s
      retries: 60
  app:
    build: .
    depends_on:
      db: {condition: service_healthy}
    command: [bash, -c, "hello && exec 3<>/dev/tcp/db/5432 && echo found db by its name"]
