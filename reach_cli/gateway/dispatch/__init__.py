"""From a chosen agent to its reply: pools, limits, endpoints, retries and backups."""
