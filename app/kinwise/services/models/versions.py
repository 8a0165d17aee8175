"""The catalog's records of a model's name: which are kept, which is live, and whether another may be added."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from kinwise.errors import Conflict, NotFound, suggest
from kinwise.services.jobs.queue import UNFINISHED
from kinwise.storage.catalog import DatasetRecord, JobRecord, ModelNameRecord, ModelRecord
from kinwise.tables.snapshots import NO_DATASET


@dataclass(frozen=True)
class Kept:
    """The uid and dataset of each ready version of a model, by its number."""

    live: int
    versions: dict[int, tuple[str, str]]

    @classmethod
    def of(cls, live: int, records: Sequence[ModelRecord]) -> "Kept":
        return cls(live, {each.version: (each.uid, each.dataset) for each in records if each.is_ready})


def versions_of(session: Session, name: str) -> Sequence[ModelRecord]:
    """Oldest first. Only the last can be one that is not ready."""
    return session.scalars(select(ModelRecord).where(ModelRecord.name == name).order_by(ModelRecord.version)).all()


def record_of(session: Session, name: str, version: int | None = None) -> ModelRecord:
    """By default the live version or, until there is one, the first training."""
    if version is None and (named := session.get(ModelNameRecord, name)):
        version = named.live
    of_name = select(ModelRecord).where(ModelRecord.name == name)
    if found := session.scalars(of_name if version is None else of_name.where(ModelRecord.version == version)).first():
        return found
    kept = ", ".join(str(each.version) for each in versions_of(session, name) or refuse_unknown(session, name))
    raise NotFound(
        f"Model {name!r} has no version {version}. It has: {kept}.", code="unknown_version", model=name, version=version
    )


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
    return record_of(session, name)


def next_version(session: Session, name: str, dataset: str, replace: bool) -> int:
    """A number that no ready version of the model has had. A training that did not end well holds no name or number."""
    if dataset != NO_DATASET and session.get(DatasetRecord, dataset) is None:
        raise NotFound(f"Dataset {dataset!r} was just deleted.", code="unknown_dataset", dataset=dataset)
    for record in versions_of(session, name):
        if record.is_ready and replace:
            continue
        if record.is_ready or session.get_one(JobRecord, record.job).status in UNFINISHED:
            advice = "add ?replace=true" if record.is_ready else f"wait for its job {record.job}, or cancel that"
            raise Conflict(
                f"There is already a model {name!r}. Choose another name, or {advice}.",
                code="model_exists",
                model=name,
            )
        session.delete(record)
    return named.last + 1 if (named := session.get(ModelNameRecord, name)) else 1


def surplus(versions: Collection[int], live: int, most: int) -> set[int]:
    """The oldest, beyond the `most` that are kept. The live one and the newest always stay.

    >>> surplus([1, 2, 3, 4], live=1, most=3), surplus([1, 2, 3], live=1, most=1)
    ({2}, {2})
    """
    return set(sorted(set(versions) - {live, max(versions)})[: max(len(versions) - most, 0)])
