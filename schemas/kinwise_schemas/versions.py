"""The versions of a model."""

from kinwise_schemas.common import Reply


class Versioned(Reply):
    version: int
