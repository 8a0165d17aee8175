"""What a dataset's file holds beside its rows."""

from pydantic import BaseModel, ConfigDict

from kinwise.tables.column_stats import Profile
from kinwise.tables.guesses import Guesses
from kinwise.tables.layout import Layout
from kinwise.tables.origins import Origin
from kinwise_schemas.common import Notice
from kinwise_schemas.datasets import DatasetSchema

FORMAT_VERSION = 3


class State(BaseModel):
    """`declared` is what the user said, and `layout` what was made of it. Only filled tables are laid out."""

    model_config = ConfigDict(frozen=True)

    declared: DatasetSchema = DatasetSchema()
    layout: Layout = Layout((), ())
    profiles: dict[str, dict[str, Profile]] = {}
    origins: dict[str, Origin] = {}
    guesses: Guesses = Guesses()
    warnings: list[Notice] = []

    def to_json(self) -> str:
        # A `time_column` that was left out differs from one that is null.
        return self.model_dump_json(exclude_unset=True)
