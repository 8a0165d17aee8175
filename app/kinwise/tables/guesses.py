"""The keys that a dataset has without their being declared."""

from pydantic import BaseModel, ConfigDict, Field

from kinwise_schemas.common import Notice
from kinwise_schemas.datasets import ForeignKeySchema


class PrimaryGuess(BaseModel):
    """An inferred primary key. With no `columns`, one was looked for and none was found."""

    model_config = ConfigDict(frozen=True)

    columns: list[str]
    reason: str


class Guesses(BaseModel):
    """The inferred keys. They stand until a table or the schema is replaced: new and deleted rows change no key.

    `warnings` are by the table that they are about.
    """

    model_config = ConfigDict(frozen=True, validate_by_name=True, serialize_by_alias=True)

    primary_keys: dict[str, PrimaryGuess] = {}
    foreign_keys: list[ForeignKeySchema] = []
    warnings: dict[str, list[Notice]] = Field(default={}, alias="doubts")
