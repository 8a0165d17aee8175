"""Runs: every row's scores, kept as they were given, and judged as their outcomes arrive."""
