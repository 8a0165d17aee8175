"""How a column writes its numbers and times."""
