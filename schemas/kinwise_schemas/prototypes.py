"""The real rows that stand for the others."""

from pydantic import Field

from kinwise_schemas.common import Cutoff, Key, Reply, Row
from kinwise_schemas.explanations import Trait
from kinwise_schemas.models import Named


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
