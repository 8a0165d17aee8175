"""Scoring every row for a run."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from kinwise.engine.arrays import Indices, blocks, indices
from kinwise.engine.features.scores import Score, TokenWeights
from kinwise.engine.sparse import sizes
from kinwise.errors import Conflict, InvalidInput
from kinwise.examples.choices.ledger import Members
from kinwise.examples.choices.study import USUAL_K
from kinwise.learn.recommend.ranker import Lists
from kinwise.services.jobs.live_job import Report
from kinwise.services.queries.drift import drift
from kinwise.services.queries.predictions import estimates_of_all
from kinwise.services.queries.reasons import Explained, explained
from kinwise.services.queries.recommend.because import facts_of
from kinwise.services.queries.recommend.drift import recommender_drift
from kinwise.services.queries.recommend.lists import lists_of
from kinwise.services.queries.serving.batch import Batch
from kinwise.services.queries.serving.reader import read_all
from kinwise.services.queries.serving.served_model import ServedModel
from kinwise.services.queries.serving.served_recommender import ServedRecommender
from kinwise.services.queries.serving.stored_rows import key_arrays
from kinwise.services.runs.outcomes import column_outcomes
from kinwise.services.runs.sheet import NAMES, REASONS, Basis, Traced, key_columns, name_of, sealed
from kinwise.tables.times import parse_time, shifted
from kinwise_schemas.common import Notice
from kinwise_schemas.models import Model
from kinwise_schemas.recommendations import ListOptions
from kinwise_schemas.runs import RunDrift, RunRequest

Served = ServedModel | ServedRecommender
# So many rows' reasons are held as Python's objects at once.
_EXPLAINED_ROWS = 16_384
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
    plan, outcome, rows = served.model.plan, served.model.outcome, read_all(served)
    estimates, trained = estimates_of_all(served, rows), served.in_training(rows)
    basis = Basis(
        question=question,
        traced={"row": Traced.of(served.root, plan.target)},
        cutoff=served.cutoff if plan.future else None,
        outcome=outcome,
    )
    columns = key_columns("row", key_arrays(served, rows)) | {"trained": trained}
    if outcome.classes:
        columns["decided"] = outcome.decision.of(estimates.values)
    if outcome.task != "clustering":
        columns |= {f"value{n}": values for n, values in enumerate(estimates.values.T)}
    if estimates.interval is not None:
        columns |= {"low": estimates.interval[:, 0], "high": estimates.interval[:, 1]}
    if request.explain:
        reasons = pa.concat_tables(_reasons(served, rows, outcome.decision.of(estimates.values), report))
        columns |= dict(zip(reasons.column_names, reasons.columns, strict=True))
    lines = pa.table(columns)
    if plan.target is not None:
        known = column_outcomes(basis, lines, served.snapshot).known
        lines = lines.append_column("awaited", pa.array(~known & ~trained))
    in_training = plan.future is not None and bool(trained.any())
    # A run's description outlasts its rows, so it quotes none of their values.
    unseen = {each.code for each in served.levels.warnings(rows.examples)}
    warnings = [*served.time_warnings(), *(Notice(code=code, detail=_UNSEEN) for code in sorted(unseen))]
    return Scored(basis, sealed(basis, lines, served.snapshot), len(rows), in_training, warnings)


def _reasons(served: ServedModel, rows: Batch, outputs: Indices, report: Report) -> Iterator[pa.Table]:
    terms = served.model.reasoner.terms
    named_tables = [_tables_named(served, term) for term in terms.terms]
    for encoder in terms.numbers:
        rows.examples.encoded(encoder)

    def names(each: Explained, n: int) -> list[str]:
        if not (tables := named_tables[each.terms[n]]):
            return []
        # The value of a pair of columns has both, and `sealed` drops whichever is no key.
        value = str(each.told[n].value)
        return [name_of(table, key) for table in tables for key in each.told[n].words or {value, *value.split(", ")}]

    for block in blocks(len(rows), _EXPLAINED_ROWS) if len(rows) else [slice(0, 0)]:
        report(0.3 + 0.5 * block.start / max(len(rows), 1), "Finding the reasons")
        part = rows.take(np.arange(block.start, block.stop))
        found, columns = list(explained(served, part, outputs[block], REASONS, with_rows=False)), {}
        for n in range(REASONS):
            told = [each if n < len(each.told) else None for each in found]
            columns[f"reason{n + 1}"] = pa.array([each and each.told[n].text for each in told], pa.string())
            columns[f"effect{n + 1}"] = pa.array([each and each.effects[n] for each in told], pa.float64())
            columns[f"named{n + 1}"] = pa.array([each and names(each, n) for each in told], NAMES)
        yield pa.table(columns)


def _tables_named(served: ServedModel, term: object) -> list[str]:
    """The tables whose rows a term's reasons name by key."""
    if not (isinstance(term, Score) and isinstance(term.scorer, TokenWeights)):
        return []
    bags = [bag for bag in (term.scorer.bag, term.scorer.bag.paired) if bag and bag.reads == "key"]
    return [bag.node_in(served.model.labels.root).identifiers[bag.column].table for bag in bags]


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
