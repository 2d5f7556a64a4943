"""Stored turns as traces, lists and figures."""
