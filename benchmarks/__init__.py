"""Benchmarks of Kinwise, run as `python -m benchmarks <name>`."""
