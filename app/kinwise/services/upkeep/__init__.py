"""Making a model's next version: whether there is anything new, whether it is worse, and what must be erased."""
