"""Which rows of a log are most worth a label."""
