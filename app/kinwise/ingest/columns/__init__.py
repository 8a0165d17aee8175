"""Text cells as typed columns."""
