"""The data directory: the catalog, datasets, fetching forests, and model files."""
