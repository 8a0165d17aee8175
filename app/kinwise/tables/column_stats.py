"""What is kept of each column's cells."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from kinwise.tables.layout import Kind, Spelling
from kinwise_schemas.datasets import ColumnSchema

Form = Literal["integer", "number", "time", "boolean"]
FORM_OF_KIND: dict[Kind | None, Form] = {"numeric": "number", "datetime": "time", "boolean": "boolean"}
# A decimal mark, or which of day and month comes first.
Habit = Literal[".", ",", "%d", "%m"]


class Profile(BaseModel):
    """What is known of all a column's cells, so that kinds can be settled again without reading them.

    The cells have their `forms` under `spelling`, which was learnt given the declaration `asked`.
    `gaps` are spellings of no value that also hold if the column is nominal or a key.
    `kind` is a guess that goes beyond the forms. `rival` is another spelling that reads every cell, and `doubtful`
    says that nothing decided between the two. `habit` is what the column shows of how its file is written.
    """

    model_config = ConfigDict(frozen=True)

    filled: bool
    forms: frozenset[Form]
    asked: ColumnSchema
    spelling: Spelling
    gaps: tuple[str, ...] = ()
    kind: Kind | None = None
    reason: str | None = None
    rival: Spelling | None = None
    doubtful: bool = False
    habit: Habit | None = None
    # Whether the cells just profiled are all short, plain integers. Later rows may not be, so it is not stored.
    plain: bool = Field(default=False, exclude=True)
