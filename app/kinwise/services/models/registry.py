"""The models that exist: stored, described, loaded and deleted."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC
from typing import IO
from uuid import uuid4

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from kinwise.errors import Conflict, NotFound
from kinwise.model.deleted_rows import Deleted, deleted_rows
from kinwise.model.format.files import ModelFiles
from kinwise.model.recommender import Recommender
from kinwise.model.stored import Stored
from kinwise.services.cache import Cache
from kinwise.services.datasets import Datasets
from kinwise.services.jobs.live_job import Cancelled, LiveJob
from kinwise.services.jobs.queue import UNFINISHED, Jobs
from kinwise.services.models.staleness import (
    LIVE_FIELDS,
    UNREADABLE,
    current_version,
    with_deleted,
    with_staleness,
    without_dataset,
)
from kinwise.services.models.versions import next_version, refuse_unknown, versions_of
from kinwise.services.paging import page_of
from kinwise.settings import Settings
from kinwise.storage.catalog import Catalog, JobRecord, ModelRecord, now, on_commit
from kinwise.tables.snapshots import NO_DATASET, Snapshot
from kinwise_schemas.common import Page
from kinwise_schemas.models import Model

# The most models that are kept in memory, so that a query need not read a file.
_LOADED_MODELS = 16
# The most bytes of their files. A model takes about as much memory as its file does.
_LOADED_BYTES = 1 << 30
# Describing a model with more examples does not count its deleted rows.
_MOST_COUNTED = 200_000


class Models:
    """A name has at most one ready version, which serves queries, and at most one other."""

    def __init__(self, settings: Settings, catalog: Catalog, datasets: Datasets, jobs: Jobs) -> None:
        self._max_cells, self._catalog, self._datasets, self._jobs = settings.max_forest_cells, catalog, datasets, jobs
        self._files = ModelFiles(settings.data_dir)
        self._loaded: Cache[str, Stored] = Cache(_LOADED_MODELS, lambda uid, _: self._files.size(uid), _LOADED_BYTES)
        # Each is told the uid of a version that is gone, so that it can free what it kept for it.
        self.on_discard: list[Callable[[str], None]] = []
        with catalog.transaction() as session:
            records = session.scalars(select(ModelRecord)).all()
        for record in records:
            if not record.is_ready:
                self.tidy(record.uid)
        # The uid and dataset of each ready model, so that a query need not ask the catalog.
        self._ready = {record.name: (record.uid, record.dataset) for record in records if record.is_ready}
        self._files.sweep({uid for uid, _ in self._ready.values()})

    def publish(self, job: LiveJob, record: ModelRecord, described: Model, model: Stored) -> None:
        """End a training: write its file, and make it the version that serves, in the job's own commit."""
        self._files.write(record.uid, model)
        with self._jobs.commit(job) as session:
            if (stored := session.get(ModelRecord, record.uid)) is None:
                raise Cancelled
            replaced = self._take_over(session, stored, described, model)
        for uid in replaced:
            self._discard(uid)

    def adopt(self, described: Model, model: Stored, *, replace: bool) -> Model:
        """Store a model that was trained elsewhere. Its job is the import, which has ended."""
        name, uid, job, time = described.name, uuid4().hex, uuid4().hex, now()
        try:
            self._files.write(uid, model)
            with self._catalog.transaction() as session:
                version = next_version(session, name, described.dataset, replace)
                here = {"version": version, "job": job, "created_at": time.replace(tzinfo=UTC)}
                described = described.model_copy(update=here)
                record = ModelRecord(uid=uid, name=name, version=version, dataset=described.dataset, job=job)
                replaced = self._take_over(session, record, described, model)
                ended = {"status": "ready", "progress": 1.0, "started_at": time, "finished_at": time}
                session.add(JobRecord(id=job, kind="import", resource=f"/v1/models/{name}", created_at=time, **ended))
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
                return self.describe(record), self._files.open(uid, name)
        return self.open_file(name)

    def _take_over(self, session: Session, record: ModelRecord, described: Model, model: Stored) -> list[str]:
        """From the commit on, this version serves under its name. Returns the uids of those that it replaces."""
        replaced = [other.uid for other in versions_of(session, record.name) if other.uid != record.uid]
        session.execute(delete(ModelRecord).where(ModelRecord.uid.in_(replaced)))
        record.description = described.model_dump(mode="json", exclude=LIVE_FIELDS)
        self._loaded.put(record.uid, model)
        on_commit(session, lambda: self._ready.update({record.name: (record.uid, record.dataset)}))
        return replaced

    def tidy(self, uid: str) -> None:
        """After a training that did not end well, keep no file; and no record, if it was to replace a ready model."""
        with self._catalog.transaction(urgent=True) as session:
            record = session.get(ModelRecord, uid)
            if record is not None and record.is_ready:
                return
            if record is not None and any(other.is_ready for other in versions_of(session, record.name)):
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
        return with_staleness(self.describe(versions[0]), current_version(self._datasets, versions[0].dataset))

    def inspect(self, name: str) -> Model:
        """As `get`, with the deleted rows counted, which opens the model's file."""
        model = self.get(name)
        if (model.stale or model.imported) and model.examples <= _MOST_COUNTED:
            with suppress(*UNREADABLE):
                deleted = self.deleted(name)
                return with_deleted(model, len(deleted.keys), len(deleted.prototypes))
        return model

    def deleted(self, name: str) -> Deleted:
        dataset = self.load(name)[1]
        if dataset == NO_DATASET:
            raise without_dataset(name)
        with self._datasets.read(dataset) as snapshot:
            return self.deleted_in(name, snapshot)

    def deleted_in(self, name: str, snapshot: Snapshot) -> Deleted:
        """The training rows that a model still holds, and the snapshot does not. A recommender holds none."""
        if isinstance(model := self.load(name)[2], Recommender):
            return Deleted([], set())
        return deleted_rows(name, model, snapshot, self._max_cells)

    def follow(self, queued: Model) -> Model:
        """What has become of the version that was queued."""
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
        items = [with_staleness(self.describe(record), versions[record.dataset]) for record in records]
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

    def load(self, name: str) -> tuple[str, str, Stored]:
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

    def describe(self, record: ModelRecord) -> Model:
        return self._jobs.describe(Model, record, name=record.name, version=record.version, dataset=record.dataset)
