"""The tools that ask a trained model."""

from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from kinwise.cli import calls
from kinwise.cli.assistant.tool import MOST_ROWS, Limit, ModelTool, typed_keys
from kinwise.cli.assistant.transcript import Transcript
from kinwise.cli.show.neighbours import show_similar
from kinwise.cli.show.predictions import show_predictions, show_ranking
from kinwise.cli.show.recommendations import show_lists
from kinwise.cli.show.runs import show_track_record
from kinwise.cli.words import Words
from kinwise.client.connection import Connection
from kinwise.client.routes import fetch_pages
from kinwise_schemas.common import Condition, Key, Row
from kinwise_schemas.queries import At, Edit, Example

# Each takes some twenty lines.
MOST_EXPLAINED = 3
_KEYS = "Primary keys of rows of the model's root table."
_EXAMPLES = 'New rows, with related rows nested under their table\'s name: {"age": 30, "order": [{"total": 9}]}.'
Where = Annotated[list[Condition], Field(default=[], description="Conditions that what is listed must all pass.")]


class _AboutRows(ModelTool):
    explains: ClassVar[bool] = False

    keys: list[Key] | None = Field(default=None, min_length=1, max_length=MOST_ROWS, description=_KEYS)
    examples: list[Example] | None = Field(default=None, min_length=1, max_length=MOST_ROWS, description=_EXAMPLES)
    set: Row = Field(default={}, description='What if these columns had other values, as {"amount": 5000}.')
    edits: list[Edit] = Field(default=[], description="What if related rows were changed, added or removed.")
    at: At = None

    def answer(self, connection: Connection, out: Transcript) -> None:
        model, stored = connection.call("GET", self.path()), self.sent("examples", "at")
        if self.keys:
            stored["keys"] = typed_keys(connection, model, self.keys)
        request = stored | self.sent("set", "edits") | {"explain": self.explains}
        reply = connection.call("POST", self.path("predict"), json=request)
        if self.set or self.edits:
            unchanged = connection.call("POST", self.path("predict"), json=stored)
            for item, before in zip(reply["predictions"], unchanged["predictions"], strict=True):
                item["before"] = before
        show_predictions(out, model, reply, None)


class Predict(_AboutRows):
    """Rank a model's rows, the most probable or the highest first; or predict some `keys` or new `examples`.

    With `keys` or `examples`, `set` and `edits` ask what if, and store nothing. For the reasons, call `explain`.
    """

    where: Where
    sort: str | None = Field(
        default=None,
        description="A column, `_probability` or `_prediction`: the lowest first, or with `-` before it the highest.",
    )
    limit: Limit = 10

    @model_validator(mode="after")
    def _ranks_or_names(self) -> Self:
        if (self.keys or self.examples) and (self.where or self.sort):
            raise ValueError("`where` and `sort` rank all rows, so give them without `keys` and `examples`")
        if not (self.keys or self.examples) and (self.set or self.edits):
            raise ValueError("`set` and `edits` need `keys` or `examples`")
        return self

    def answer(self, connection: Connection, out: Transcript) -> None:
        if self.keys or self.examples:
            return super().answer(connection, out)
        model = connection.call("GET", self.path())
        query = calls.ranking(model, self.sent("where").get("where", []), self.sort, self.at)
        page = fetch_pages(connection, self.path("predictions"), self.limit, **query)
        return show_ranking(out, model, page, query.get("sort"))


class Explain(_AboutRows):
    """Say why a model predicts what it does, for up to three `keys` or new `examples`.

    The reasons are sentences, whose effects add up from a typical row's score to this one's. Precedents are the most
    similar rows of training, with their outcomes. `set` and `edits` ask what if, and store nothing.
    """

    explains: ClassVar[bool] = True

    keys: list[Key] | None = Field(default=None, min_length=1, max_length=MOST_EXPLAINED, description=_KEYS)
    examples: list[Example] | None = Field(default=None, min_length=1, max_length=MOST_EXPLAINED, description=_EXAMPLES)


class Similar(ModelTool):
    """List the rows most like one, by their own columns and their related rows. Give `key`, `example` or `like`."""

    key: Key | None = Field(default=None, description="The primary key of a row of the model's root table.")
    example: Example | None = Field(default=None, description="A new row, with any related rows nested inside.")
    like: list[Key] | None = Field(default=None, max_length=MOST_ROWS, description="Keys, for more rows like them all.")
    where: Where
    explain: bool = Field(default=False, description="Also say where each differs. Use it with a small `limit`.")
    limit: Limit = 5
    at: At = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if [self.key, self.example, self.like].count(None) != 2:
            raise ValueError("give one of `key`, `example` and `like`")
        return self

    def answer(self, connection: Connection, out: Transcript) -> None:
        model = connection.call("GET", self.path())
        request: dict[str, Any] = self.sent("where", "explain", "at") | {"k": self.limit}
        if self.key is not None:
            (request["key"],) = typed_keys(connection, model, [self.key])
        elif self.like is not None:
            request["like"] = typed_keys(connection, model, self.like)
        else:
            request["example"] = self.example
        show_similar(out, model, request, connection.call("POST", self.path("similar"), json=request))


class Recommend(ModelTool):
    """List the items that rows will choose, with reasons; or for `items`, the rows that will choose them.

    The model's target must have "aggregate": "list".
    """

    keys: list[Key] = Field(default=[], max_length=MOST_EXPLAINED, description=_KEYS)
    items: list[Key] = Field(default=[], max_length=MOST_EXPLAINED, description="In place of `keys`: keys of items.")
    new_only: bool | None = Field(default=None, description="Leave out what a row has had already.")
    where: Where
    limit: Limit = 5
    at: At = None

    @model_validator(mode="after")
    def _one_side(self) -> Self:
        if bool(self.keys) == bool(self.items):
            raise ValueError("give either `keys` or `items`")
        return self

    def answer(self, connection: Connection, out: Transcript) -> None:
        model = connection.call("GET", self.path())
        keyed = model | {"request": {"root": model["item_table"]}} if self.items else model
        request = self.sent("new_only", "where", "at") | {"k": self.limit, "explain": True}
        request["keys"] = typed_keys(connection, keyed, self.keys or self.items)
        route = "audience" if self.items else "recommend"
        show_lists(out, model, connection.call("POST", self.path(route), json=request))


class TrackRecord(ModelTool):
    """Say how a model's past scores came out: the quality that was promised beside the one realised, the latest first.

    Use it to judge whether a model can still be trusted.
    """

    limit: Limit = 10

    def answer(self, connection: Connection, out: Transcript) -> None:
        page = fetch_pages(connection, self.path("track-record"), self.limit)
        show_track_record(out, self.model, page, Words.of(connection.call("GET", self.path())))
        if not page["items"]:
            out.say(f"The user keeps one with `kinwise run {self.model}`. Until then, `describe` has held-out figures.")
