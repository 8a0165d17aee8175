"""The predictions behind a model's metrics: row by row, and by group."""

from pydantic import Field

from kinwise_schemas.common import Cutoff, Key, Notice, Page, Reply, Row, Value

MOST_EDGES = 100


class HeldOutRow(Reply):
    key: Key
    at: Cutoff = None
    row: Row = Field(description="As the table has it now.")
    prediction: str | float
    probabilities: dict[str, float] | None
    probability: float | None = Field(description="That of `positive`, else of the predicted class.")
    interval: tuple[float, float] | None
    actual: str | float = Field(description="The target as training had it.")
    error: float = Field(description="1 less the probability of the actual class, or the distance to the number.")
    fold: int = Field(description="From 0. The rows of one fold were predicted by one model.")


class HeldOutPage(Page[HeldOutRow]):
    ranked_within_folds: bool = Field(description="Whether AUC and average precision compare only rows of one fold.")
    warnings: list[Notice] = []


class ClassShares(Reply):
    actual: float
    predicted: float


class GroupFigures(Reply):
    """A figure is null if it is for the other task, or if the rows do not define it."""

    rows: int
    share: float = Field(description="Of all the rows compared.")
    outcome_rate: float | None = Field(default=None, description="The share of rows that are of the class.")
    mean_outcome: float | None = Field(default=None, description="For numbers: the mean target.")
    mean_score: float | None = Field(default=None, description="The mean probability of the class, or prediction.")
    bias: float | None = Field(default=None, description="`mean_score` less `outcome_rate` or `mean_outcome`.")
    error: float | None = Field(default=None, description="The share of wrong classes, or the mean absolute error.")
    calibration_error: float | None = Field(default=None, description="As in `metrics`; for numbers, in their unit.")
    predicted_rate: float | None = Field(default=None, description="The share of rows predicted to be of the class.")
    true_positive_rate: float | None = None
    false_positive_rate: float | None = None
    precision: float | None = None
    auc: float | None = Field(default=None, description="Of the class against the rest.")
    rmse: float | None = None
    r2: float | None = None
    coverage: float | None = Field(default=None, description="The share of targets within their 90 % interval.")
    classes: dict[str, ClassShares] | None = Field(default=None, description="Of those that occur or are predicted.")
    intervals: dict[str, tuple[float, float]] = Field(default={}, description="95 % confidence, by the figure's name.")


class Group(GroupFigures):
    value: Value = Field(description="A value, or a range in words. Null for the rows that have none.")
    text: str = Field(description="The value for people.")
    low: float | str | None = Field(description="Where a range begins, if it does.")
    high: float | str | None = Field(description="The first value after a range, if it ends.")


class Groups(Page[Group]):
    """Numbers, times and ordered levels come in their order, with the missing last; others, the largest first."""

    by: str = Field(description="The column, with its whole path from the root.")
    label: str | None = Field(alias="class", description="The class that the rates are about. Null for numbers.")
    overall: GroupFigures
    warnings: list[Notice] = []
