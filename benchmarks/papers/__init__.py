"""The experiments of the two papers that Kinwise implements."""
