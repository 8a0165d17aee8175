"""The REST contract of Kinwise, as pydantic types."""
