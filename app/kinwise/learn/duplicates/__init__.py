"""Finding the rows of one table that are probably one record."""
