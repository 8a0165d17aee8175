"""What a ready model is asked."""
