"""What a user declares of a dataset, and the description that fills it in."""
