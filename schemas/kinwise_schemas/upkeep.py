"""How a model's data has changed since it was trained."""

from typing import Literal

from pydantic import Field

from kinwise_schemas.common import Cutoff, Key, Notice, Page, Reply
from kinwise_schemas.models import Named

Verdict = Literal["large", "moderate", "growing", "stable"]


class DeletedRow(Reply):
    """A root row that the model still holds as a training example."""

    key: Key
    prototype: bool = Field(description="Whether it is a prototype, whose whole root row the model keeps and shows.")


class Spread(Reply):
    typical: float | str | None = Field(description="The median, or the most frequent level. A text has none.")
    missing: float = Field(description="The share of rows with no value.")


class AttributeDrift(Named):
    text: str = Field(description="One sentence, with its typical value now and in training.")
    psi: float = Field(description="The population stability index.")
    noise: float = Field(description="The `psi` that chance alone may reach with this many rows.")
    verdict: Verdict = Field(description="`growing` has moved, but does so as time passes.")
    then: Spread = Field(description="In training.")
    now: Spread
    new_levels: list[str] = Field(description="Up to 10 that training did not see, the most frequent first.")
    importance: float | None = Field(description="That of its column, if the model has importances.")


class PredictionShift(Reply):
    """Each is the share of each class or segment, or for regression the mean."""

    then: dict[str, float] | float = Field(description="Of the targets that the model learnt.")
    now: dict[str, float] | float = Field(description="Of what it predicts for the rows compared.")


class Drift(Page[AttributeDrift]):
    version: int | None = Field(
        default=None, exclude_if=lambda version: version is None, description="The version that answered."
    )
    rows_then: int = Field(description="The rows of training that are compared.")
    rows_now: int = Field(description="Today's rows that are compared.")
    trained_at: Cutoff = None
    at: Cutoff = None
    moved: int = Field(description="The number of attributes whose verdict is `large` or `moderate`.")
    predictions: PredictionShift | None
    warnings: list[Notice]
