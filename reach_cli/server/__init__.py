"""The HTTP API, webhooks and console."""
