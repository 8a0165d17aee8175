"""Cross-validation of one way to learn, and comparisons of several."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from kinwise_schemas.common import Cutoff, Duration, Key, Notice, Reply, Request
from kinwise_schemas.jobs import JobResult
from kinwise_schemas.models import Algorithm, Figures, Params, Place, Population, Question, Task, WeightedPlace
from kinwise_schemas.wording import Wording


class Assignment(Request):
    key: Key
    fold: int = Field(ge=0, le=1_000_000)


class Folds(Request):
    """Stratified `folds` and `repeats`, perhaps with `group_by`; or `by` time; or given `assignments`."""

    folds: int | None = Field(default=None, ge=1, le=1000, description="5 unless given.")
    repeats: int | None = Field(default=None, ge=1, le=100)
    group_by: str | None = Field(default=None, description="Rows that share this root column stay together.")
    by: Literal["time"] | None = Field(default=None, description="Always train on the past.")
    test_from: str | None = Field(default=None, description="With `by`: one split, at this ISO 8601 time.")
    assignments: list[list[Assignment]] | None = Field(
        default=None, min_length=1, max_length=100, description="One list for each repeat."
    )

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        given = {name for name, value in self if value is not None}
        forms = ({"folds", "repeats", "group_by"}, {"by", "folds"}, {"by", "test_from"}, {"assignments"})
        if not any(given <= form for form in forms):
            raise ValueError(
                "give `folds`, `repeats` and `group_by`; or `by` with `folds` or `test_from`; or `assignments` alone"
            )
        if self.folds == 1 and self.by is None:
            raise ValueError("`folds` must be at least 2")
        return self


class EvaluationRequest(Question):
    cv: Folds | None = Field(default=None, description="By default 5 folds: by time under `as_of`, else stratified.")


class Candidate(Request):
    """What differs from the comparison's own fields."""

    name: str | None = Field(default=None, min_length=1, max_length=200, description="By default its algorithm.")
    algorithm: Algorithm | None = None
    params: Params | None = None
    window: Duration | None = None
    max_depth: int | None = Field(default=None, ge=0, le=8)
    ignore: list[str | Place] | None = None
    weights: list[WeightedPlace] | None = None
    threshold: float | None = Field(default=None, ge=0, le=1)


class ComparisonRequest(Question):
    candidates: list[Candidate | Algorithm] = Field(min_length=2, max_length=12)
    cv: Folds | None = Field(default=None, description="By time for a timed question; else five repeats of two folds.")
    entity: str | None = Field(default=None, description="By time: the root column that says whose a row is.")


class Fold(Reply):
    repeat: int
    fold: int
    train: int = Field(description="The number of rows learnt from.")
    test: int
    params: dict[str, Any] = Field(description="As chosen inside this fold's training part.")
    metrics: Figures


class Scores(Reply):
    metrics: Figures | None = Field(default=None, description="Of each repeat's pooled predictions, then averaged.")
    baseline: Figures | None = Field(default=None, description="Of each training part's majority class or mean.")
    repeats: list[Figures] = []
    folds: list[Fold] = []
    confusion: dict[str, dict[str, int]] | None = Field(
        default=None, description="Rows by actual class, then by predicted class, summed over the repeats."
    )


class CrossValidation(JobResult):
    """What an evaluation and a comparison share."""

    id: str
    wording: Wording | None = Field(default=None, description="The question and its outcomes, in words.")
    dataset: str
    dataset_version: int
    task: Task | None
    examples: int
    population: Population | None = None
    classes: list[str] | None
    positive: str | None
    method: str = Field(description="How the rows were split.")
    warnings: list[Notice] = []


class Evaluation(Scores, CrossValidation):
    pass


class CandidateScores(Scores):
    name: str
    algorithm: Algorithm


class PairTest(Reply):
    """Whether two candidates differ: by Alpaydin's combined 5 × 2 F test or, by time, a paired bootstrap."""

    a: str
    b: str
    metric: Literal["error", "mse"]
    method: Literal["f", "bootstrap"] = "f"
    difference: float = Field(description="a's mean loss minus b's.")
    f: float | None = Field(description="Null too where the two folds of every repeat differ alike.")
    interval: tuple[float, float] | None = Field(default=None, description="The bootstrap's, at 95 %.")
    entity: list[str] | None = Field(default=None, description="The root columns by which the bootstrap drew rows.")
    p_value: float
    significant: bool = Field(description="At 5 %.")


class Comparison(CrossValidation):
    candidates: list[CandidateScores] = []
    tests: list[PairTest] = []


class FoldPrediction(Reply):
    key: Key
    at: Cutoff = None
    repeat: int
    fold: int
    prediction: str | float
    probabilities: dict[str, float] | None
    interval: tuple[float, float] | None
    actual: str | float
