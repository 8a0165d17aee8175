"""Replies as people read them. Nothing here calls the service."""
