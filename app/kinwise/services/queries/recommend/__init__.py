"""What a recommender is asked: lists for rows and for items, their reasons, a file of all, and drift."""
