"""Players: each platform's side of its protocol, for rehearsing a channel without an account."""
