"""Time and peak memory of everything that a user can call, on a usual input and ten times that."""
