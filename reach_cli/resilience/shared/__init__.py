"""Limits, health, tokens and hints that replicas share through Redis. All of it may be lost."""
