"""Replay, diff, simulate and trace: they return reports."""
