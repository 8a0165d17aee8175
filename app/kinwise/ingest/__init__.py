"""Files and JSON rows to typed tables."""
