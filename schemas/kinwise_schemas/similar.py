"""Rows that are alike, and the distances between rows."""

from typing import Self

from pydantic import Field, model_validator

from kinwise_schemas.common import Condition, Cutoff, Key, Moment, Notice, Reply, Request, Row
from kinwise_schemas.explanations import Match, Part
from kinwise_schemas.models import WeightedPlace
from kinwise_schemas.queries import MOST_QUERIES, At, Example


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
