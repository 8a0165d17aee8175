"""Kinwise: predictions, similar records and prototypes, learnt straight from related tables.

The public surface is the REST API and the `kinwise` command. Every module of this package is internal.
"""

from importlib.metadata import version

__version__ = version("kinwise")
