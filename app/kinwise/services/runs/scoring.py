"""Scoring every row for a run."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from kinwise.engine.arrays import Indices, indices
from kinwise.engine.sparse import sizes
from kinwise.errors import Conflict, InvalidInput
from kinwise.examples.choices.ledger import Members
from kinwise.examples.choices.study import USUAL_K
from kinwise.learn.recommend.ranker import Lists
from kinwise.services.jobs.live_job import Report
from kinwise.services.queries.drift import drift
from kinwise.services.queries.reason_columns import NAMES, name_of
from kinwise.services.queries.recommend.because import facts_of
from kinwise.services.queries.recommend.drift import recommender_drift
from kinwise.services.queries.recommend.lists import lists_of
from kinwise.services.queries.scores import scored
from kinwise.services.queries.serving.rosters import roster_of
from kinwise.services.queries.serving.served_model import ServedModel
from kinwise.services.queries.serving.served_recommender import ServedRecommender
from kinwise.services.runs.outcomes import column_outcomes
from kinwise.services.runs.sheet import Basis, Traced, key_columns, sealed
from kinwise.tables.times import parse_time, shifted
from kinwise_schemas.common import Notice
from kinwise_schemas.models import Model
from kinwise_schemas.recommendations import ListOptions
from kinwise_schemas.runs import RunDrift, RunRequest

Served = ServedModel | ServedRecommender
_MOST_MOVED = 5
_UNSEEN = "Some rows had values that training never saw. The model's `predictions` and `drift` name those of today."


@dataclass(frozen=True)
class Scored:
    basis: Basis
    lines: pa.Table
    rows: int
    in_training: bool
    warnings: list[Notice]


def checked(served: Served, request: RunRequest) -> Served:
    """The model at the request's time, if it can make that run."""
    if isinstance(served, ServedModel):
        if served.model.predictor is None:
            raise served.no_target("has no scores to keep")
        if unused := [name for name in ("k", "new_only") if getattr(request, name) is not None]:
            detail = f"`{unused[0]}` is for a recommender, and model {served.name!r} is not one. Leave it out."
            raise InvalidInput(detail, code="invalid_parameter", parameter=unused[0])
        served.source(served.model.plan.layout.table(served.model.plan.root.table))
    return served.at(request.at)


def score(served: Served, model: Model, request: RunRequest, report: Report) -> Scored:
    """`model` describes the version that is served."""
    report(0.05, "Scoring")
    # `train_keys` may name deleted rows, and a scored row counts even if it no longer passes `where`.
    question = {name: value for name, value in model.request.items() if name not in ("name", "train_keys", "where")}
    if isinstance(served, ServedModel):
        return _predictions(served, question, request, report)
    return _lists(served, question, model, request, report)


def drift_of(served: Served) -> RunDrift | None:
    """None for a model of a release that kept no histograms."""
    measure: Any = drift if isinstance(served, ServedModel) else recommender_drift
    try:
        found = measure(served, where=(), new=False, limit=2**31, cursor=None)
    except Conflict as error:
        if error.code != "no_reference":
            raise
        return None
    moved = found.items[: found.moved]
    return RunDrift(
        attributes=found.total,
        moved=found.moved,
        largest_psi=max((each.psi for each in moved), default=0),
        most_moved=[each.attribute for each in moved[:_MOST_MOVED]],
    )


