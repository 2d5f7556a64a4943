"""reach: the switchboard for a company's AI agents."""
