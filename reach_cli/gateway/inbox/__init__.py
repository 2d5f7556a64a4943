"""Sessions that a person takes over, and replies that wait for a person's approval."""
