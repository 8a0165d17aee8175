"""The real rows that stand for the others."""

from pydantic import Field

from kinwise_schemas.common import Cutoff, Key, Page, Reply, Row
from kinwise_schemas.explanations import Trait
from kinwise_schemas.models import Named

# The weights that each prototype of a list has by default.
LISTED_WEIGHTS = 5


class AttributeWeight(Named):
    weight: float
    share: float = Field(description="Its part of all the prototype's weights.")
    value: float | str | None = Field(
        description="The prototype's. Null if it is missing, or for a set's rows or score."
    )


class Prototype(Reply):
    key: Key
    at: Cutoff = None
    label: str | float | None = Field(description="Its class, its segment, or its members' mean target.")
    name: str | None = Field(description="A segment's name; null for any other prototype.")
    size: int
    purity: float | None = Field(description="The share of its members that have its class.")
    weights: list[AttributeWeight] = Field(description="The largest first. A list of prototypes has only a few.")
    attributes: int = Field(description="The number of its weights that are above zero.")
    row: Row = Field(description="As it was in training; for a row that stands in for a deleted one, as it is now.")
    distinctive: list[Trait] = Field(description="What sets its members apart, the most telling first.")


class PrototypePage(Page[Prototype]):
    local_weights: bool = Field(description="Whether the prototypes' weights differ.")


class Member(Reply):
    key: Key
    at: Cutoff = None
    label: str | float | None = Field(description="Its target in training.")
    row: Row | None = Field(description="As it is now; null if the tables cannot be read.")
