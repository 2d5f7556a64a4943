"""How an agent is called; a transport makes one call."""
