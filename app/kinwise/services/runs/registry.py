"""The runs that exist: made by a job, listed, opened, cleaned of deleted rows, and deleted."""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from uuid import uuid4

from sqlalchemy import select
from sqlalchemy.orm import Session

from kinwise.errors import Conflict
from kinwise.services.datasets import Datasets
from kinwise.services.jobs.live_job import Cancelled, LiveJob
from kinwise.services.jobs.queue import UNFINISHED, Jobs
from kinwise.services.models.registry import Models
from kinwise.services.models.versions import refuse_unknown, versions_of
from kinwise.services.paging import next_cursor, offset_of
from kinwise.services.queries.serving.cache import ServedModels
from kinwise.services.runs.judging import judge
from kinwise.services.runs.outcomes import Events
from kinwise.services.runs.reading import Opened
from kinwise.services.runs.records import find_run, page_of_runs, runs_of
from kinwise.services.runs.scoring import Served, checked, drift_of, score
from kinwise.services.runs.sheet import Basis, is_name, present
from kinwise.services.runs.track_record import TrackRecords, left_as_judged, note_outcomes
from kinwise.settings import Settings
from kinwise.storage.catalog import Catalog, JobRecord, RunRecord, now, on_commit
from kinwise.storage.run_files import RunFiles
from kinwise.tables.snapshots import Snapshot
from kinwise_schemas.common import Notice, Page
from kinwise_schemas.models import Model
from kinwise_schemas.runs import Outcomes, Run, RunRequest

log = logging.getLogger(__name__)

_IN_TRAINING = Notice(
    code="in_training",
    detail="The version learnt from events after this run's `at`, so its `realised` figures flatter it.",
)


