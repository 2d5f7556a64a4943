"""A log through the router, at every threshold at once."""
