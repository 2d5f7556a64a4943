"""From a query and its context to a Decision."""