class Runs:
    """A job's argument is the `id` of its record, which holds the request."""

    def __init__(
        self, settings: Settings, catalog: Catalog, datasets: Datasets, jobs: Jobs, models: Models, served: ServedModels
    ) -> None:
        self._settings, self._catalog, self._datasets = settings, catalog, datasets
        self._jobs, self._models, self._served = jobs, models, served
        self._files = RunFiles(settings.data_dir)
        # Held to erase, and to publish a run, so that no retraining passes over one that is just being stored.
        self._erasing = threading.Lock()
        self.track_records = TrackRecords(settings, catalog, datasets, models, self._files)
        jobs.handlers["run"] = self
        models.on_erase.append(self._erase)
        models.on_delete.append(lambda session, name: self._drop(session, session.scalars(runs_of(name)).all()))
        models.on_delete_dataset.append(self._drop_of_dataset)
        with catalog.transaction() as session:
            self._files.sweep(set(session.scalars(select(RunRecord.id).where(RunRecord.basis.is_not(None)))))

    def start(self, name: str, request: RunRequest) -> Run:
        """Check what can be checked at once, and queue the job."""
        record = RunRecord(id=uuid4().hex, model=name, created_at=now())
        with self._serving(name, request) as (served, model):
            _describe_as(record, served, model, request)
        with self._jobs.submit("run", f"/v1/models/{name}/runs/{record.id}", {"id": record.id}) as (
            session,
            record.job,
        ):
            _ = versions_of(session, name) or refuse_unknown(session, name)
            session.add(record)
        return self._describe(record)

    def work(self, job: LiveJob) -> None:
        """Score the dataset as it is by now, with the version that is live by now unless one was asked for."""
        with self._catalog.transaction() as session:
            record = _still_there(session, job)
        request = RunRequest.model_validate(record.description["request"])
        with self._serving(record.model, request) as (served, model):
            _describe_as(record, served, model, request)
            scored = score(served, model, request, job.report)
            job.report(0.8, "Measuring drift")
            found = {"status": "ready", "rows": scored.rows, "in_training": scored.in_training}
            warnings = [*scored.warnings, *[_IN_TRAINING] * scored.in_training]
            run = self._describe(record).model_copy(update=found | {"drift": drift_of(served), "warnings": warnings})
            record.description, record.basis = run.model_dump(mode="json"), scored.basis.model_dump(mode="json")
            job.report(0.9, "Judging earlier runs")
            events = Events(served.snapshot, self._settings.max_forest_cells)
            try:
                outcomes = judge(scored.basis, scored.lines, events)
            except Conflict as error:
                outcomes = Outcomes(status="unknown", warnings=[Notice(code=error.code, detail=error.detail)])
            note_outcomes(record, outcomes, served.snapshot)
        self.track_records.update_latest(record.model)
        with self._erasing:
            with self._datasets.read(record.dataset) as snapshot:
                is_same = snapshot.version == run.dataset_version
                self._files.write(
                    record.id, scored.lines if is_same else present(scored.basis, scored.lines, snapshot)[0]
                )
            with self._jobs.commit(job) as session:
                _still_there(session, job)
                session.merge(record)
                self._drop(session, self._surplus(session, record))

    def clean_up(self, job: LiveJob) -> None:
        if job.snapshot().status != "ready":
            self._files.remove(job.arguments["id"])

    def get(self, name: str, id: str) -> Run:
        return self._describe(self._find(name, id))

    def page(self, name: str, *, limit: int = 100, cursor: str | None = None) -> Page[Run]:
        """The latest `at` comes first."""
        offset = offset_of(cursor)
        with self._catalog.transaction() as session:
            records, total = page_of_runs(session, name, offset, limit)
        return Page(items=list(map(self._describe, records)), total=total, next=next_cursor(offset, limit, total))

    @contextmanager
    def open(self, name: str, id: str) -> Iterator[Opened]:
        """Yield a ready run's scores, without those of deleted rows."""
        run = self._describe(record := self._find(name, id))
        if run.status != "ready":
            detail = f"Run {run.id!r} has no scores: its status is {run.status!r}."
            raise Conflict(detail, code="run_not_ready", run=run.id, job=run.job)
        if record.basis is None:
            detail = (
                f"The scores of run {run.id!r} were erased, since its rows could no longer be told from deleted ones."
            )
            raise Conflict(detail, code="scores_erased", run=run.id)
        basis = Basis.model_validate(record.basis)
        with self._datasets.read(record.dataset) as snapshot:
            lines = present(basis, self._files.read(record.id), snapshot)[0]
            yield Opened(run, basis, lines, Events(snapshot, self._settings.max_forest_cells))

    def delete(self, name: str, id: str) -> None:
        """Delete a run, and stop its job."""
        record = self._find(name, id)
        self._jobs.cancel(record.job)
        with self._catalog.transaction(urgent=True) as session:
            self._drop(session, [find_run(session, name, record.id)])

    @contextmanager
    def _serving(self, name: str, request: RunRequest) -> Iterator[tuple[Served, Model]]:
        model = self._models.get(name, request.version)
        with self._served.open_any(name, model.version) as served:
            yield checked(served, request), model

    def _surplus(self, session: Session, made: RunRecord) -> list[RunRecord]:
        """The runs that failed, and those that were made longest ago beyond the number that is kept."""
        others = [record for record in session.scalars(runs_of(made.model)) if record.id != made.id]
        ready = sorted((record for record in others if record.is_ready), key=lambda each: each.created_at, reverse=True)
        ended = [r for r in others if not r.is_ready and session.get_one(JobRecord, r.job).status not in UNFINISHED]
        return [*ready[self._settings.kept_runs - 1 :], *ended]

    def _drop(self, session: Session, records: Sequence[RunRecord]) -> None:
        ids = [record.id for record in records]
        for record in records:
            session.delete(record)
        on_commit(session, lambda: list(map(self._files.remove, ids)))

    def _drop_of_dataset(self, session: Session, dataset: str) -> None:
        self._drop(session, session.scalars(select(RunRecord).where(RunRecord.dataset == dataset)).all())

    def _erase(self, name: str, _: Snapshot) -> None:
        """Rewrite each run that holds deleted rows. It reads the dataset anew: a run may be later than a training."""
        with self._erasing:
            with self._catalog.transaction() as session:
                records = session.scalars(runs_of(name).where(RunRecord.basis.is_not(None))).all()
            for record in records:
                with self._datasets.read(record.dataset) as snapshot:
                    self._clean(record, snapshot)

    def _clean(self, record: RunRecord, snapshot: Snapshot) -> None:
        basis, fault = Basis.model_validate(record.basis), None
        try:
            if not present(basis, self._files.read(record.id, is_name), snapshot)[1]:
                return
            self._files.write(record.id, present(basis, self._files.read(record.id), snapshot)[0])
        except Conflict as error:
            fault = error.detail
        with self._catalog.transaction(urgent=True) as session:
            stored = session.get(RunRecord, record.id)
            if stored and fault:
                log.warning("The scores of run %s could not be cleaned, and are erased.", record.id)
                note_outcomes(stored, left_as_judged(stored, fault), snapshot)
                stored.basis = None
        if fault or not stored:
            self._files.remove(record.id)

    def _find(self, name: str, id: str) -> RunRecord:
        with self._catalog.transaction() as session:
            return find_run(session, name, id)

    def _describe(self, record: RunRecord) -> Run:
        return self._jobs.describe(Run, record, id=record.id, model=record.model)


def _still_there(session: Session, job: LiveJob) -> RunRecord:
    if (record := session.get(RunRecord, job.arguments["id"])) is None:
        raise Cancelled
    return record


def _describe_as(record: RunRecord, served: Served, model: Model, request: RunRequest) -> None:
    """Fill in what is known of a run before it has scored."""
    at = served.time or record.created_at.isoformat(timespec="seconds")
    record.at, record.dataset = datetime.fromisoformat(at), served.snapshot.name
    record.description = {
        "request": request.model_dump(mode="json", exclude_defaults=True),
        "version": model.version,
        "at": at,
        "task": model.task,
        "dataset": record.dataset,
        "dataset_version": served.snapshot.version,
        "promised": model.metrics,
    }
