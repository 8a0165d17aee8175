"""A dataset's stored tables: their layout, rows, keys and values."""
