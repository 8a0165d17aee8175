"""Programs for working on Kinwise. None is part of the package."""
