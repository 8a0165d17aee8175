"""What a trained model is asked, and its answers."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from kinwise_schemas.common import Condition, Cutoff, Key, Moment, Notice, Page, Reply, Request, Row
from kinwise_schemas.explanations import Explanation, Match, Part, Trait
from kinwise_schemas.models import Named, WeightedPlace

# A row's columns, an object under each look-up's name, and a list under each set's.
Example = dict[str, Any]
# A request is answered whole, in memory. GET /predictions serves more rows.
MOST_QUERIES = 100_000
# A reply with no room for `warnings`, such as a file, has them in this header as a JSON list.
WARNINGS_HEADER = "Kinwise-Warnings"
At = Annotated[
    Moment | None,
    Field(description="For a question about the future: when it is asked. By default, just after the data ends."),
]


class PredictRequest(Request):
    keys: list[Key] | None = Field(default=None, max_length=MOST_QUERIES)
    examples: list[Example] | None = Field(default=None, max_length=MOST_QUERIES)
    set: Row = Field(default={}, description="Values of the root's columns to try instead, in every example.")
    at: At = None
    explain: bool = False

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.keys is None) == (self.examples is None):
            raise ValueError("give either `keys` or `examples`")
        return self


class Prediction(Reply):
    key: Key | None
    at: Cutoff = None
    prediction: str | float
    probabilities: dict[str, float] | None
    interval: tuple[float, float] | None = Field(description="For regression: 90 % of outcomes lie within.")
    prototype: Key = Field(description="The key of the nearest prototype; `[]` if every training row was deleted.")
    prototype_at: Cutoff = None
    in_training: bool
    explanation: Explanation | None = None


class PredictReply(Reply):
    predictions: list[Prediction]
    warnings: list[Notice] = []


class PredictedRow(Reply):
    key: Key
    at: Cutoff = None
    row: Row
    prediction: str | float
    probabilities: dict[str, float] | None
    probability: float | None = Field(description="That of `positive`, else of the predicted class.")
    interval: tuple[float, float] | None
    actual: str | float | None
    in_training: bool
    explanation: Explanation | None = Field(
        default=None, exclude_if=lambda why: why is None, description="With `explain`."
    )


class PredictionPage(Page[PredictedRow]):
    warnings: list[Notice] = Field(default=[], description="About all the rows that pass `where`, on any page.")


class ExampleKey(Request):
    key: Key
    at: Moment | None = Field(
        default=None, description="For a question about the future: its cut-off. By default, all."
    )


class SimilarRequest(Request):
    key: Key | None = None
    example: Example | None = None
    at: At = None
    k: int = Field(default=10, ge=1, le=10_000)
    where: list[Condition] = Field(default=[], description="Conditions on the neighbours' own columns.")
    among: list[ExampleKey] | None = Field(
        default=None, max_length=10_000, description="The only rows to search, such as a prediction's precedents."
    )
    weights: list[WeightedPlace] = Field(default=[], description="They multiply the model's, for this query.")
    explain: bool = False

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.key is None) == (self.example is None):
            raise ValueError("give either `key` or `example`")
        return self


class Neighbor(Reply):
    key: Key
    at: Cutoff = None
    label: str | float | None = Field(
        default=None, exclude_if=lambda label: label is None, description="What happened after its cut-off."
    )
    distance: float
    similarity: float
    row: Row
    parts: list[Part] | None = Field(default=None, description="With `explain`. They sum to the distance.")
    matches: list[Match] | None = Field(default=None, description="With `explain`.")


class SimilarReply(Reply):
    neighbors: list[Neighbor]
    warnings: list[Notice] = []


class DistancesRequest(Request):
    a: list[Key] = Field(max_length=MOST_QUERIES)
    b: list[Key] = Field(max_length=MOST_QUERIES, description="These are on the prototype's side.")
    at: At = None


class DistancesReply(Reply):
    distances: list[list[float]] = Field(description="A row for each of `a`.")
    similarities: list[list[float]]
    warnings: list[Notice] = []


class AttributeWeight(Named):
    weight: float


class Prototype(Reply):
    key: Key
    at: Cutoff = None
    label: str | float | None = Field(description="Its class, its segment, or its members' mean target.")
    size: int
    purity: float | None = Field(description="The share of its members that have its class.")
    weights: list[AttributeWeight] = Field(description="The largest first.")
    row: Row = Field(description="As it was in training; for a row that stands in for a deleted one, as it is now.")
    distinctive: list[Trait] = Field(default=[], description="For a segment: what sets it apart, the most first.")


class Member(Reply):
    key: Key
    at: Cutoff = None
    label: str | float | None = Field(description="Its target in training.")
    row: Row | None = Field(description="As it is now; null if the tables cannot be read.")
