"""The tools that look at what is stored, and make a model."""

import json
from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from kinwise.cli import calls
from kinwise.cli.assistant.tool import Limit, ModelTool, Tool
from kinwise.cli.assistant.transcript import Transcript
from kinwise.cli.show.datasets import show_dataset, total_rows
from kinwise.cli.show.kinds import recommends, shower
from kinwise.cli.syntax import given
from kinwise.cli.text import counted
from kinwise.cli.words import Words
from kinwise.client.connection import Connection, Refused
from kinwise.client.routes import fetch_pages, path_of
from kinwise.errors import NotFound, suggest
from kinwise_schemas.common import Condition, Name
from kinwise_schemas.models import Question

# Hosts give up on a call after a minute, and some after half of one.
WAIT_SECONDS = 20
_MOST_LISTED = 40
_UNFINISHED = ("queued", "running")


class Describe(Tool):
    """Start here. With no arguments, list the datasets and the models.

    With `dataset`, list its tables, their columns and the foreign keys that join them. With `model`, give its question,
    its held-out quality beside the baselines, and what it depends on most.
    """

    dataset: str | None = None
    table: str | None = Field(default=None, description="With `dataset`: only this table, if all are too many to show.")
    model: str | None = None

    @model_validator(mode="after")
    def _one_subject(self) -> Self:
        if self.table and not self.dataset:
            raise ValueError("`table` goes with `dataset`")
        return self

    def answer(self, connection: Connection, out: Transcript) -> None:
        if self.model:
            _show_model(connection, out, self.model)
        elif self.dataset:
            _show_dataset(out, connection.call("GET", path_of("datasets", self.dataset)), self.table)
        else:
            _show_all(connection, out)


class Rows(Tool):
    """Read a few rows of a table, to see its values or to find a row's key. The reply counts all that pass `where`."""

    dataset: str
    table: str
    where: list[Condition] = Field(default=[], description="Conditions that must all hold.")
    sort: str | None = Field(default=None, description="A column, or `-column` for the largest first.")
    columns: list[str] = Field(default=[], description="Only these. By default the first twelve.")
    limit: Limit = 5

    def answer(self, connection: Connection, out: Transcript) -> None:
        query = given(where=json.dumps(self.sent("where").get("where", [])), sort=self.sort)
        path = path_of("datasets", self.dataset, "tables", self.table, "rows")
        page = fetch_pages(connection, path, self.limit, **query)
        columns = [_known(name, page["columns"], "column") for name in self.columns or page["columns"]]
        out.say(f"{len(page['items'])} of {counted(page['total'], 'row')} of {self.table}.")
        # Stored numbers are not rounded, since they may be keys or go into a condition.
        cells = ([row[name] for name in columns] for row in page["items"])
        out.table(columns, ([str(each) if isinstance(each, float) else each for each in row] for row in cells))


class Plan(Tool, Question):
    """Check a question before `train`: how many examples it has, which tables it reads, and whether it would leak.

    A model learns about the rows of `root`, from them and from all the tables that keys link to them. `target` is:
    - a column of `root`, such as "status". Add `as_of`, a time column of `root`, so that later rows are hidden;
    - a question about the future. Who will order in the next 90 days: {"path": ["order"], "aggregate": "count",
      "within": "90d", "above": 0}. How much they will spend: "aggregate": "sum" with a "column", and no "above";
    - what to recommend: {"path": ["order", "line", "product"], "aggregate": "list", "within": "30d"};
    - left out, for a model that only finds similar rows or, with "task": "clustering", segments.
    A path names the tables on the way from `root`. `where` limits the rows that the model is about.
    """

    # The service checks them. Their schema would be the longest part of the tool's.
    params: dict[str, Any] = Field(  # type: ignore[assignment]
        default={}, description='Seldom needed. For clustering, as {"segments": 5}.'
    )

    def answer(self, connection: Connection, out: Transcript) -> None:
        request = self.sent()
        shower(request).show_plan(out, request, connection.call("POST", "model-plans", json=request))


class Train(Plan):
    """Train a new model, and give its held-out quality. It takes the arguments of `plan`, and an unused name.

    If training takes more than a few seconds, it goes on in the background: call `wait`. No model is ever replaced.
    """

    read_only: ClassVar[bool] = False

    name: Name = Field(description="Letters, digits, `_`, `.` and `-`.")

    def answer(self, connection: Connection, out: Transcript) -> None:
        try:
            connection.call("POST", "models", json=self.sent())
        except Refused as error:
            if error.code != "model_exists":
                raise
            detail = f"There is already a model {self.name!r}, and none is replaced. Use it, or choose another name."
            raise Refused(detail, code=error.code) from error
        Wait(model=self.name).answer(connection, out)


class Wait(ModelTool):
    """Wait up to 20 seconds for a model that is being trained. Gives its quality once ready, else its progress."""

    def answer(self, connection: Connection, out: Transcript) -> None:
        # Until it is ready, a model has its job's status and error.
        job = connection.call("GET", self.path())
        if job["status"] in _UNFINISHED:
            job = connection.call("GET", path_of("jobs", job["job"]), params={"wait": WAIT_SECONDS})
        if job["status"] in _UNFINISHED:
            out.say(f"Model {self.model} is not ready: {job['progress']:.0%} done ({job['message'] or job['status']}).")
            out.say("Training goes on. Call `wait` with this model until it is ready.")
        elif job["error"]:
            raise Refused(**job["error"])
        else:
            _show_model(connection, out, self.model)


def _show_all(connection: Connection, out: Transcript) -> None:
    datasets, models = (fetch_pages(connection, each, _MOST_LISTED) for each in ("datasets", "models"))
    out.say(f"{counted(datasets['total'], 'dataset')} and {counted(models['total'], 'model')}.")
    if not datasets["items"]:
        out.say("No tool loads data. Ask the user to run `kinwise load NAME FOLDER`.")
    else:
        rows = [(one["name"], f"{total_rows(one):,}", ", ".join(one["tables"])) for one in datasets["items"]]
        out.table(["dataset", "rows", "tables"], rows)
    if models["items"]:
        out.table(["model", "dataset", "status", "question", "held-out score"], map(_model_row, models["items"]))
    if datasets["next"] or models["next"]:
        out.say(f"Only the first {_MOST_LISTED} of each are listed. Others can be described by name.", gap=True)


def _model_row(model: dict[str, Any]) -> list[str]:
    status, score = "stale" if model["stale"] else model["status"], shower(model["request"]).headline(model)
    return [model["name"], model["dataset"], status, Words.of(model).question, score]


def _show_dataset(out: Transcript, dataset: dict[str, Any], only: str | None) -> None:
    tables = dataset["tables"]
    if only:
        tables = {only: tables[_known(only, list(tables), "table")]}
        out.table(["column", "kind"], ((name, said.get("kind")) for name, said in tables[only]["columns"].items()))
        return
    show_dataset(out, dataset, kinds=False)
    for at, (name, table) in enumerate(tables.items()):
        columns = ", ".join(f"{column} ({said.get('kind')})" for column, said in table["columns"].items())
        out.say(f"Columns of {name}: {columns}", gap=at == 0)


def _show_model(connection: Connection, out: Transcript, name: str) -> None:
    model = connection.call("GET", path_of("models", name))
    importances = [] if recommends(model["request"]) else calls.importances(connection, model)
    shower(model["request"]).show_model(out, model, importances)


def _known(name: str, names: list[str], thing: str) -> str:
    if name not in names:
        raise NotFound(f"There is no {thing} {name!r}. {suggest(name, names)}", code=f"unknown_{thing}")
    return name
