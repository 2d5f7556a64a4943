"""One module per group of endpoints; each has an `ENDPOINTS` tuple."""
