"""The versions of a model."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from kinwise_schemas.common import Page, Reply, Request

# Every reply to a query names the version that answered in this header, and where it has room, in its body.
VERSION_HEADER = "Kinwise-Version"
VERSION_COLUMN = "_version"
LAST_VERSION = 2**31 - 1
Promote = Literal["always", "never", "if_not_worse"]
Measure = Literal["log_loss", "mse", "map"]
Asked = Annotated[
    int | None,
    Field(ge=1, le=LAST_VERSION, strict=True, description="The version that is to answer. By default, the live one."),
]


class Answered(Reply):
    version: int = Field(description="The version that answered.")


class RetrainRequest(Request):
    promote: Promote = Field(default="if_not_worse", description="When the new version goes live.")
    force: bool = Field(default=False, description="Make a version even if there is nothing new to learn from.")


class Scored(Reply):
    version: int
    metrics: dict[str, float | None]


class SameRows(Reply):
    """The latest examples that none of some versions learnt from."""

    rows: int = Field(default=0, description="How many were judged on. 0 if there are none.")
    since: str | None = Field(default=None, description="The earliest `as_of` or cut-off among them.")
    measure: Measure | None = Field(default=None, description="The one of the `metrics` that decides.")
    text: str = Field(description="The conclusion, in words.")


class VersionComparison(SameRows):
    versions: list[Scored]
    best: int | None = Field(description="The version with the best `measure`.")


class Erasure(Reply):
    """What was done about a version that held deleted rows."""

    version: int
    action: Literal["cleaned", "retired"]
    rows: int = Field(description="The deleted root rows that it held. 0 if only related rows were deleted.")
    reason: str | None = Field(default=None, description="Why it could not be cleaned.")


class Decision(SameRows):
    """How a retraining or a replacement ended."""

    outcome: Literal["promoted", "held_back", "unchanged"]
    promote: Promote
    version: int | None = Field(description="The version that was made. Null if there was nothing new.")
    live: int = Field(description="The version that was live afterwards.")
    old: Scored | None = Field(default=None, description="The version that was live, on the `rows`.")
    new: Scored | None = Field(default=None, description="The new one's recipe, fitted without the `rows`, on them.")
    margin: float | None = Field(default=None, description="How much worse in `measure` still counts as equal.")
    erasures: list[Erasure] = []


class Versioned(Reply):
    version: int
    live: bool = Field(default=False, description="Whether it answers the queries that name no version.")
    newest_version: int | None = Field(default=None, description="The latest that is kept. Null until it is ready.")
    decision: Decision | None = Field(
        default=None, description="That of the job that made it. In the reply to `retrain`, that of this retraining."
    )
    cleaned_at: datetime | None = Field(default=None, description="When deleted rows were last erased from it.")


class Version(Versioned):
    """A version in a list. `GET /v1/models/{name}?version=` has all of it."""

    created_at: datetime
    dataset: str
    dataset_version: int
    stale: bool | None
    algorithm: str
    task: str | None
    examples: int
    metrics: dict[str, float | None] | None = Field(description="Each on its own held-out rows.")
    request: dict[str, Any] = Field(description="Without any `train_keys`.")


class VersionPage(Page[Version]):
    live: int | None = Field(description="Null until a version is ready.")
