"""What is kept of each column's cells."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from kinwise.tables.layout import Kind, Spelling
from kinwise_schemas.datasets import ColumnSchema

Form = Literal["integer", "number", "time", "boolean"]
FORM_OF_KIND: dict[Kind | None, Form] = {"numeric": "number", "datetime": "time", "boolean": "boolean"}
# A decimal mark, or which of day and month comes first.
Convention = Literal[".", ",", "%d", "%m"]


class Profile(BaseModel):
    """What is known of all a column's cells, so that its kind can be decided again without reading them.

    The cells have their `forms` under `spelling`, which was learnt given the declaration `asked`. `gaps` are spellings
    of no value that also hold if the column is nominal or a key. `kind` is a guess that goes beyond the forms.
    `alternative` is another spelling that reads every cell, and `ambiguous` says that nothing decided between the two.
    `convention` is what the column shows of how its file is written.
    """

    model_config = ConfigDict(frozen=True, validate_by_name=True, serialize_by_alias=True)

    filled: bool
    forms: frozenset[Form]
    asked: ColumnSchema
    spelling: Spelling
    gaps: tuple[str, ...] = ()
    kind: Kind | None = None
    reason: str | None = None
    # An alias is the key under which a dataset's file stores the field.
    alternative: Spelling | None = Field(default=None, alias="rival")
    ambiguous: bool = Field(default=False, alias="doubtful")
    convention: Convention | None = Field(default=None, alias="habit")
    # Whether the cells just read are all short, plain integers. Later rows may not be, so it is not stored.
    plain: bool = Field(default=False, exclude=True)
