"""Scores that are kept, what became of them, and a night's work."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from kinwise_schemas.common import Key, Notice, Page, Problem, Reply, Request, Row
from kinwise_schemas.datasets import Synced, TableWritten
from kinwise_schemas.jobs import JobResult
from kinwise_schemas.models import Figures, Task
from kinwise_schemas.queries import At
from kinwise_schemas.recommendations import LONGEST_LIST

# In a route, it stands for the id of the ready run with the latest `at`.
LATEST = "latest"
Step = Literal["check", "sync", "run", "write"]


class RunRequest(Request):
    at: At = None
    version: int | None = Field(default=None, ge=1, lt=2**31, description="By default, the live one.")
    explain: bool = Field(default=False, description="Keep each row's three main reasons too.")
    k: int | None = Field(
        default=None, ge=1, le=LONGEST_LIST, description="A recommender: each list's length. By default its own `k`."
    )
    new_only: bool | None = Field(default=None, description="A recommender: leave out what a row has had.")


class RunDrift(Reply):
    """How far the scored rows lay from those of training."""

    attributes: int
    moved: int = Field(description="Those whose verdict is `large` or `moderate`.")
    largest_psi: float = Field(description="Of those that moved, or 0.")
    most_moved: list[str] = Field(description="Up to five of them.")


class RunFacts(Reply):
    id: str
    version: int = Field(description="The model's version that scored. It may have been dropped since.")
    at: str = Field(description="The cut-off of a question about the future; else when the run was asked for, in UTC.")
    rows: int | None = Field(default=None, description="The root rows that were scored. Null until it is ready.")
    in_training: bool = Field(
        default=False, description="Whether the version learnt from events after `at`, so that the run is no test."
    )
    promised: Figures | None = Field(default=None, description="The version's `metrics`.")
    drift: RunDrift | None = None
    warnings: list[Notice] = []


class Run(RunFacts, JobResult):
    model: str
    task: Task
    dataset: str
    dataset_version: int


class StoredReason(Reply):
    text: str
    effect: float


class RunPrediction(Reply):
    key: Key
    row: Row = Field(description="Its columns as they are now.")
    prediction: str | float
    probabilities: dict[str, float] | None
    probability: float | None = Field(description="That of `positive`, else of the predicted class.")
    interval: tuple[float, float] | None
    actual: str | float | None = Field(description="As far as it is known now.")
    in_training: bool
    reasons: list[StoredReason] | None = Field(description="If the run was made with `explain`.")


class RunEntry(Reply):
    """An item on the list of the row with this `key`."""

    key: Key
    rank: int
    item: Key
    score: float
    seen: bool
    because: str | None = Field(description="If the run was made with `explain`.")


class RunPage(Page[RunPrediction | RunEntry]):
    run: str
    version: int
    at: str
    warnings: list[Notice]


class Rates(Reply):
    predicted: float = Field(description="The mean probability.")
    actual: float | None = Field(description="The share of the outcomes.")


class Outcomes(Reply):
    """What has become of a run's scores."""

    status: Literal["pending", "partial", "complete", "unknown"] = Field(
        description="`partial` while some rows of a column target have an outcome; `unknown` if none can be had."
    )
    due: str | None = Field(default=None, description="When the window of a question about the future ends.")
    outcomes: int = Field(default=0, description="The rows that `realised` is measured on.")
    awaited: int = Field(default=0, description="The rows whose outcome is still to come.")
    realised: Figures | None = Field(default=None, description="Null until there are outcomes.")
    predicted_rate: float | None = Field(
        default=None,
        description="The mean probability of `positive`, the mean estimate, or a list entry's mean score: of the rows "
        "with outcomes or, until there are any, of those awaited.",
    )
    actual_rate: float | None = Field(default=None, description="The same, as it came out.")
    classes: dict[str, Rates] | None = Field(default=None, description="The same for each class.")
    warnings: list[Notice] = []


class TrackedRun(Outcomes, RunFacts):
    created_at: datetime


class TrackRecord(Page[TrackedRun]):
    latest: TrackedRun | None = Field(description="The latest run that is a fair test, on any page: as in `/metrics`.")


class Retrained(Reply):
    outcome: Literal["promoted", "held_back", "unchanged", "failed"]
    version: int | None = Field(default=None, description="The version that was made, if one was.")
    detail: str


class Refreshed(Reply):
    """What a night's work did. A step that was not asked for, or not reached, is null."""

    model: str
    status: Literal["ok", "retraining_failed", "failed"] = "ok"
    changed: bool = Field(default=False, description="Whether there is new data, a new version or a new run.")
    version: int | None = Field(default=None, description="The version whose scores were delivered.")
    sync: Synced | None = None
    retrain: Retrained | None = None
    run: Run | None = None
    new_run: bool = Field(default=False, description="False if an earlier run had the same data and version.")
    written: TableWritten | None = None
    track_record: TrackedRun | None = Field(default=None, description="The track record's `latest`.")
    failed_step: Step | None = None
    error: Problem | None = None
    warnings: list[Notice] = []
    seconds: float = 0
