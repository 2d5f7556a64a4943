"""What a change to the registry does to its traffic."""
