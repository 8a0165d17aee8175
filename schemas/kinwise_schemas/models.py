"""Models: how they are asked for, planned and described."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Discriminator, Field, Tag, field_validator, model_validator

from kinwise_schemas.common import Condition, Duration, Key, Moment, Name, Notice, Reply, Request
from kinwise_schemas.jobs import JobResult
from kinwise_schemas.segments import Segment
from kinwise_schemas.versions import Versioned
from kinwise_schemas.wording import Wording

Algorithm = Literal["auto", "lfw-rnpc", "snn", "knn"]
Task = Literal["classification", "regression", "clustering", "recommendation"]
SetDistance = Literal["profile", "chamfer", "ribl", "hausdorff", "single", "average"]
Unit = Literal["share", "days", "days ago", "time", "times", "per day", "hour", "weekday", "month"]
TextEncoder = Literal["all-MiniLM-L6-v2"]
Figures = dict[str, float | None]


class Place(Request):
    """A table, or a path of look-ups and sets from the root; with `column`, one column there."""

    table: str | None = None
    path: list[str] | None = None
    column: str | None = None


class WeightedPlace(Place):
    weight: float = Field(ge=0, le=1e6)


class Params(Request):
    """One that is left out is chosen from the data. Each belongs to the algorithms that its description names."""

    model_config = ConfigDict(serialize_by_alias=True)

    set_distance: SetDistance | None = Field(default=None, description="All: how two sets of rows are compared.")
    max_set_size: int | None = Field(default=None, ge=1, le=4096, description="All: the rows that matching reads.")
    paper: bool | None = Field(default=None, description="lfw-rnpc, snn, knn: the papers' own form.")
    max_prototypes: int | None = Field(default=None, ge=1, le=4000, description="lfw-rnpc, snn.")
    z: float | None = Field(default=None, ge=0, le=1, description="lfw-rnpc: how fast weights move.")
    iterations: int | None = Field(default=None, ge=1, le=100_000, description="lfw-rnpc.")
    s0: float | None = Field(default=None, ge=0, le=1, description="snn, clustering: the least similarity to a leader.")
    segments: int | None = Field(default=None, ge=1, le=200, description="Clustering: how many.")
    alpha: float | None = Field(default=None, ge=1, le=100, description="snn: a number's s = (1 − z^β)^α.")
    beta: float | None = Field(default=None, gt=0, le=1, description="snn.")
    a: float | None = Field(default=None, gt=0, le=20, description="snn: the squash is x^a / (x^a + 1).")
    p: float | None = Field(default=None, ge=1e-6, le=1e3, description="snn: the bend of a neuron's output.")
    penalty: float | None = Field(default=None, alias="lambda", ge=1e-9, le=1e9, description="snn: the ridge penalty.")
    k: int | None = Field(
        default=None,
        ge=1,
        le=1000,
        description="knn: the number of neighbours. A recommender: the length of the lists in `metrics`.",
    )
    text_encoder: TextEncoder | None = Field(
        default=None, description="auto: a frozen sentence encoder that also reads texts. Needs the `text` extra."
    )


class EventTarget(Request):
    """A question about the future: an aggregate of the rows from a cut-off, inclusive, to the end of `within`."""

    path: list[str] = Field(min_length=1, max_length=8, description="The look-ups and sets that lead to the events.")
    aggregate: Literal["count", "sum", "mean", "min", "max", "first", "mode"] = Field(
        default="count", description="`first` and `mode` are the column's first and its most frequent value."
    )
    column: str | None = Field(default=None, description="Of the path's last table. A count needs none.")
    where: list[Condition] = Field(default=[], description="Conditions on that table's columns.")
    within: Duration
    above: float | None = Field(default=None, description='The class is "true" if the aggregate is greater.')
    below: float | None = Field(default=None, description='The class is "true" if the aggregate is less.')

    @field_validator("aggregate", mode="before")
    @classmethod
    def _usual_spelling(cls, given: Any) -> Any:
        words = given.replace("_", " ").replace("-", " ") if isinstance(given, str) else None
        return "mode" if words in ("most frequent", "most common") else given

    @model_validator(mode="after")
    def _one_bound(self) -> Self:
        if self.above is not None and self.below is not None:
            raise ValueError("give `above` or `below`, not both")
        return self


class ListTarget(Request):
    """Which items each row will choose from a cut-off to the end of `within`; without that, which links it lacks."""

    path: list[str] = Field(min_length=1, max_length=8, description="Through a set of events to a look-up, the items.")
    aggregate: Literal["list"]
    where: list[Condition] = Field(default=[], description="Conditions on the events: the path's last set.")
    within: Duration | None = None


class Cutoffs(Request):
    """Regular ones, or a list. Those whose window is not over are left out."""

    model_config = ConfigDict(serialize_by_alias=True)

    every: Duration | None = Field(default=None, description="By default `within`.")
    start: Moment | None = Field(default=None, alias="from", description="Without it, they count back from the last.")
    to: Moment | None = None
    at: list[Moment] | None = Field(default=None, min_length=1, max_length=2000)

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if self.at is not None and (self.every, self.start, self.to) != (None, None, None):
            raise ValueError("give either `at`, or `every`, `from` and `to`")
        return self


def _form_of(target: Any) -> str:
    if isinstance(target, dict):
        return "ListTarget" if target.get("aggregate") == "list" else "EventTarget"
    return type(target).__name__ if isinstance(target, EventTarget | ListTarget) else "str"


# With the form chosen first, a mistake in an object is not reported as its failing to be a string.
Target = Annotated[
    Annotated[str, Tag("str")] | Annotated[EventTarget, Tag("EventTarget")] | Annotated[ListTarget, Tag("ListTarget")],
    Discriminator(_form_of),
]


class Question(Request):
    """What to learn, and from which data."""

    dataset: Name
    root: str = Field(description="The table whose rows are the examples.")
    target: Target | None = Field(
        default=None, description="A column of the root, or a question about the future. Without one, a model compares."
    )
    where: list[Condition] = Field(
        default=[], description="Which root rows it is about. Each is judged at its own time, from earlier rows."
    )
    cutoffs: Cutoffs | None = Field(default=None, description="When a question about the future is asked in training.")
    task: Task | None = Field(default=None, description="By default from the target's kind.")
    as_of: str | Literal[False] | None = Field(
        default=None, description="A time column of the root: only earlier rows count. With false, all rows may."
    )
    known_after: str | None = Field(
        default=None,
        description="With `as_of`, when a row's target is known, and an input for later rows: a time column of the "
        'root, or a duration after `as_of` such as "60d".',
    )
    window: Duration | None = Field(
        default=None, description="Only a set's rows this recent count. Needs `as_of` or cut-offs."
    )
    max_depth: int = Field(default=3, ge=0, le=8, description="The most keys that a path follows.")
    ignore: list[str | Place] = Field(default=[], description='As `"table"`, `"table.column"`, or objects.')
    weights: list[WeightedPlace] = []
    positive: str | int | float | bool | None = Field(
        default=None, description='By default "true" for `above` and `below`, else the rarer of two classes.'
    )
    threshold: float | None = Field(default=None, ge=0, le=1, description="`positive` is predicted from here on.")
    train_keys: list[Key] | None = Field(default=None, description="Train on these root rows only.")
    seed: int = Field(default=0, ge=0, lt=2**63)
    algorithm: Algorithm = "auto"
    params: Params = Params()

    @model_validator(mode="after")
    def _task_suits_a_list(self) -> Self:
        if self.task and (self.task == "recommendation") != isinstance(self.target, ListTarget):
            raise ValueError('the task is "recommendation" if, and only if, the target\'s `aggregate` is "list"')
        return self

    @property
    def as_of_column(self) -> str | None:
        return None if self.as_of is False else self.as_of


class PlanRequest(Question):
    name: Name | None = None


class ModelRequest(Question):
    name: Name


class Attribute(Reply):
    attribute: str = Field(description="Its short name, such as `account.trans.min(balance)`.")
    path: list[str]
    column: str | None = Field(description="Null for a whole set, or its count.")
    summary: str | None = None
    level: str | None = Field(default=None, description="The level or word that a share counts.")
    window: str | None = Field(default=None, description="The recent rows that a summary covers.")


class Named(Attribute):
    name: str = Field(description="What it is, in words from the names of the tables and columns.")
    unit: Unit | None = Field(description="That of its values, if it is not the column's own.")


class Input(Attribute):
    """An attribute, with what training saw of it. Under `as_of`, the range of a time is in days of age."""

    kind: str
    levels: list[str] | None = Field(default=None, description="The first 200: by rank, or most frequent first.")
    min: float | str | None = None
    max: float | str | None = None


class SetSizes(Reply):
    min: int
    mean: float
    max: int
    empty: float = Field(description="The share of sets that have no row.")


class PlanNode(Reply):
    path: list[str]
    table: str
    rows: int = Field(description="The rows that the examples reach, with a shared set counted once.")
    set_sizes: SetSizes | None
    attributes: list[Input] = Field(description="Its columns, those that it looks up, and its sets.")


class CutoffExamples(Reply):
    at: str
    examples: int
    classes: dict[str, int] | None = Field(description="The number of examples of each class.")
    mean: float | None = Field(description="For regression: the mean target. For a recommender: the items chosen.")


class Headcount(Reply):
    at: str | None = Field(description="The cut-off, in a question about the future.")
    rows: int = Field(description="The root rows that pass `where`.")
    of: int = Field(description="The root rows that there are.")


class Population(Reply):
    """Whom a question with a `where` is about."""

    text: str = Field(description="In words.")
    counts: list[Headcount] = Field(description="One for each cut-off, or only one if there are none.")


class ModelPlan(Reply):
    wording: Wording | None = Field(default=None, description="The question and its outcomes, in words.")
    dataset_version: int
    task: Task | None
    examples: int
    population: Population | None = None
    classes: dict[str, int] | None = Field(description="The number of examples of each class.")
    cutoffs: list[CutoffExamples] | None = Field(default=None, description="For a question about the future.")
    nodes: list[PlanNode]
    attributes: list[Input] = Field(description="What the examples are compared by.")
    warnings: list[Notice]


class ModelView(Reply):
    """One of the ways of comparing examples whose outputs `auto` averages."""

    name: str
    share: float
    left_out: str | None = Field(default=None, description="Why it takes no part, if it does not.")


class Baseline(Attribute):
    """A rule on one attribute, for comparison."""

    name: str = Field(default="one rule", description='For a recommender, "most popular" or "own most chosen".')
    rule: str = Field(description="In words.")
    metrics: Figures = Field(description="On the same rows as the model's, by rules that were chosen without them.")


class Imported(Reply):
    """What an imported model was on the server that trained it."""

    name: str
    dataset: str
    dataset_version: int
    trained_at: datetime


class Doubling(Reply):
    """A step of a learning curve. Its figures are log loss or squared error, on the same held-out rows."""

    examples: int
    constant: float = Field(description="Of always predicting the classes' shares, or the mean.")
    half: float = Field(description="After learning from half of the `examples`.")
    loss: float = Field(description="After learning from all of them.")
    is_flat: bool = Field(description="Whether the doubling gained under 1 % of the model's gain over `constant`.")


class Sample(Reply):
    of: int = Field(description="The examples that it was drawn from.")
    curve: list[Doubling] = Field(description="A step for each size that was tried. The last decided.")


class Setup(Reply):
    """What is known of a model before anything is learnt."""

    dataset_version: int
    algorithm: Algorithm
    task: Task | None
    examples: int = Field(description="The number of training rows.")
    sample: Sample | None = Field(default=None, description="Null if the training rows are all that there were.")
    population: Population | None = None
    classes: list[str] | None
    positive: str | None
    threshold: float | None
    cutoffs: list[CutoffExamples] | None = Field(default=None, description="For a question about the future.")
    item_table: str | None = Field(default=None, description="For a recommender: the table that it recommends from.")


class Findings(Reply):
    """What training chose and measured."""

    params: dict[str, Any] = Field(default={}, description="As given or chosen.")
    metrics: Figures | None = Field(default=None, description="On rows that took no part in fitting or choosing.")
    metrics_method: str | None = None
    baseline: Figures | None = Field(default=None, description="The majority class or the mean, on the same rows.")
    baselines: list[Baseline] = Field(default=[], description="The best rule on one attribute, or two plain lists.")
    validation: Figures | None = Field(default=None, description="The scores that chose the parameters.")
    views: list[ModelView] = []
    segments: list[Segment] = Field(default=[], description="In clustering: the name of each label.")
    inputs: list[Input] = []
    warnings: list[Notice] = []


class Model(Versioned, Findings, Setup, JobResult):
    name: str
    wording: Wording | None = Field(default=None, description="The question and its outcomes, in words.")
    imported: Imported | None = Field(default=None, description="Null for a model that was trained here.")
    dataset: str = Field(description="Empty for a model that was imported without one.")
    current_dataset_version: int | None = Field(default=None, description="Null if `stale` is.")
    stale: bool | None = Field(
        default=None, description="Whether the dataset has changed since. Null until ready, or if it cannot be read."
    )
    deleted_rows: int | None = Field(
        default=None, description="Training rows that were since deleted. Null where they were not counted."
    )
