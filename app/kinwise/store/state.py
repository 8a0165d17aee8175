"""What a dataset's file holds beside its rows."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from kinwise.store.layout import Layout
from kinwise_schemas.common import Notice
from kinwise_schemas.datasets import DatasetSchema

FORMAT_VERSION = 1

Form = Literal["integer", "number", "time", "boolean"]


class Profile(BaseModel):
    """What is known of all a column's cells, so that kinds can be settled again without reading them."""

    model_config = ConfigDict(frozen=True)

    filled: bool
    forms: frozenset[Form]


class State(BaseModel):
    """`declared` is what the user said, and `layout` what was made of it. Only filled tables are laid out."""

    model_config = ConfigDict(frozen=True)

    declared: DatasetSchema = DatasetSchema()
    layout: Layout = Layout((), ())
    profiles: dict[str, dict[str, Profile]] = {}
    warnings: list[Notice] = []

    def to_json(self) -> str:
        # A `time_column` that was left out differs from one that is null.
        return self.model_dump_json(exclude_unset=True)
