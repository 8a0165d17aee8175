"""How a table's file is written, said beside the file."""

from pydantic import Field

from kinwise_schemas.common import Request
from kinwise_schemas.datasets import Label

DELIMITER = r'^[^"\r\n\x00]$'


class Dialect(Request):
    """The fields of a table's schema that say how to read its file. One that is left out is as the schema has it."""

    encoding: Label | None = None
    delimiter: str | None = Field(default=None, pattern=DELIMITER)
    header_row: int | None = Field(default=None, ge=0)
