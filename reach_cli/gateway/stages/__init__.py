"""The steps of a turn; `gateway.pipeline` lists them in order."""
