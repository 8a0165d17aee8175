"""The catalog's records of runs."""

from collections.abc import Sequence

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from kinwise.errors import NotFound
from kinwise.services.models.versions import refuse_unknown, versions_of
from kinwise.storage.catalog import RunRecord
from kinwise_schemas.runs import LATEST, Outcomes, Run, RunFacts, TrackedRun

# The outcomes from which a run that still awaits some says enough to be alerted on.
TELLING = 100
LATEST_FIRST = (RunRecord.at.desc(), RunRecord.created_at.desc(), RunRecord.id)


def runs_of(model: str, *, ready: bool = False) -> Select[RunRecord]:
    query = select(RunRecord).where(RunRecord.model == model).order_by(*LATEST_FIRST)
    return query.where(RunRecord.standing.is_not(None)) if ready else query


def page_of_runs(
    session: Session, model: str, offset: int, limit: int, *, ready: bool = False
) -> tuple[Sequence[RunRecord], int]:
    """Some of a model's runs, and the number of all."""
    _ = versions_of(session, model) or refuse_unknown(session, model)
    query = runs_of(model, ready=ready)
    total = session.scalars(select(func.count()).select_from(query.subquery())).one()
    return session.scalars(query.offset(offset).limit(limit)).all(), total


def find_run(session: Session, model: str, id: str) -> RunRecord:
    query = runs_of(model, ready=True) if id == LATEST else runs_of(model).where(RunRecord.id == id)
    if (record := session.scalars(query.limit(1)).first()) is None:
        _ = versions_of(session, model) or refuse_unknown(session, model)
        route = f"/v1/models/{model}/runs"
        fault = f"no run yet. POST {route} makes one." if id == LATEST else f"no run {id!r}. GET {route} lists them."
        raise NotFound(f"Model {model!r} has {fault}", code="unknown_run", model=model, run=id)
    return record


def standing_of(run: Run, outcomes: Outcomes) -> int:
    """How much a run says of its model: from 0, for nothing, to `TELLING`."""
    if run.in_training or outcomes.realised is None:
        return 0
    return TELLING if outcomes.status == "complete" else min(outcomes.outcomes, TELLING)


def latest_runs(session: Session, model: str | None = None, *, judged: bool) -> dict[str, TrackedRun]:
    """Each model's latest ready run, or the latest of its `judged` ones that say most. It reads only those."""
    order = (RunRecord.standing.desc(), *LATEST_FIRST) if judged else LATEST_FIRST
    place = func.row_number().over(partition_by=RunRecord.model, order_by=order)
    ranked = select(RunRecord.id, place.label("place")).where(RunRecord.standing >= int(judged))
    found = (ranked if model is None else ranked.where(RunRecord.model == model)).subquery()
    firsts = select(RunRecord).where(RunRecord.id.in_(select(found.c.id).where(found.c.place == 1)))
    return {record.model: tracked(record) for record in session.scalars(firsts.order_by(RunRecord.model))}


def tracked(record: RunRecord) -> TrackedRun:
    """A ready run, as it was last judged."""
    assert record.outcomes is not None
    facts = {name: record.description[name] for name in (*RunFacts.model_fields, "created_at")}
    return TrackedRun(**facts | record.outcomes | {"warnings": facts["warnings"] + record.outcomes["warnings"]})
