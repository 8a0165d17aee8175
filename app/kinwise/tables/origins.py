"""What a table's file said of itself, and what was found out in reading it."""

from pydantic import BaseModel, ConfigDict

from kinwise_schemas.common import Notice
from kinwise_schemas.datasets import ForeignKeySchema, Kind


class Origin(BaseModel):
    """What a table's file said of itself, kept until another file replaces it. What the user declares comes first.

    `encoding`, `delimiter` and `header_row` are set where they were detected and are not the usual ones, and
    `reasons` says why, under the same names. `kinds` is for columns that the file itself types.
    """

    model_config = ConfigDict(frozen=True)

    encoding: str | None = None
    delimiter: str | None = None
    header_row: int | None = None
    reasons: dict[str, str] = {}
    kinds: dict[str, Kind] = {}
    primary_key: list[str] | None = None
    foreign_keys: list[ForeignKeySchema] = []
    warnings: list[Notice] = []
