"""What a trained model is asked, and its answers."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from kinwise_schemas.common import Cutoff, Key, Moment, Notice, Page, Reply, Request, Row
from kinwise_schemas.explanations import Explanation

# A row's columns, an object under each look-up's name, and a list under each set's.
Example = dict[str, Any]
# A request is answered whole, in memory. GET /predictions serves more rows.
MOST_QUERIES = 100_000
# A reply with no room for `warnings`, such as a file, has them in this header as a JSON list.
WARNINGS_HEADER = "Kinwise-Warnings"
At = Annotated[
    Moment | None,
    Field(description="For a question about the future: when it is asked. By default, just after the data ends."),
]


class PredictRequest(Request):
    keys: list[Key] | None = Field(default=None, max_length=MOST_QUERIES)
    examples: list[Example] | None = Field(default=None, max_length=MOST_QUERIES)
    set: Row = Field(default={}, description="Values of the root's columns to try instead, in every example.")
    at: At = None
    explain: bool = False

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.keys is None) == (self.examples is None):
            raise ValueError("give either `keys` or `examples`")
        return self


class Prediction(Reply):
    key: Key | None
    at: Cutoff = None
    prediction: str | float
    probabilities: dict[str, float] | None
    interval: tuple[float, float] | None = Field(description="For regression: 90 % of outcomes lie within.")
    prototype: Key = Field(description="The key of the nearest prototype; `[]` if every training row was deleted.")
    prototype_at: Cutoff = None
    in_training: bool
    explanation: Explanation | None = None


class PredictReply(Reply):
    predictions: list[Prediction]
    warnings: list[Notice] = []


class PredictedRow(Reply):
    key: Key
    at: Cutoff = None
    row: Row
    prediction: str | float
    probabilities: dict[str, float] | None
    probability: float | None = Field(description="That of `positive`, else of the predicted class.")
    interval: tuple[float, float] | None
    actual: str | float | None
    in_training: bool
    explanation: Explanation | None = Field(
        default=None, exclude_if=lambda why: why is None, description="With `explain`."
    )


class PredictionPage(Page[PredictedRow]):
    warnings: list[Notice] = Field(default=[], description="About all the rows that pass `where`, on any page.")
