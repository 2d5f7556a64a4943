"""Agents' Markdown: parsed once, split to a platform's limit, and written in its dialect."""
