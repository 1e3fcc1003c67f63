# See docs/operations.md for the files under secrets/ and the variable PFC_FROM.
services:
  server:
    build: { context: ., target: pfc }
    command:
      - serve
      - --from=${PFC_FROM:?Set PFC_FROM to the URL of your repository}
      - --host=0.0.0.0
      - --port=7450
      - --param=local_jobs=none,log_format=json,allowed_hosts=server,resume_mode=always
    environment:
      PFC_REDIS_URL_FILE: /run/secrets/redis_url
      PFC_WORKER_TOKEN_FILE: /run/secrets/worker_token
    secrets: [redis_url, worker_token]
    ports: ["127.0.0.1:7450:7450"]
    volumes: ["data:/data"]
    depends_on: [redis]
    restart: on-failure
    stop_grace_period: 1m

  redis:
    image: redis:7
    # It holds only tickets, which the server can make again, so nothing is saved.
    command: [sh, -c, 'exec redis-server --save "" --requirepass "$$(cat /run/secrets/redis_password)"']
    user: redis
    secrets: [redis_password]
    restart: unless-stopped

  worker:
    build: { context: ., target: agents }
    command: [worker, --server=http://server:7450]
    environment:
      PFC_REDIS_URL_FILE: /run/secrets/redis_url
      PFC_TOKEN_FILE: /run/secrets/worker_token
      ANTHROPIC_API_KEY:
      CODEX_API_KEY:
    secrets: [redis_url, worker_token]
    depends_on:
      server: { condition: service_healthy }
    # The sandbox, and Codex's own, need user namespaces. Docker's default profiles block those.
    security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
    healthcheck: { disable: true }
    deploy: { replicas: 2 }
    restart: unless-stopped
    stop_grace_period: 2h

volumes:
  data:

secrets:
  redis_password: { file: secrets/redis_password }
  redis_url: { file: secrets/redis_url }
  worker_token: { file: secrets/worker_token }
