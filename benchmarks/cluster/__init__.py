"""Three replicas under load while one is killed, one is paused, and Redis and Postgres restart."""
