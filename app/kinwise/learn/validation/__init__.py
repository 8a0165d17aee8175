"""Folds, and the metrics of predictions that were held out."""
