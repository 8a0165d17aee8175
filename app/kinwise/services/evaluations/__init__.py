"""Cross-validation of one way to learn, and comparisons of several."""
