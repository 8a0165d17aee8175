"""What has happened to a run's rows, as the tables have it now. No model is opened."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from kinwise.engine.arrays import Flags, Indices, indices
from kinwise.engine.sparse import sizes, without
from kinwise.examples.choices.ledger import Ledger, Members, read_ledger
from kinwise.examples.choices.plan import make_choice_plan
from kinwise.examples.fetch.reach import Tables
from kinwise.examples.future.history import History, history_of
from kinwise.examples.future.labels import roots_at
from kinwise.examples.future.training_rows import shown_outcomes
from kinwise.examples.known_after import make_known_after
from kinwise.examples.plan import Plan, make_plan
from kinwise.ingest.schema.time_columns import with_times
from kinwise.services.runs.sheet import Basis, looked_up, row_numbers, untraceable
from kinwise.storage.sql import registered
from kinwise.tables.snapshots import Snapshot
from kinwise.tables.times import shifted, shown_time
from kinwise_schemas.models import EventTarget, ListTarget, Question


@dataclass(frozen=True)
class Actuals:
    """Each line's target, as a label or a number; and whether that is its outcome."""

    values: pa.Array
    known: Flags


@dataclass(frozen=True)
class Choices:
    """For each line of a recommender's run: its list, from 0, and whether its row chose its item.

    `wanted` is how many items each list's row chose.
    """

    owners: Indices
    hits: Flags
    wanted: Indices


def window_of(basis: Basis) -> str | None:
    target = basis.question.get("target")
    return target.get("within") if isinstance(target, dict) else None


def column_outcomes(basis: Basis, lines: pa.Table, snapshot: Snapshot) -> Actuals:
    """With a `known_after` column, what a row holds is no outcome until it has a time there."""
    assert basis.outcome is not None
    question, root = Question.model_validate(basis.question), basis.traced["row"].table_in(snapshot)
    column = next((each for each in root.columns if each.name == question.target), None)
    if column is None or not (basis.outcome.classes or column.storage == "DOUBLE"):
        return no_outcomes(basis, len(lines))
    values = looked_up(snapshot, lines, root, column.value_sql("t"))
    known = values.is_valid().to_numpy()
    if (known_after := make_known_after(root, question)) and known_after.column:
        times = looked_up(snapshot, lines, root, root.column(known_after.column).value_sql("t"))
        known = known & times.is_valid().to_numpy()
    return Actuals(shown_outcomes(basis.outcome, values), known)


def no_outcomes(basis: Basis, count: int) -> Actuals:
    kind = pa.string() if basis.outcome and basis.outcome.classes else pa.float64()
    return Actuals(pa.nulls(count, kind), np.zeros(count, bool))


@dataclass
class Events:
    """One version of a dataset, with what was read of it for each question, which most runs of a model share."""

    snapshot: Snapshot
    max_cells: int
    _plans: dict[str, tuple[Plan, History]] = field(default_factory=dict)
    _ledgers: dict[str, Ledger] = field(default_factory=dict)

    def is_over(self, basis: Basis) -> bool:
        """Whether the data tells what happened in the run's window. Refuses if it has lost those events."""
        within = window_of(basis)
        history = self._ledger(basis).history if basis.outcome is None else self._plan(basis)[1]
        assert history is not None
        assert within is not None
        assert basis.cutoff is not None
        cutoffs = indices([basis.cutoff])
        if history.outside(cutoffs, within)[0][0] and shifted(cutoffs, within)[0] <= history.end:
            raise untraceable(f"the target's events begin only at {shown_time(history.start)}")
        return bool(history.knows(cutoffs, within)[0])

    def actuals(self, basis: Basis, lines: pa.Table) -> Actuals:
        assert basis.outcome is not None
        if basis.cutoff is None:
            return column_outcomes(basis, lines, self.snapshot)
        if not self.is_over(basis):
            return no_outcomes(basis, len(lines))
        plan, root = self._plan(basis)[0], basis.traced["row"].table_in(self.snapshot)
        labelled = roots_at(self._tables, plan, indices([basis.cutoff]), target=True)
        with registered(self.snapshot.cursor, labelled) as source:
            values = looked_up(self.snapshot, lines, root, "t.target", source=source)
        return Actuals(shown_outcomes(basis.outcome, values), values.is_valid().to_numpy())

    def choices(self, basis: Basis, lines: pa.Table) -> Choices:
        """As in training, only an item that was known at the cut-off is wanted. With no times, a row wants the links
        that it has gained.
        """
        ledger, cutoff, within = self._ledger(basis), basis.cutoff, window_of(basis)
        who = _positions(ledger.rows, row_numbers(self.snapshot, lines, ledger.rows.table, "row"))
        listed = lines["rank"].is_valid().to_numpy()
        what = _positions(ledger.items, row_numbers(self.snapshot, lines.filter(listed), ledger.items.table, "item"))
        rows, firsts, owners = np.unique(who, return_index=True, return_inverse=True)
        had = ledger.pairs(before := ledger.before(cutoff))
        if cutoff is None or within is None:
            chosen, wanted = had, sizes(had)[rows] - lines["had"].to_numpy()[firsts]
        else:
            inside = (ledger.times >= cutoff) & (ledger.times < shifted(indices([cutoff]), within)[0])
            chosen = ledger.pairs(inside & ledger.items.known(cutoff, ledger.what[before])[ledger.what])
            chosen = without(chosen, had) if basis.new_only else chosen
            wanted = sizes(chosen)[rows]
        hits = np.zeros(len(lines), bool)
        if len(what):
            hits[listed] = chosen[who[listed], what] > 0
        if cutoff is None:
            hits &= ~lines["seen"].fill_null(False).to_numpy()
        return Choices(owners, hits, np.maximum(wanted, np.bincount(owners[hits], minlength=len(rows))))

    @property
    def _tables(self) -> Tables:
        layout = with_times(self.snapshot.layout, self.snapshot.state.declared)
        return Tables(self.snapshot.cursor, layout, self.snapshot.source, self.max_cells)

    def _plan(self, basis: Basis) -> tuple[Plan, History]:
        if (key := repr(basis.question)) not in self._plans:
            question, tables = Question.model_validate(basis.question), self._tables
            assert isinstance(question.target, EventTarget)
            plan = make_plan(tables.layout, question)
            self._plans[key] = plan, history_of(tables, plan)
        return self._plans[key]

    def _ledger(self, basis: Basis) -> Ledger:
        if (key := repr(basis.question)) not in self._ledgers:
            question, tables = Question.model_validate(basis.question), self._tables
            assert isinstance(question.target, ListTarget)
            self._ledgers[key] = read_ledger(tables, make_choice_plan(tables.layout, question, question.target))
        return self._ledgers[key]


def _positions(members: Members, numbers: Indices) -> Indices:
    order = np.argsort(members.numbered)
    return order[members.numbered[order].searchsorted(numbers)]
