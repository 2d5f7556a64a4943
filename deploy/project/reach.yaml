server:
  api_keys:
    - {key: "${REACH_API_KEY}", caller: "*", role: admin}
state:
  url: ${DATABASE_URL}
  redis_url: ${REDIS_URL}
registry:
  remote: true
