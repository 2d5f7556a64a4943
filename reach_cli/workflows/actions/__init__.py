"""Writes: recorded first, approved by a person, and sent at most once."""
