"""Figures beside peers, and drills. Run one with `python -m benchmarks.NAME`."""
