"""The `kinwise` command."""
