"""Conditions that read related rows: a looked-up column, or a set summed up at each example's time."""
