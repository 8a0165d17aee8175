"""A model as a whole: its importances, its curves and its map."""

from pydantic import Field

from kinwise_schemas.common import Cutoff, Key, Reply
from kinwise_schemas.models import Named


class Importance(Named):
    """A column with all its summaries; or, with no `column`, the number of a set's rows, or a key."""

    text: str = Field(description="The same as `name`: it has no value to state.")
    mostly: str | None = Field(description="The summary, or part of a time, that the predictions followed best.")
    importance: float = Field(description="The held-out log loss, or squared error, that shuffling it adds.")


class RocPoint(Reply):
    threshold: float | None = Field(description="Null at the origin, which no row reaches.")
    false_positive_rate: float
    true_positive_rate: float


class PrecisionRecallPoint(Reply):
    threshold: float
    precision: float
    recall: float


class LiftPoint(Reply):
    threshold: float
    share: float = Field(description="The share of rows that reach the threshold.")
    gain: float = Field(description="Their share of the class, or of the target's sum.")
    lift: float = Field(description="`gain` over `share`.")


class CalibrationPoint(Reply):
    predicted: float = Field(description="The mean prediction of some rows with similar predictions.")
    observed: float = Field(description="Their share of the class, or their mean target.")
    rows: int


class ScatterPoint(Reply):
    predicted: float
    actual: float


class Curves(Reply):
    """On held-out rows, from the highest threshold down. A curve that is not defined is empty."""

    label: str | None = Field(alias="class", description="Null for regression.")
    rows: int
    roc: list[RocPoint] = []
    precision_recall: list[PrecisionRecallPoint] = []
    lift: list[LiftPoint] = []
    calibration: list[CalibrationPoint]
    scatter: list[ScatterPoint] = Field(default=[], description="For regression.")


class MapPoint(Reply):
    key: Key
    at: Cutoff = None
    x: float
    y: float
    label: str | float | None = Field(description="Its target in training, or its segment.")
    prototype: Key | None = Field(description="The prototype that it belongs to.")
    prototype_at: Cutoff = None


class ModelMap(Reply):
    total: int = Field(description="The number of training examples. Of many, `examples` is a sample.")
    examples: list[MapPoint]
    prototypes: list[MapPoint]
