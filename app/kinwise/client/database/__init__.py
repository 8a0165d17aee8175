"""Copying a live database, to upload it as a dataset."""
