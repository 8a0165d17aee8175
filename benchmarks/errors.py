"""What stops a benchmark."""


class BenchmarkError(Exception):
    """A benchmark cannot run, or cannot be trusted. The message says why, and what to do."""
