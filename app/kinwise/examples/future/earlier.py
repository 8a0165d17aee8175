"""The inputs of a target that is a class: the last, and the most frequent, of the values before the cut-off."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from kinwise.engine.arrays import Indices, indices
from kinwise.examples.clauses import Clause
from kinwise.examples.conditions.facts import reached_sql, read_roots
from kinwise.examples.conditions.joins import FOREVER
from kinwise.examples.conditions.sieves import sieve_of
from kinwise.examples.conditions.spans import Spans
from kinwise.examples.fetch.reach import AT, Given, Tables
from kinwise.examples.fetch.roots import numbers_of
from kinwise.examples.plan import Plan
from kinwise.storage.sql import fetch_arrow
from kinwise.tables.filters import level_sql


def earlier_sieve(plan: Plan) -> Plan:
    """The steps to the target's events."""
    future = plan.future
    assert future is not None
    where = tuple(Clause((), name, op, value) for name, op, value in future.where)
    return sieve_of(plan, [Clause(future.links, future.column, ">", 0, "count", None, where)])


def with_earlier(tables: Tables, plan: Plan, roots: pa.Table, given: Given | None = None) -> pa.Table:
    """The root rows with a column for each of the plan's `earlier` inputs. `given` follows the `earlier_sieve`."""
    if not plan.root.earlier:
        return roots
    numbers = numbers_of(tables, plan, roots) if given is None else -1 - np.arange(len(roots))
    found = _values(tables, plan, numbers, indices(roots[AT]), given, [each.kind for each in plan.root.earlier])
    for n, column in enumerate(found):
        roots = roots.append_column(f"earlier{n}", column)
    return roots


def _values(
    tables: Tables, plan: Plan, numbers: Indices, times: Indices, given: Given | None, kinds: Sequence[str]
) -> list[pa.ChunkedArray]:
    """Each event is ranked, so that a value is that of the highest rank among the events that are known.

    The last is the latest. The most frequent is that of the event which brought its value's count highest, and of
    several, the latest.
    """
    sieve = earlier_sieve(plan)
    (clause,) = sieve.where
    rows, (anchors,) = read_roots(tables, sieve, given or numbers, [clause])
    with reached_sql(tables, sieve, clause, anchors) as (joins, last, time):
        column = last.table.column(clause.column or "")
        value = f"{column.value_sql(last.alias)}::VARCHAR"
        keys = [last.table.column(name).value_sql(last.alias) for name in last.table.primary_key]
        level = level_sql("value") if column.kind == "nominal" else "value"
        events = fetch_arrow(
            tables.cursor,
            f"SELECT anchor, start, time, value, count(*) OVER (PARTITION BY anchor, {level} ORDER BY start) AS seen "
            f"FROM (SELECT {joins.first.number} AS anchor, {joins.period()}, {time} AS time, {value} AS value, "
            f"row({', '.join([*keys, value])}) AS place FROM {joins.sql}) "
            f"WHERE start <= {times.max(initial=0)} ORDER BY anchor, time, place",
            joins.params,
        )
    count = len(events)
    spans = Spans(indices(events["anchor"]), indices(events["start"]), np.full(count, FOREVER), indices(events["time"]))
    orders = {"last": np.arange(count), "mode": np.argsort(indices(events["seen"]), kind="stable")}
    ranks = [(np.maximum, np.argsort(orders[kind]).astype(np.float64)) for kind in kinds]
    highest = spans.fold(anchors.at(indices(rows["number"]).searchsorted(numbers), times), times, plan.window, *ranks)
    return [
        events["value"].take(pa.array(np.append(orders[kind], 0)[indices(np.maximum(rank, -1))], mask=rank < 0))
        for kind, rank in zip(kinds, highest, strict=True)
    ]
