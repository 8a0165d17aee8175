"""Distances and similarities between encoded rows."""