def _predictions(served: ServedModel, question: dict[str, Any], request: RunRequest, report: Report) -> Scored:
    plan, outcome, roster = served.model.plan, served.model.outcome, roster_of(served)
    basis = Basis(
        question=question,
        traced={"row": Traced.of(served.root, plan.target)},
        cutoff=served.cutoff if plan.future else None,
        outcome=outcome,
    )
    parts, is_unseen = [], False
    for part in scored(served, roster, np.arange(len(roster)), explain=request.explain):
        estimates, is_unseen = part.scores.estimates, is_unseen or bool(part.scores.unseen.any())
        columns = key_columns("row", [each.take(part.positions) for each in roster.key_columns])
        columns["trained"] = part.scores.trained
        if outcome.classes:
            columns["decided"] = outcome.decision.of(estimates.values)
        if outcome.task != "clustering":
            columns |= {f"value{n}": values for n, values in enumerate(estimates.values.T)}
        if estimates.interval is not None:
            columns |= {"low": estimates.interval[:, 0], "high": estimates.interval[:, 1]}
        if part.reasons is not None:
            columns |= dict(zip(part.reasons.column_names, part.reasons.columns, strict=True))
        parts.append(pa.table(columns))
        report(0.05 + 0.75 * sum(map(len, parts)) / max(len(roster), 1), None)
    lines = pa.concat_tables(parts)
    trained = lines["trained"].to_numpy()
    if plan.target is not None:
        known = column_outcomes(basis, lines, served.snapshot).known
        lines = lines.append_column("awaited", pa.array(~known & ~trained))
    in_training = plan.future is not None and bool(trained.any())
    # A run's description outlasts its rows, so it quotes none of their values.
    warnings = [*served.time_warnings(), *[Notice(code="unseen_level", detail=_UNSEEN)] * is_unseen]
    return Scored(basis, sealed(basis, lines, served.snapshot), len(roster), in_training, warnings)


def _lists(
    served: ServedRecommender, question: dict[str, Any], model: Model, request: RunRequest, report: Report
) -> Scored:
    ledger, cutoff, within = served.ledger, served.cutoff, served.model.plan.within
    usual, warnings = model.params.get("k", USUAL_K), served.time_warnings()
    options = ListOptions(k=request.k or usual, new_only=request.new_only, explain=request.explain)
    if options.k < usual:
        detail = f"Its lists have {options.k} items, and `promised` is for lists of {usual}, so the two differ anyway."
        warnings.append(Notice(code="shorter_lists", detail=detail))
    basis = Basis(
        question=question,
        traced={"row": Traced.of(ledger.rows.table), "item": Traced.of(ledger.items.table)},
        cutoff=cutoff,
        k=min(options.k, usual),
        new_only=bool(request.new_only),
    )
    rows = np.flatnonzero(ledger.rows_at(cutoff))
    had = sizes(ledger.pairs(ledger.before(cutoff)))

    def keys(members: Members, positions: Indices | pa.Array) -> list[pa.ChunkedArray]:
        return members.key_columns.take(positions).columns

    def heads(owners: Indices) -> dict[str, Any]:
        return key_columns("row", keys(ledger.rows, owners)) | {"had": had[owners]}

    def entries(lists: Lists) -> pa.Table:
        owners = rows[lists.owners]
        columns = heads(owners) | key_columns("item", keys(ledger.items, lists.chosen))
        columns |= {"rank": lists.ranks + 1, "score": lists.scores.astype(np.float64), "seen": lists.seen}
        if request.explain:
            found, items = facts_of(served, owners, lists.chosen), ledger.items
            said = [". ".join(served.words.fact(fact, items) for fact in facts) for facts in found]
            related = [[items.keys[fact.items[0]] for fact in facts if fact.kind == "related_item"] for facts in found]
            names = [[name_of(items.table.name, _key_text(key)) for key in each] for each in related]
            columns |= {"reason1": pa.array(said, pa.string()), "named1": pa.array(names, NAMES)}
        report(0.05 + 0.75 * lists.owners.max(initial=0) / max(len(rows), 1), None)
        return pa.table(columns)

    none = Lists(indices([]), indices([]), indices([]), np.zeros(0), np.zeros(0, bool))
    parts = [entries(none), *map(entries, lists_of(served, rows, options)), pa.table(heads(rows))]
    lines = pa.concat_tables(parts, promote_options="default")
    trained = indices([parse_time(each.at, "A cut-off") for each in model.cutoffs or ()])
    in_training = bool(within and cutoff is not None and (shifted(trained, within) > cutoff).any())
    return Scored(basis, sealed(basis, lines, served.snapshot), len(rows), in_training, warnings)


def _key_text(key: object) -> str:
    return ", ".join(map(str, key)) if isinstance(key, tuple) else str(key)
