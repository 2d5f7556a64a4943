"""Rate limits, breakers, retries and tokens, shared by every adapter."""
