"""Readers for the files that are not delimited text, and the archives that files come in."""
