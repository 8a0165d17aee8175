"""The data directory: the catalog, DuckDB, files and backups."""
