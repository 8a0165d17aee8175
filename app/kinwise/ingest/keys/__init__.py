"""Primary and foreign keys: declared, checked and inferred."""
