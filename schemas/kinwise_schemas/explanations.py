"""Why a prediction was made, why a neighbour is near, and what sets a prototype's members apart."""

from typing import Annotated

from pydantic import Field

from kinwise_schemas.common import Cutoff, Key, Reply, Row
from kinwise_schemas.models import Named

# A reply is held whole, and an explanation takes about 10 KB. A file has the reasons of any number of rows.
MOST_EXPLAINED = 5000
# Each has a part for every attribute.
MOST_EXPLAINED_NEIGHBORS = 100
Shown = Annotated[float | str | None, Field(description="Null if it is missing, or for a whole set.")]


class ChildRow(Reply):
    table: str
    key: Key | None = Field(description="Null for a row that was sent inline without one.")
    row: Row = Field(description="Its key, and the columns that the model reads.")


class Reason(Named):
    """The effect of one value being what it is and not the typical one, with that of others that tell the same."""

    text: str = Field(description="One sentence, with the value and the typical one.")
    value: float | str | None = Field(description="Null if it is missing. For a text or for keys, the `words`.")
    typical: float | str | None = Field(description="The training median or commonest level; null if most have none.")
    effect: float = Field(description="What it adds to the explanation's `score`. It may be negative.")
    words: list[str] = Field(default=[], description="The words, levels or keys that carry the effect.")
    rows: list[ChildRow] = Field(default=[], description="For a set: the row of it that shows the reason best.")


class Alike(Named):
    text: str = Field(description="One sentence, with what the two have in common.")
    value: Shown
    example_value: Shown


class Precedent(Reply):
    key: Key
    at: Cutoff = None
    label: str | float | None = Field(description="Its target in training.")
    similarity: float = Field(description="To the example: 1 less their distance.")
    alike: list[Alike] = Field(description="Up to three values, as of training, in which it is like the example.")


class Evidence(Reply):
    """The targets of the nearest training examples."""

    rows: int = Field(description="How many training examples are counted.")
    agrees: bool = Field(description="False if they are far from what the score leads one to expect.")


class ClassEvidence(Evidence):
    classes: dict[str, int] = Field(description="The rows of each class that any has, the most first.")


class NumberEvidence(Evidence):
    mean: float
    low: float = Field(description="The least.")
    high: float = Field(description="The greatest.")


class Explanation(Reply):
    """`base`, the reasons' effects and `rest` add up to `score`."""

    label: str | None = Field(alias="for", description="The predicted class; null for regression.")
    score: float = Field(description="The probability of `for`, the predicted value, or the similarity to a segment.")
    base: float = Field(description="The score of an example whose every value is the typical one.")
    rest: float = Field(description="The effect of all else.")
    novelty: float = Field(description="The share of training examples that are closer to their nearest neighbour.")
    reasons: list[Reason] = Field(description="The largest effect first, whatever its sign.")
    precedents: list[Precedent] = Field(description="The nearest training examples, whatever their outcome.")
    rival: Precedent | None = Field(description="The nearest of another class than `for`.")
    evidence: ClassEvidence | NumberEvidence | None = Field(description="Null if no training example can be shown.")


class Part(Named):
    distance: float = Field(description="This attribute's term of the distance.")
    value: Shown
    neighbor_value: Shown


class Match(Reply):
    """A row of one of the example's sets, and the neighbour's row that it was paired with."""

    path: list[str] = Field(description="From the root to the set.")
    row: Row
    neighbor_row: Row
    distance: float
    weight: float = Field(description="How much of the pair's distance counts in that of the examples.")


class Trait(Named):
    text: str = Field(description="One sentence, with the members' value and the others'.")
    value: float | str | None = Field(description="The members' median, or most frequent level.")
    typical: float | str | None = Field(description="The other examples' median, or most frequent level.")
    share: float | None = Field(
        description="The share of members that have this level or, like `value`, are above or below `typical`."
    )
