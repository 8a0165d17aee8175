"""The life of a model: asked for, trained as a job, described, replaced and deleted."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC
from typing import IO, Any
from uuid import uuid4

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from kinwise.engine.threads import watched_by
from kinwise.errors import Conflict, NotFound
from kinwise.examples.study import examine, prepare
from kinwise.model.deleted_rows import Deleted, deleted_rows
from kinwise.model.model_files import ModelFiles
from kinwise.model.trained import STORED_TYPES, Trained
from kinwise.services.cache import Cache
from kinwise.services.datasets import Datasets
from kinwise.services.jobs.queue import UNFINISHED, Cancelled, Jobs, Report
from kinwise.services.models.preview import plan_model
from kinwise.services.models.retraining import renewed, with_all_rows
from kinwise.services.models.staleness import (
    LIVE_FIELDS,
    UNREADABLE,
    current_version,
    with_deleted,
    with_staleness,
    without_dataset,
)
from kinwise.services.models.training import train
from kinwise.services.models.versions import is_ready, next_version, refuse_unknown, retrainable, versions_of
from kinwise.services.paging import page_of
from kinwise.settings import Settings
from kinwise.storage.catalog import Catalog, JobRecord, ModelRecord, now, on_commit
from kinwise.tables.keys import Key
from kinwise.tables.snapshots import NO_DATASET, Snapshot
from kinwise_schemas.common import Notice, Page
from kinwise_schemas.models import Model, ModelPlan, ModelRequest, Question

_LOADED_MODELS, _LOADED_BYTES = 16, 1 << 30
# Describing a model with more examples does not count its deleted rows.
_MOST_COUNTED = 200_000

# The request to train on one version of the data, and warnings about it.
Asking = Callable[[Snapshot], tuple[ModelRequest, list[Notice]]]


class Models:
    """A name has at most one ready version, which serves queries, and at most one other."""

    def __init__(self, settings: Settings, catalog: Catalog, datasets: Datasets, jobs: Jobs) -> None:
        self._max_cells, self._catalog, self._datasets, self._jobs = settings.max_forest_cells, catalog, datasets, jobs
        self._files = ModelFiles(settings.data_dir, STORED_TYPES)
        self._loaded: Cache[str, Trained] = Cache(_LOADED_MODELS, lambda uid, _: self._files.size(uid), _LOADED_BYTES)
        # Each is told the uid of a version that is gone, so that it can free what it kept for it.
        self.on_discard: list[Callable[[str], None]] = []
        with catalog.transaction() as session:
            records = session.scalars(select(ModelRecord)).all()
        for record in records:
            if not is_ready(record):
                self._tidy(record.uid)
        # The uid and dataset of each ready model, so that a query need not ask the catalog.
        self._ready = {record.name: (record.uid, record.dataset) for record in records if is_ready(record)}
        self._files.sweep({uid for uid, _ in self._ready.values()})

    def plan(self, question: Question) -> ModelPlan:
        with self._datasets.read(question.dataset) as snapshot:
            return plan_model(examine(snapshot, question, self._max_cells), snapshot.version)

    def create(self, request: ModelRequest, *, replace: bool = False) -> Model:
        def version(session: Session) -> int:
            return next_version(session, request.name, request.dataset, replace)

        return self._queue(request.dataset, lambda _: (request, []), version)

    def adopt(self, described: Model, model: Trained, *, replace: bool) -> Model:
        """Store a model that was trained elsewhere. Its job is the import, which has ended."""
        name, uid, job, time = described.name, uuid4().hex, uuid4().hex, now()
        try:
            self._files.write(uid, model)
            with self._catalog.transaction() as session:
                version = next_version(session, name, described.dataset, replace)
                replaced = self._take_over(session, name, uid, described.dataset, model)
                here = {"version": version, "job": job, "created_at": time.replace(tzinfo=UTC)}
                described = described.model_copy(update=here)
                ended = {"status": "ready", "progress": 1.0, "started_at": time, "finished_at": time}
                session.add(JobRecord(id=job, kind="import", resource=f"/v1/models/{name}", created_at=time, **ended))
                record = ModelRecord(uid=uid, name=name, version=version, dataset=described.dataset, job=job)
                record.description = described.model_dump(mode="json", exclude=LIVE_FIELDS)
                session.add(record)
        except BaseException:
            self._discard(uid)
            raise
        for other in replaced:
            self._discard(other)
        return with_staleness(described, current_version(self._datasets, described.dataset))

    def open_file(self, name: str) -> tuple[Model, IO[bytes]]:
        """A ready model's stored description, and its file, which stays readable if the model is then deleted."""
        uid = self.load(name)[0]
        with self._catalog.transaction() as session:
            if record := session.get(ModelRecord, uid):
                return self._describe(record), self._files.open(uid, name)
        return self.open_file(name)

    def retrain(self, name: str) -> Model:
        """Queue the model's own request again, even if its first training failed."""
        with self._catalog.transaction() as session:
            old = retrainable(session, name)
        if old.dataset == NO_DATASET:
            raise without_dataset(name)
        request = ModelRequest.model_validate(old.description["request"])
        reads_all_rows = False
        with suppress(Conflict):
            reads_all_rows = request.as_of is None and self.load(name)[2].plan.predates_time_checks

        def ask(snapshot: Snapshot) -> tuple[ModelRequest, list[Notice]]:
            deleted: list[Key] = []
            if request.train_keys and not snapshot.layout.table(request.root).primary_key:
                with suppress(Conflict):
                    deleted = deleted_rows(name, self.load(name)[2], snapshot, self._max_cells).keys
            asked, warnings = renewed(request, snapshot, deleted)
            asked, more = with_all_rows(asked, snapshot, self._max_cells) if reads_all_rows else (asked, [])
            return asked, warnings + more

        def version(session: Session) -> int:
            if retrainable(session, name).uid != old.uid:
                raise Conflict(f"Model {name!r} was just trained anew.", code="already_training", model=name)
            return next_version(session, name, request.dataset, replace=True)

        return self._queue(request.dataset, ask, version, old.description["positive"])

    def _queue(
        self, dataset: str, ask: Asking, version: Callable[[Session], int], positive: str | None = None
    ) -> Model:
        """Check what can be checked at once, and queue the training. `positive` is the earlier version's."""
        with self._datasets.read(dataset) as snapshot:
            request, warnings = ask(snapshot)
            facts = prepare(snapshot, request, self._max_cells, positive=positive).facts(snapshot.version)
        record = ModelRecord(uid=uuid4().hex, name=request.name, dataset=request.dataset, created_at=now())
        record.description = facts | _asked(request, warnings)

        def enter(session: Session, job: str) -> None:
            record.job, record.version = job, version(session)
            session.add(record)

        self._jobs.submit(
            "training",
            f"/v1/models/{request.name}",
            lambda report: self._train(record, ask, positive, report),
            record=enter,
            finished=lambda: self._tidy(record.uid),
        )
        return self._describe(record)

    def _train(self, record: ModelRecord, ask: Asking, positive: str | None, report: Report) -> None:
        with watched_by(lambda: report(None, None)), self._datasets.read(record.dataset) as snapshot:
            request, warnings = ask(snapshot)
            study = prepare(snapshot, request, self._max_cells, positive=positive)
            result = train(snapshot, study, report)
        report(0.97, "Saving the model")
        self._files.write(record.uid, result.model)
        facts = study.facts(snapshot.version) | result.facts | {"status": "ready"}
        facts |= _asked(request, [*warnings, *facts["warnings"]])
        described = Model.model_validate(dict(self._describe(record)) | facts)
        report(None, "Ready")
        with self._jobs.commit(record.job) as session:
            if session.get(ModelRecord, record.uid) is None:
                raise Cancelled
            replaced = self._take_over(session, record.name, record.uid, record.dataset, result.model)
            stored = session.get_one(ModelRecord, record.uid)
            stored.description = described.model_dump(mode="json", exclude=LIVE_FIELDS)
        for uid in replaced:
            self._discard(uid)

    def _take_over(self, session: Session, name: str, uid: str, dataset: str, model: Trained) -> list[str]:
        """From the commit on, this version serves under the name. Returns the uids of those that it replaces."""
        replaced = [other.uid for other in versions_of(session, name) if other.uid != uid]
        session.execute(delete(ModelRecord).where(ModelRecord.uid.in_(replaced)))
        self._loaded.put(uid, model)
        on_commit(session, lambda: self._ready.update({name: (uid, dataset)}))
        return replaced

    def _tidy(self, uid: str) -> None:
        """After a training that did not end well, keep no file; and no record, if it was to replace a ready model."""
        with self._catalog.transaction(urgent=True) as session:
            record = session.get(ModelRecord, uid)
            if record is not None and is_ready(record):
                return
            if record is not None and any(map(is_ready, versions_of(session, record.name))):
                session.delete(record)
        self._discard(uid)

    def _discard(self, uid: str) -> None:
        self._loaded.drop(uid)
        for forget in self.on_discard:
            forget(uid)
        self._files.remove(uid)

    def get(self, name: str) -> Model:
        """The ready version, even while its replacement trains."""
        with self._catalog.transaction() as session:
            versions = versions_of(session, name) or refuse_unknown(session, name)
        return with_staleness(self._describe(versions[0]), current_version(self._datasets, versions[0].dataset))

    def inspect(self, name: str) -> Model:
        """As `get`, with the deleted rows counted, which opens the model's file."""
        model = self.get(name)
        if (model.stale or model.imported) and model.examples <= _MOST_COUNTED:
            with suppress(*UNREADABLE):
                deleted = self.deleted(name)
                return with_deleted(model, len(deleted.keys), len(deleted.prototypes))
        return model

    def deleted(self, name: str) -> Deleted:
        _, dataset, model = self.load(name)
        if dataset == NO_DATASET:
            raise without_dataset(name)
        with self._datasets.read(dataset) as snapshot:
            return deleted_rows(name, model, snapshot, self._max_cells)

    def follow(self, queued: Model) -> Model:
        """What has become of the version that `create` returned."""
        with suppress(NotFound):
            if (current := self.get(queued.name)).job == queued.job:
                return current
        job = self._jobs.get(queued.job)
        return queued.model_copy(update={"status": job.status, "error": job.error})

    def page(self, *, limit: int = 100, cursor: str | None = None, dataset: str | None = None) -> Page[Model]:
        with self._catalog.transaction() as session:
            query = select(ModelRecord.name).distinct().order_by(ModelRecord.name)
            found = session.scalars(query if dataset is None else query.where(ModelRecord.dataset == dataset)).all()
            names = page_of(found, limit, cursor)
            records = [versions_of(session, name)[0] for name in names.items]
        versions = {name: current_version(self._datasets, name) for name in {record.dataset for record in records}}
        items = [with_staleness(self._describe(record), versions[record.dataset]) for record in records]
        return Page(items=items, total=names.total, next=names.next)

    def delete(self, name: str) -> None:
        """Delete a model, and stop its training."""
        with self._catalog.transaction() as session:
            training = [record.job for record in versions_of(session, name) or refuse_unknown(session, name)]
        for job in training:
            self._jobs.cancel(job)
        with self._catalog.transaction(urgent=True) as session:
            uids = [record.uid for record in versions_of(session, name) if record.job in training]
            session.execute(delete(ModelRecord).where(ModelRecord.uid.in_(uids)))
            on_commit(session, lambda: self._withdraw(name, uids))
        for uid in uids:
            self._discard(uid)

    def forget(self, records: Sequence[ModelRecord]) -> None:
        """Stop and free the versions whose records were deleted."""
        with self._catalog.transaction():
            for record in records:
                self._withdraw(record.name, [record.uid])
        for record in records:
            self._jobs.cancel(record.job)
            self._discard(record.uid)

    def _withdraw(self, name: str, uids: Sequence[str]) -> None:
        if name in self._ready and self._ready[name][0] in uids:
            del self._ready[name]

    def ready(self, name: str) -> tuple[str, str] | None:
        """The uid and dataset of a ready model. It never waits."""
        return self._ready.get(name)

    def load(self, name: str) -> tuple[str, str, Trained]:
        """The uid, dataset and contents of a ready model."""
        if (ready := self._ready.get(name)) is None:
            model = self.get(name)
            if model.status == "ready":
                return self.load(name)
            advice = "Wait for its job." if model.status in UNFINISHED else "Train it again."
            raise Conflict(
                f"Model {name!r} is not ready: its status is {model.status!r}. {advice}",
                code="model_not_ready",
                model=name,
                job=model.job,
            )
        uid, dataset = ready
        try:
            return uid, dataset, self._loaded.get(uid, lambda: self._files.read(uid, name))
        except Conflict:
            if self._ready.get(name) == ready:
                raise
            # It was replaced or deleted while its file was being opened.
            return self.load(name)

    def _describe(self, record: ModelRecord) -> Model:
        if is_ready(record):
            return Model.model_validate(record.description)
        identity = {"name": record.name, "version": record.version, "dataset": record.dataset, "job": record.job}
        created_at = record.created_at.replace(tzinfo=UTC)
        return Model(**record.description, **identity, **self._jobs.unfinished_state(record.job), created_at=created_at)


def _asked(request: ModelRequest, warnings: list[Notice]) -> dict[str, Any]:
    return {
        "request": request.model_dump(mode="json", exclude_unset=True),
        "warnings": [warning.model_dump() for warning in warnings],
    }
