"""The keys that a dataset has without their being declared."""

from pydantic import BaseModel, ConfigDict

from kinwise_schemas.common import Notice
from kinwise_schemas.datasets import ForeignKeySchema


class PrimaryGuess(BaseModel):
    """With no `columns`, a key was looked for and none was found."""

    model_config = ConfigDict(frozen=True)

    columns: list[str]
    reason: str


class Guesses(BaseModel):
    """They stand until a table is replaced or the schema is: rows that come and go never change a key.

    `doubts` are by the table that they are about.
    """

    model_config = ConfigDict(frozen=True)

    primary_keys: dict[str, PrimaryGuess] = {}
    foreign_keys: list[ForeignKeySchema] = []
    doubts: dict[str, list[Notice]] = {}
