"""Workflows: graphs of steps, each of which starts something durable and waits for it."""
