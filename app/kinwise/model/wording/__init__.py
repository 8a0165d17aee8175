"""Attributes and their values in plain sentences, from the user's own names."""
