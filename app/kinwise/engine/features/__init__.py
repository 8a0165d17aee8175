"""The attributes of examples, and their scales."""
