"""The models that exist: stored, described, loaded and deleted."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC
from typing import IO, Any
from uuid import uuid4

from sqlalchemy import select
from sqlalchemy.orm import Session

from kinwise.errors import Conflict, NotFound
from kinwise.model.deleted_rows import Deleted, deleted_rows
from kinwise.model.format.files import ModelFiles
from kinwise.model.recommender import Recommender
from kinwise.model.stored import Stored
from kinwise.model.wording.question import word_question
from kinwise.services.cache import Cache
from kinwise.services.datasets import Datasets
from kinwise.services.jobs.live_job import LiveJob
from kinwise.services.jobs.queue import UNFINISHED, Jobs
from kinwise.services.models.pin import current_pin
from kinwise.services.models.staleness import (
    LIVE_FIELDS,
    UNREADABLE,
    current_version,
    with_deleted,
    with_staleness,
    without_dataset,
)
from kinwise.services.models.versions import Kept, next_version, record_of, refuse_unknown, surplus, versions_of
from kinwise.services.paging import page_of
from kinwise.settings import Settings
from kinwise.storage.catalog import Catalog, JobRecord, ModelNameRecord, ModelRecord, now, on_commit
from kinwise.tables.snapshots import NO_DATASET, Snapshot
from kinwise_schemas.common import Page
from kinwise_schemas.models import Model
from kinwise_schemas.versions import Decision, Version, VersionPage

# The most models that are kept in memory, so that a query need not read a file.
_LOADED_MODELS = 16
# The most bytes of their files. A model takes about as much memory as its file does.
_LOADED_BYTES = 1 << 30
# Describing a model with more examples does not count its deleted rows.
_MOST_COUNTED = 200_000


class Models:
    """A name has its ready versions, of which one is live, and at most one other, which is being trained.

    Where a method takes a `version`, the default is that of the request's `Pin`, and else the live one.
    """

    def __init__(self, settings: Settings, catalog: Catalog, datasets: Datasets, jobs: Jobs) -> None:
        self._max_cells, self._catalog, self._datasets, self._jobs = settings.max_forest_cells, catalog, datasets, jobs
        self.most_kept = settings.kept_versions
        self._files = ModelFiles(settings.data_dir)
        self._loaded: Cache[str, Stored] = Cache(_LOADED_MODELS, lambda uid, _: self._files.size(uid), _LOADED_BYTES)
        # Each is told the uid of a version that is gone, so that it can free what it kept for it.
        self.on_discard: list[Callable[[str], None]] = []
        # Each is told the name of a model that is deleted, within the transaction that deletes it.
        self.on_delete: list[Callable[[Session, str], None]] = []
        # Each is told the name of a dataset that is deleted, likewise.
        self.on_delete_dataset: list[Callable[[Session, str], None]] = []
        # Each is told a model's name and its dataset as it is now, and erases the rows that it keeps and that lacks.
        # It is called by the job that retrains or replaces the model, before its commit and outside any transaction.
        self.on_erase: list[Callable[[str, Snapshot], None]] = []
        with catalog.transaction() as session:
            records = session.scalars(select(ModelRecord)).all()
            names = session.scalars(select(ModelNameRecord)).all()
        # So that a query need not ask the catalog.
        self._kept = {one.name: Kept.of(one.live, [r for r in records if r.name == one.name]) for one in names}
        for record in records:
            if not record.is_ready:
                self.tidy(record.uid)
        self._files.sweep({record.uid for record in records if record.is_ready})

    def write(self, uid: str, model: Stored) -> None:
        """Write the file of a version that is yet to be made ready. If it never is, `tidy` removes that."""
        self._files.write(uid, model)
        self._loaded.put(uid, model)

    @contextmanager
    def changing(self, name: str, job: LiveJob | None = None, *, urgent: bool = False) -> Iterator[Session]:
        """The one transaction in which a model's versions change; with a `job`, its commit. Files go after it."""
        with self._jobs.commit(job) if job else self._catalog.transaction(urgent=urgent) as session:
            before = {record.uid for record in versions_of(session, name)}
            yield session
            gone = before - {record.uid for record in self._remember(session, name)}
        for uid in gone:
            self._discard(uid)

    def _remember(self, session: Session, name: str) -> Sequence[ModelRecord]:
        """From the commit on, queries see the model as its records now are. Returns those."""
        records, named = versions_of(session, name), session.get(ModelNameRecord, name)
        if named is None:
            on_commit(session, lambda: self._kept.pop(name, None))
        else:
            kept = Kept.of(named.live, records)
            on_commit(session, lambda: self._kept.update({name: kept}))
        return records

    def keep(self, session: Session, record: ModelRecord, described: Model, digest: str | None, *, live: bool) -> None:
        """Within `changing`: make a new version ready, and drop the oldest beyond the number that is kept."""
        record.description = stored_description(described) | {"digest": digest}
        session.add(record)
        if (named := session.get(ModelNameRecord, record.name)) is None:
            session.add(named := ModelNameRecord(name=record.name, live=record.version, last=record.version))
        named.live, named.last = record.version if live else named.live, record.version
        records = {each.version: each for each in versions_of(session, record.name)}
        for version in surplus(records, named.live, self.most_kept):
            session.delete(records[version])

    def adopt(self, described: Model, model: Stored, *, replace: bool) -> Model:
        """Store a model that was trained elsewhere, as the live version. Its job is the import, which has ended."""
        name, uid, job, time = described.name, uuid4().hex, uuid4().hex, now()
        try:
            self.write(uid, model)
            with self.changing(name) as session:
                version = next_version(session, name, described.dataset, replace)
                here = {"version": version, "job": job, "created_at": time.replace(tzinfo=UTC), "decision": None}
                record = ModelRecord(uid=uid, name=name, version=version, dataset=described.dataset, job=job)
                self.keep(session, record, described.model_copy(update=here), None, live=True)
                ended = {"status": "ready", "progress": 1.0, "started_at": time, "finished_at": time}
                session.add(JobRecord(id=job, kind="import", resource=f"/v1/models/{name}", created_at=time, **ended))
        except BaseException:
            self.tidy(uid)
            raise
        return self._as_now([record])[0]

    def promote(self, name: str, version: int) -> Model:
        """Make a kept version the live one, unless it could not answer."""
        _, dataset, model = self.load(name, version)
        if dataset != NO_DATASET:
            with self._datasets.read(dataset) as snapshot:
                if misfit := model.plan.misfit(snapshot.layout):
                    raise Conflict(
                        f"Dataset {dataset!r} no longer fits version {version} of model {name!r}: {misfit}. "
                        "Restore that, or promote another version.",
                        code="schema_changed",
                        model=name,
                        dataset=dataset,
                    )
        with self.changing(name, urgent=True) as session:
            record = self._ready_record(session, name, version)
            session.get_one(ModelNameRecord, name).live = record.version
        return self.inspect(name, version)

    def delete_version(self, name: str, version: int) -> None:
        with self.changing(name, urgent=True) as session:
            record = self._ready_record(session, name, version)
            if session.get_one(ModelNameRecord, name).live == version:
                detail = f"Version {version} of model {name!r} is live. Promote another first, or delete the model."
                raise Conflict(detail, code="version_is_live", model=name, version=version)
            session.delete(record)

    def _ready_record(self, session: Session, name: str, version: int) -> ModelRecord:
        if not (record := record_of(session, name, version)).is_ready:
            raise _not_ready(name, session.get_one(JobRecord, record.job).status, record.job)
        return record

    def open_file(self, name: str) -> tuple[Model, IO[bytes]]:
        """A ready model's stored description, and its file, which stays readable if the model is then deleted."""
        uid = self.load(name)[0]
        with self._catalog.transaction() as session:
            if record := session.get(ModelRecord, uid):
                return self.describe(record), self._files.open(uid, name)
        return self.open_file(name)

    def tidy(self, uid: str) -> None:
        """After a training that made no version, keep no file; and no record, if the model has a ready version."""
        with self._catalog.transaction(urgent=True) as session:
            record = session.get(ModelRecord, uid)
            if record is not None and record.is_ready:
                return
            if record is not None and session.get(ModelNameRecord, record.name) is not None:
                session.delete(record)
        self._discard(uid)

    def _discard(self, uid: str) -> None:
        self._loaded.drop(uid)
        for forget in self.on_discard:
            forget(uid)
        self._files.remove(uid)

    def get(self, name: str, version: int | None = None) -> Model:
        with self._catalog.transaction() as session:
            record = record_of(session, name, self._chosen(name, self._kept.get(name), version))
        return self._as_now([record])[0]

    def inspect(self, name: str, version: int | None = None) -> Model:
        """As `get`, with the deleted rows counted, which opens the model's file."""
        model = self.get(name, version)
        if (model.stale or model.imported) and model.examples <= _MOST_COUNTED:
            with suppress(*UNREADABLE):
                deleted = self.deleted(name, model.version)
                return with_deleted(model, len(deleted.keys), len(deleted.prototypes))
        return model

    def deleted(self, name: str, version: int | None = None) -> Deleted:
        dataset = self.load(name, version)[1]
        if dataset == NO_DATASET:
            raise without_dataset(name)
        with self._datasets.read(dataset) as snapshot:
            return self.deleted_in(name, snapshot, version)

    def deleted_in(self, name: str, snapshot: Snapshot, version: int | None = None) -> Deleted:
        """The training rows that a model still holds, and the snapshot does not. A recommender holds none."""
        if isinstance(model := self.load(name, version)[2], Recommender):
            return Deleted([], set())
        return deleted_rows(name, model, snapshot, self._max_cells)

    def follow(self, queued: Model) -> Model:
        """What has become of the version that was queued. If none was made, the live one, with the job's decision."""
        job = self._jobs.get(queued.job)
        with suppress(NotFound):
            if job.result:
                decision = Decision.model_validate(job.result)
                return self.get(queued.name, decision.version).model_copy(update={"decision": decision, "job": job.id})
            if (current := self.get(queued.name, queued.version)).job == queued.job:
                return current
        return queued.model_copy(update={"status": job.status, "error": job.error})

    def page(self, *, limit: int = 100, cursor: str | None = None, dataset: str | None = None) -> Page[Model]:
        with self._catalog.transaction() as session:
            query = select(ModelRecord.name).distinct().order_by(ModelRecord.name)
            found = session.scalars(query if dataset is None else query.where(ModelRecord.dataset == dataset)).all()
            found = [name for name in found if dataset is None or self._is_on(name, dataset)]
            names = page_of(found, limit, cursor)
            records = [record_of(session, name) for name in names.items]
        return Page(items=self._as_now(records), total=names.total, next=names.next)

    def _is_on(self, name: str, dataset: str) -> bool:
        """Of a model that has a version on the dataset: whether that is the live one, or the first training."""
        return (kept := self._kept.get(name)) is None or kept.versions[kept.live][1] == dataset

    def versions(self, name: str) -> list[Model]:
        """The ready versions, the newest first."""
        with self._catalog.transaction() as session:
            records = versions_of(session, name) or refuse_unknown(session, name)
        return self._as_now([record for record in reversed(records) if record.is_ready])

    def page_versions(self, name: str, *, limit: int = 100, cursor: str | None = None) -> VersionPage:
        versions = self.versions(name)
        page = page_of(versions, limit, cursor)
        items = [Version(**each.model_dump(exclude={"request": {"train_keys"}})) for each in page.items]
        live = next((each.version for each in versions if each.live), None)
        return VersionPage(items=items, total=page.total, next=page.next, live=live)

    def _as_now(self, records: Sequence[ModelRecord]) -> list[Model]:
        versions = {name: current_version(self._datasets, name) for name in {record.dataset for record in records}}
        return [with_staleness(self.describe(record), versions[record.dataset]) for record in records]

    def delete(self, name: str) -> None:
        """Delete a model with all its versions, and stop its training."""
        with self._catalog.transaction() as session:
            training = (versions_of(session, name) or refuse_unknown(session, name))[-1].job
        self._jobs.cancel(training)
        with self._catalog.transaction(urgent=True) as session:
            records = self._delete_whole(session, name)
        self.forget(records)

    def delete_of_dataset(self, session: Session, dataset: str, cascade: bool) -> Sequence[ModelRecord]:
        """Delete the records that go with a dataset, to `forget` after the commit.

        A version that is only kept goes with it. A model that is live or being trained on it needs `cascade`.
        """
        records = session.scalars(select(ModelRecord).where(ModelRecord.dataset == dataset)).all()
        whole = {record.name for record in records if self._is_on(record.name, dataset)}
        if not cascade and (used := sorted(whole | {record.name for record in records if not record.is_ready})):
            raise Conflict(
                f"Dataset {dataset!r} has models: {', '.join(map(repr, used))}. "
                "Delete them first, or add ?cascade=true to delete them with it.",
                code="dataset_in_use",
                dataset=dataset,
                models=used,
            )
        for tell in self.on_delete_dataset:
            tell(session, dataset)
        gone = [record for record in records if record.name not in whole]
        for record in gone:
            session.delete(record)
            self._remember(session, record.name)
        return [*gone, *(record for name in whole for record in self._delete_whole(session, name))]

    def _delete_whole(self, session: Session, name: str) -> Sequence[ModelRecord]:
        records = versions_of(session, name)
        for record in filter(None, [*records, session.get(ModelNameRecord, name)]):
            session.delete(record)
        for tell in self.on_delete:
            tell(session, name)
        on_commit(session, lambda: self._kept.pop(name, None))
        return records

    def forget(self, records: Sequence[ModelRecord]) -> None:
        """Stop and free the versions whose records were deleted."""
        for record in records:
            self._jobs.cancel(record.job)
            self._discard(record.uid)

    def ready(self, name: str, version: int | None = None) -> tuple[str, str] | None:
        """The uid and dataset of a ready version. It never waits."""
        kept = self._kept.get(name)
        return kept.versions.get(self._chosen(name, kept, version) or kept.live) if kept else None

    def holds(self, name: str, uid: str) -> bool:
        return (kept := self._kept.get(name)) is not None and any(uid == own for own, _ in kept.versions.values())

    def _chosen(self, name: str, kept: Kept | None, version: int | None) -> int | None:
        """The version that is meant, or None for the live one. A request stays with the first that it was given."""
        if version is not None or (pin := current_pin()).model != name:
            return version
        if pin.asked or kept is None:
            pin.answered = pin.asked
        elif pin.answered not in kept.versions:
            pin.answered = kept.live
        return pin.answered

    def load(self, name: str, version: int | None = None) -> tuple[str, str, Stored]:
        """The uid, dataset and contents of a ready version."""
        if (ready := self.ready(name, version)) is None:
            model = self.get(name, version)
            if model.status == "ready":
                return self.load(name, version)
            raise _not_ready(name, model.status, model.job)
        uid, dataset = ready
        try:
            return uid, dataset, self._loaded.get(uid, lambda: self._files.read(uid, name))
        except Conflict:
            if self.holds(name, uid):
                raise
            # It was replaced or deleted while its file was being opened.
            return self.load(name, version)

    def describe(self, record: ModelRecord) -> Model:
        model = self._jobs.describe(Model, record, name=record.name, version=record.version, dataset=record.dataset)
        model.wording = word_question(model.request, model.classes, model.baseline, model.inputs)
        if record.is_ready and (kept := self._kept.get(record.name)):
            model.live, model.newest_version = kept.live == record.version, max(kept.versions)
        return model


def stored_description(described: Model) -> dict[str, Any]:
    return described.model_dump(mode="json", exclude=LIVE_FIELDS)


def _not_ready(name: str, status: str, job: str) -> Conflict:
    advice = "Wait for its job." if status in UNFINISHED else "Train it again."
    detail = f"Model {name!r} is not ready: its status is {status!r}. {advice}"
    return Conflict(detail, code="model_not_ready", model=name, job=job)
