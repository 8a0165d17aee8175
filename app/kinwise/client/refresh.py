"""A night's work for one model: sync, retrain, run and write back."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import TYPE_CHECKING, Any, get_args

from kinwise.client.connection import Connection, Refused, Report
from kinwise.client.passwords import without_passwords
from kinwise.client.routes import fetch_pages, follow_job, path_of, start_job
from kinwise.client.sources import Sources, local_files
from kinwise.client.sync import sync_dataset
from kinwise.errors import Conflict, InvalidInput, KinwiseError
from kinwise_schemas.common import Notice, Problem
from kinwise_schemas.datasets import Synced
from kinwise_schemas.models import Model
from kinwise_schemas.runs import Refreshed, Retrained, Run, Step, TrackRecord
from kinwise_schemas.versions import Promote

if TYPE_CHECKING:
    from kinwise.client.database.output import OutputTable

# Tonight's run has the latest `at`, or follows the few that were asked for at a later one.
_RUNS_SEARCHED = 100


@dataclass
class Night:
    """Its `summary` says how far it came, also after `work` has raised. With no `promote`, it does not retrain."""

    model: str
    sources: Sources | None = None
    output: "OutputTable | None" = None
    promote: Promote | None = "if_not_worse"
    explain: bool = True
    summary: Refreshed = field(init=False)

    def __post_init__(self) -> None:
        self.summary, self._started = Refreshed(model=self.model), time.monotonic()

    def write_to(self, url: str, table: str | None, *, db_schema: str | None, force: bool) -> None:
        from kinwise.client.database.output import OutputTable

        self.output = OutputTable(url, table or f"{self.model}_predictions", db_schema=db_schema, force=force)

    def work(self, connection: Connection, report: Report) -> Refreshed:
        summary = self.summary
        with self.step("check"):
            # Else a mistyped one would pass as a retraining that failed.
            if self.promote not in (None, *get_args(Promote)):
                detail = f"`promote` is {self.promote!r}, and must be one of {', '.join(get_args(Promote))}."
                raise InvalidInput(detail, code="invalid_value")
            model = connection.call("GET", path_of("models", self.model))
            _check(model)
            if self.output:
                self.output.check()
        if self.sources:
            with self.step("sync"):
                synced = sync_dataset(connection, model["dataset"], self.sources, report=report)
                summary.sync = Synced.model_validate(synced)
                summary.changed = summary.sync.changed
        if self.promote:
            summary.retrain = self._retrain(connection, report)
            summary.changed |= summary.retrain.version is not None
        with self.step("run"):
            summary.run = run = self._run(connection, report)
            summary.version, summary.changed = run.version, summary.changed or summary.new_run
        if self.output:
            with self.step("write"), local_files():
                route = path_of("models", self.model, "runs", run.id, "predictions")
                summary.written = self.output.write_reply(connection, route, {}, report)
        if run.task != "clustering":
            self._read_track_record(connection)
        summary.seconds = round(time.monotonic() - self._started, 3)
        return summary

    @contextmanager
    def step(self, name: Step) -> Iterator[None]:
        """Note a refusal in the summary, and raise it."""
        try:
            yield
        except KinwiseError as error:
            summary, detail = self.summary, without_passwords(error.detail)
            if summary.error is None:
                title = HTTPStatus(error.status).phrase
                summary.error = Problem(title=title, status=error.status, code=error.code, detail=detail)
                summary.status, summary.failed_step = "failed", name
                summary.seconds = round(time.monotonic() - self._started, 3)
            raise

    def _retrain(self, connection: Connection, report: Report) -> Retrained:
        try:
            queued = start_job(connection, path_of("models", self.model, "retrain"), json={"promote": self.promote})
            decision = follow_job(connection, queued, path_of("jobs", queued["job"]), report)["result"]
        except Refused as error:
            self.summary.status = "retraining_failed"
            self._warn("retraining_failed", f"Retraining failed, so the live version scores. {error.detail}")
            return Retrained(outcome="failed", detail=error.detail)
        if decision is None:
            return Retrained(outcome="promoted", version=queued["version"], detail="It had no version until now.")
        if decision["outcome"] == "held_back":
            self._warn("held_back", decision["text"])
        return Retrained(outcome=decision["outcome"], version=decision["version"], detail=decision["text"])

    def _run(self, connection: Connection, report: Report) -> Run:
        """The run of the live version on the data as it is, which is made unless there is one."""
        model = Model.model_validate(connection.call("GET", path_of("models", self.model)))
        route, request = path_of("models", self.model, "runs"), {"explain": True} if self.explain else {}
        wanted = ("ready", model.version, model.dataset, model.current_dataset_version, request)
        for run in map(Run.model_validate, fetch_pages(connection, route, _RUNS_SEARCHED)["items"]):
            # Erasing deleted rows from a version changes its scores, and not its number.
            is_later = model.cleaned_at is None or run.created_at > model.cleaned_at
            if is_later and (run.status, run.version, run.dataset, run.dataset_version, run.request) == wanted:
                return run
        queued = start_job(connection, route, json=request)
        made = Run.model_validate(follow_job(connection, queued, f"{route}/{queued['id']}", report))
        self.summary.new_run = True
        return made

    def _read_track_record(self, connection: Connection) -> None:
        """The scores are delivered by now, so a refusal here fails nothing."""
        try:
            reply = connection.call("GET", path_of("models", self.model, "track-record"), params={"limit": 1})
            self.summary.track_record = TrackRecord.model_validate(reply).latest
        except Refused as error:
            self._warn(error.code, f"The track record could not be read. {error.detail}")

    def _warn(self, code: str, detail: str) -> None:
        self.summary.warnings.append(Notice(code=code, detail=detail))


def _check(model: dict[str, Any]) -> None:
    """Refuse a model that could deliver no scores, before its data is changed."""
    name = model["name"]
    if not model["dataset"]:
        detail = f"Model {name!r} has no dataset to score. Import it again with one."
        raise Conflict(detail, code="no_dataset", model=name)
    if model["task"] is None:
        detail = (
            f"Model {name!r} has no target, so it has no scores to deliver. Use `kinwise sync` and `kinwise retrain`."
        )
        raise Conflict(detail, code="no_target", model=name)
