"""Alembic revisions of the catalog, applied at start-up."""
