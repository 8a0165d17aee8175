"""The life of a model: planned, trained, replaced, moved and deleted."""
