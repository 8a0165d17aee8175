"""Rows that are alike, rows that are one record, rows like no other, and the distances between rows."""

from typing import Self

from pydantic import Field, model_validator

from kinwise_schemas.common import Condition, Cutoff, Key, Moment, Notice, Page, Reply, Request, Row, Value
from kinwise_schemas.explanations import Match, Part, Shown
from kinwise_schemas.models import Named, WeightedPlace
from kinwise_schemas.queries import MOST_QUERIES, At, Example
from kinwise_schemas.versions import Asked

# The rows that one request may name, and the neighbours of one row.
MOST_KEYS = 10_000
# A reply is held whole, and each neighbour comes with its row. A file has any number.
MOST_NEIGHBORS = 250_000
# The things that are told of one outlier: few enough to read.
MOST_ODDITIES = 3
# Below this come the members of a household, and the variants of a product.
MIN_SIMILARITY = 0.6


class ExampleKey(Request):
    key: Key
    at: Moment | None = Field(
        default=None, description="For a question about the future: its cut-off. By default, all."
    )


class SimilarRequest(Request):
    key: Key | None = Field(
        default=None, description="Of a stored root row. Give one of `key`, `example`, `keys` and `like`."
    )
    example: Example | None = Field(default=None, description="A new row, with its related rows nested inside.")
    keys: list[Key] | None = Field(default=None, max_length=MOST_KEYS, description="Each gets its own neighbours.")
    like: list[Key] | None = Field(
        default=None, min_length=1, max_length=MOST_KEYS, description="One list, of more rows like these."
    )
    unlike: list[Key] = Field(default=[], max_length=MOST_KEYS, description="With `like`: rows to keep away from.")
    at: At = None
    k: int = Field(default=10, ge=1, le=MOST_KEYS, description="The neighbours in a list.")
    where: list[Condition] = Field(default=[], description="Conditions on the neighbours' own columns.")
    among: list[ExampleKey] | None = Field(
        default=None, max_length=MOST_KEYS, description="The only rows to search, such as a prediction's precedents."
    )
    weights: list[WeightedPlace] = Field(default=[], description="They multiply the model's, for this query.")
    explain: bool = Field(default=False, description="Give each neighbour its `parts` and `matches`.")
    version: Asked = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(each is not None for each in (self.key, self.example, self.keys, self.like)) != 1:
            raise ValueError("give one of `key`, `example`, `keys` and `like`")
        if self.unlike and self.like is None:
            raise ValueError("`unlike` goes with `like`")
        if self.explain and self.like is not None:
            raise ValueError("`explain` compares two rows: ask with a neighbour's `closest` as the `key`")
        return self


class Neighbor(Reply):
    key: Key
    at: Cutoff = None
    label: str | float | None = Field(
        default=None, exclude_if=lambda label: label is None, description="What happened after its cut-off."
    )
    distance: float
    similarity: float = Field(description="1 less the distance.")
    closest: Key | None = Field(
        default=None, exclude_if=lambda key: key is None, description="With `like`: the liked row that it is nearest."
    )
    row: Row
    parts: list[Part] | None = Field(default=None, description="With `explain`. They sum to the distance.")
    matches: list[Match] | None = Field(default=None, description="With `explain`.")


class SimilarReply(Reply):
    neighbors: list[Neighbor]
    warnings: list[Notice] = []


class Neighborhood(Reply):
    key: Key
    neighbors: list[Neighbor]


class SimilarBatchReply(Reply):
    results: list[Neighborhood] = Field(description="One for each of `keys`, in their order.")
    warnings: list[Notice] = []


class Difference(Reply):
    column: str
    a: Value
    b: Value


class Duplicate(Reply):
    """Two rows that are probably one record."""

    a: Key = Field(description="The one that was stored first.")
    b: Key
    similarity: float = Field(description="Near 1 if they agree on all, and on more than chance would give.")
    differences: list[Difference] = Field(description="The compared columns in which they are not the same.")
    a_row: Row
    b_row: Row


class DuplicatePage(Page[Duplicate]):
    columns: list[str] = Field(description="Those that were compared.")


class Oddity(Named):
    text: str = Field(description="One sentence, with the value and the typical one.")
    value: Shown
    typical: Shown = Field(description="That of all rows or, if the value is odd only there, of the nearest rows.")


class Outlier(Reply):
    key: Key
    at: Cutoff = None
    novelty: float = Field(description="The share of the other rows that are less unusual.")
    score: float = Field(description="How unusual it is: about 1 for an ordinary row, and with no upper limit.")
    unusual: list[Oddity] = Field(description="Up to three things, the most unusual first.")
    row: Row


class OutlierPage(Page[Outlier]):
    warnings: list[Notice] = []


class DistancesRequest(Request):
    a: list[Key] = Field(max_length=MOST_QUERIES)
    b: list[Key] = Field(
        max_length=MOST_QUERIES,
        description="Swapping `a` and `b` can change a distance: `lfw-rnpc` uses the weights of b's nearest prototype.",
    )
    at: At = None
    version: Asked = None


class DistancesReply(Reply):
    distances: list[list[float]] = Field(description="A row for each of `a`.")
    similarities: list[list[float]]
    warnings: list[Notice] = []
