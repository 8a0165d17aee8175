"""What a trained model is asked, and its answers."""

from typing import Annotated, Any, Self

from pydantic import Field, ValidatorFunctionWrapHandler, field_validator, model_validator

from kinwise_schemas.common import Cutoff, Key, Moment, Notice, Page, Reply, Request, Row
from kinwise_schemas.explanations import Explanation
from kinwise_schemas.versions import Asked

# A row's columns, an object under each look-up's name, and a list under each set's.
Example = dict[str, Any]
# A request is answered whole, in memory. GET /predictions serves more rows.
MOST_QUERIES = 100_000
# Where related rows are changed, each example is read by itself, and each edit is a query.
MOST_EDITED = 200
MOST_EDITS = 100
# A reply with no room for `warnings`, such as a file, has them in this header as a JSON list.
WARNINGS_HEADER = "Kinwise-Warnings"
At = Annotated[
    Moment | None,
    Field(description="For a question about the future: when it is asked. By default, just after the data ends."),
]


class Edit(Request):
    """A related row to try otherwise: `set` values in the row with this `key`, `remove` that row, or `add` one."""

    path: Annotated[str, Field(min_length=1, max_length=1000)] | Annotated[list[str], Field(min_length=1)] = Field(
        description="The look-ups and sets that lead from the root to the row, as a list or joined by dots."
    )
    key: Key | None = Field(default=None, description="The row's primary key, or its `_row` if the table has none.")
    set: Row | None = None
    remove: bool = False
    add: Example | None = Field(
        default=None,
        description="The new row, with any sets of its own. Without a time, it is just before the example's.",
    )

    @model_validator(mode="after")
    def _one_action(self) -> Self:
        if [self.set is not None, self.add is not None, self.remove].count(True) != 1:
            raise ValueError("give one of `set`, `add` and `remove`")
        if self.add is not None and self.key is not None:
            raise ValueError("a new row has its key among its columns, so leave out `key`")
        return self


class PredictRequest(Request):
    keys: list[Key] | None = Field(
        default=None, max_length=MOST_QUERIES, description="Of stored root rows. Give these or `examples`."
    )
    examples: list[Example] | None = Field(
        default=None, max_length=MOST_QUERIES, description="New rows, each with its related rows nested inside."
    )
    set: Row = Field(
        default={},
        description="Values to try in every example: of its columns, or looked-up ones as `account.frequency`.",
    )
    edits: list[Edit] = Field(default=[], max_length=MOST_EDITS, description="Made in order, after `set`.")
    at: At = None
    explain: bool = Field(default=False, description="Give each prediction an `explanation`.")
    version: Asked = None

    @field_validator("examples", mode="wrap")
    @classmethod
    def _uncopied(cls, given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        """Validation would copy each example, and the examples are most of a large request's memory."""
        is_list = type(given) is list and len(given) <= MOST_QUERIES and set(map(type, given)) <= {dict}
        return given if is_list and set(map(type, set().union(*given))) <= {str} else validate(given)

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.keys is None) == (self.examples is None):
            raise ValueError("give either `keys` or `examples`")
        return self


class Prediction(Reply):
    key: Key | None
    at: Cutoff = None
    prediction: str | float = Field(description="A class, a number or a segment's label.")
    probabilities: dict[str, float] | None = Field(description="Of each class. Null unless it is a classification.")
    interval: tuple[float, float] | None = Field(description="For regression: 90 % of outcomes lie within.")
    prototype: Key = Field(description="The key of the nearest prototype; `[]` if every training row was deleted.")
    prototype_at: Cutoff = None
    in_training: bool = Field(
        description="Whether the model learnt from this row, so that its prediction flatters the model."
    )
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
    actual: str | float | None = Field(description="The target, if it is known.")
    in_training: bool = Field(
        description="Whether the model learnt from this row, so that its prediction flatters the model."
    )
    explanation: Explanation | None = Field(
        default=None, exclude_if=lambda why: why is None, description="With `explain`."
    )


class PredictionPage(Page[PredictedRow]):
    warnings: list[Notice] = Field(default=[], description="About all the rows that pass `where`, on any page.")
