"""What a recommender is asked, and its lists."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from kinwise_schemas.common import Condition, Cutoff, Key, Notice, Page, Reply, Request, Row
from kinwise_schemas.queries import At
from kinwise_schemas.versions import Asked

LONGEST_LIST = 1000
# A reply is made whole, in memory. A file of all rows holds more.
MOST_ENTRIES = 100_000
MOST_EXPLAINED_ENTRIES = 10_000


class ListOptions(Request):
    k: int = Field(default=10, ge=1, le=LONGEST_LIST, description="The length of each list.")
    at: At = None
    new_only: bool | None = Field(
        default=None, description="Leave out what a row has had. It is the default only for a target with no `within`."
    )
    where: list[Condition] = Field(default=[], description="Conditions on the columns of what is listed.")
    explain: bool = Field(default=False, description="Give each entry its `because`.")
    version: Asked = None


class RecommendRequest(ListOptions):
    keys: list[Key] = Field(max_length=MOST_ENTRIES, description="Of root rows.")


class AudienceRequest(ListOptions):
    keys: list[Key] = Field(max_length=MOST_ENTRIES, description="Of items.")


class Because(Reply):
    """A fact about a row and an item, which the tables bear out."""

    kind: Literal["own", "similar_rows", "common_links", "related_item", "shared_trait", "popular"]
    text: str
    count: int = Field(description="The events, rows or items that the text counts.")
    of: int | None = Field(default=None, description="How many it counts among, if it says.")
    days: float | None = Field(default=None, description="Since the last event; or the period that is counted.")
    table: str | None = Field(default=None, description="That of the `keys`.")
    keys: list[Key] = Field(default=[], description="The similar rows, or the row's own items, that it speaks of.")


class Listed(Reply):
    key: Key
    score: float = Field(description="The chance that the row chooses the item in the window, or lacks the link.")
    seen: bool = Field(description="Whether the row has had the item.")
    because: list[Because] | None = Field(description="With `explain`.")
    row: Row = Field(description="Its own columns.")


class Recommendation(Reply):
    key: Key
    items: list[Listed]


class RecommendReply(Reply):
    recommendations: list[Recommendation]
    at: Cutoff = None
    warnings: list[Notice] = []


class RecommendationPage(Page[Recommendation]):
    at: Cutoff = None
    warnings: list[Notice] = []


class Audience(Reply):
    key: Key
    rows: list[Listed]


class AudienceReply(Reply):
    audiences: list[Audience]
    at: Cutoff = None
    warnings: list[Notice] = []


def item_columns(key: Sequence[str]) -> list[str]:
    """What the columns of the items' key are called beside those of a row's, in a file or a frame."""
    return ["_item"] if len(key) == 1 else [f"_item_{name}" for name in key]
