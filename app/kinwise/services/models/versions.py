"""The catalog's records of a model's name: which is ready, and whether another may be added."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from kinwise.errors import Conflict, NotFound, suggest
from kinwise.services.jobs.queue import UNFINISHED
from kinwise.storage.catalog import DatasetRecord, JobRecord, ModelRecord
from kinwise.tables.snapshots import NO_DATASET


def versions_of(session: Session, name: str) -> Sequence[ModelRecord]:
    """Oldest first, so the ready one leads."""
    return session.scalars(select(ModelRecord).where(ModelRecord.name == name).order_by(ModelRecord.version)).all()


def refuse_unknown(session: Session, name: str) -> Sequence[ModelRecord]:
    known = session.scalars(select(ModelRecord.name).distinct().order_by(ModelRecord.name))
    raise NotFound(f"There is no model {name!r}. {suggest(name, known)}", code="unknown_model", model=name)


def retrainable(session: Session, name: str) -> ModelRecord:
    """The version whose request is to be trained again."""
    versions = versions_of(session, name) or refuse_unknown(session, name)
    if session.get_one(JobRecord, job := versions[-1].job).status in UNFINISHED:
        raise Conflict(
            f"Model {name!r} is being trained already. Wait for its job {job}, or cancel that.",
            code="already_training",
            model=name,
            job=job,
        )
    return versions[0]


def next_version(session: Session, name: str, dataset: str, replace: bool) -> int:
    """A training that failed or was cancelled does not hold its name."""
    if dataset != NO_DATASET and session.get(DatasetRecord, dataset) is None:
        raise NotFound(f"Dataset {dataset!r} was just deleted.", code="unknown_dataset", dataset=dataset)
    version = 1
    for record in versions_of(session, name):
        if record.is_ready and replace:
            version = record.version + 1
        elif record.is_ready or session.get_one(JobRecord, record.job).status in UNFINISHED:
            advice = "add ?replace=true" if record.is_ready else f"wait for its job {record.job}, or cancel that"
            raise Conflict(
                f"There is already a model {name!r}. Choose another name, or {advice}.",
                code="model_exists",
                model=name,
            )
        else:
            session.delete(record)
    return version
