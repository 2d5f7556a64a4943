"""Messages in from the channels, and out to them through the outbox."""
