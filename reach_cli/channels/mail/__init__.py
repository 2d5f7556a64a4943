"""The parts of the email channel. They need the `email` extra."""
