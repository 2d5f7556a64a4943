"""Work that outlives a request, on DBOS."""
