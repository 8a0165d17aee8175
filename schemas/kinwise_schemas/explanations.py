"""Why a prediction was made, why a neighbour is near, and what sets a segment apart."""

from typing import Annotated

from pydantic import Field

from kinwise_schemas.common import Cutoff, Key, Reply, Row
from kinwise_schemas.models import Attribute

# An explanation scores many mixtures of its example, so it costs far more than a prediction.
MOST_EXPLAINED = 100
Shown = Annotated[float | str | None, Field(description="Null if it is missing, or for a whole set.")]


class Reason(Attribute):
    """A column's effect, under the name of its most telling attribute."""

    value: Shown
    typical: float | str | None = Field(description="The training median, or the most frequent level.")
    effect: float


class Precedent(Reply):
    key: Key
    at: Cutoff = None
    label: str | float | None = Field(description="Its target in training.")
    similarity: float


class Explanation(Reply):
    """`base`, the reasons' effects and `rest` add up to `score`."""

    label: str | None = Field(alias="for", description="The predicted class; null for regression.")
    score: float = Field(description="The probability of `for`, the predicted value, or the similarity to a segment.")
    base: float = Field(description="The mean score of a sample of training examples.")
    rest: float = Field(description="The effect of all other columns.")
    novelty: float = Field(description="The share of training examples that are closer to their nearest neighbour.")
    reasons: list[Reason] = Field(description="The largest effect first, whatever its sign.")
    precedents: list[Precedent] = Field(description="The nearest training examples of the class `for`.")
    rival: Precedent | None = Field(description="The nearest of another class.")


class Part(Attribute):
    distance: float = Field(description="This attribute's term of the distance.")
    value: Shown
    neighbor_value: Shown


class Match(Reply):
    """A row of one of the example's sets, and the neighbour's row that it was paired with."""

    path: list[str]
    row: Row
    neighbor_row: Row
    distance: float
    weight: float = Field(description="How much of the pair's distance counts in that of the examples.")


class Trait(Attribute):
    value: float | str | None = Field(description="The members' median, or the level that they have most in excess.")
    typical: float | str | None = Field(description="The other examples' median, or most frequent level.")
