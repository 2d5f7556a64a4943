"""The router beside semantic-router: `python -m benchmarks.routing`."""
