"""Slow, obvious implementations of the methods, in plain Python. They share no code with the product."""
