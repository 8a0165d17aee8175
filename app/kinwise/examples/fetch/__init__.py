"""The rows that examples reach, as each sees them at its time."""
