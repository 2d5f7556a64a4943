"""One module per kind of record; each declares its `TABLES`."""
