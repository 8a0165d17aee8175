"""Judging a sieve: one query for the root's rows and one for each set, whatever the number of rows and times."""

import operator
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from kinwise.engine.arrays import Flags, Floats, Indices, indices
from kinwise.errors import TooLarge
from kinwise.examples.clauses import Clause, dating_link
from kinwise.examples.conditions.joins import FOREVER, Hop, Joins, root_hop
from kinwise.examples.conditions.spans import Spans
from kinwise.examples.fetch.reach import Given, Tables
from kinwise.examples.plan import Plan
from kinwise.storage.sql import fetch_arrow, first_row
from kinwise.tables.filters import operands
from kinwise.tables.times import NEVER, before

# A path that fans out again after a look-up multiplies rows. So many take a few seconds.
MOST_WAYS = 50_000_000
_CELLS_PER_SPAN = 8
_DIGITS = 12  # Of a sum's terms. The rest is rounding error, which must not make 0.1 + 0.2 more than 0.3.
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
# What SQL works out of rows that count for the same period, and how those parts combine.
_PARTS = {
    "rows": ("count(*)", np.add),
    "sum": ("fsum(value)", np.add),
    "size": ("fsum(abs(value))", np.add),
    "min": ("min(value)", np.minimum),
    "max": ("max(value)", np.maximum),
}
_NEEDS = {"count": ("rows",), "sum": ("sum", "size"), "mean": ("sum", "size", "rows"), "min": ("min",), "max": ("max",)}


@dataclass(frozen=True)
class Anchors:
    """For each root row, the number of the row whose set a clause enters first, or 0; and when that row is `seen`."""

    hop: Hop
    numbers: Indices
    seen: Indices

    def at(self, rows: Indices, times: Indices) -> Indices:
        return np.where(self.seen[rows] <= times, self.numbers[rows], 0)


@dataclass(frozen=True)
class _Summed:
    clause: Clause
    operands: Floats
    anchors: Anchors
    spans: Spans
    parts: dict[str, Floats]

    def passes(self, rows: Indices, times: Indices) -> Flags:
        values, op = self._values(rows, times), self.clause.op
        if op == "is_null":
            return np.isnan(values) == (self.clause.value is not False)
        if op in _COMPARISONS:
            return _COMPARISONS[op](values, self.operands[0])
        return ~np.isnan(values) & (np.isin(values, self.operands) != (op == "!="))

    def _values(self, rows: Indices, times: Indices) -> Floats:
        """Over no rows, a count or a sum is 0, and the others are NaN."""
        columns = [(_PARTS[name][1], values) for name, values in self.parts.items()]
        found, *more = self.spans.fold(self.anchors.at(rows, times), times, self.clause.last, *columns)
        if not more:
            return np.where(np.isinf(found), np.nan, found)
        size, count = more[0], np.where(more[1] > 0, more[1], np.nan) if len(more) > 1 else 1
        with np.errstate(all="ignore"):
            scale = 10.0 ** np.clip(_DIGITS - np.floor(np.log10(size / count)), 0, 300)
            return np.round(found / count * scale) / scale


@dataclass(frozen=True)
class Facts:
    """What a sieve reads of the root rows with these `numbers`, in order. It needs the tables no more.

    A row's columns and look-ups pass from its `start` until before its `stop`. `own` is its time where there are no
    cut-offs: its `as_of`, or the data's end.
    """

    numbers: Indices
    starts: Indices
    stops: Indices
    own: Indices
    sums: tuple[_Summed, ...]

    @property
    def cells(self) -> int:
        return _CELLS_PER_SPAN * (len(self.numbers) + sum(len(each.spans.times) for each in self.sums))

    def passing(self, numbers: Indices, cutoffs: Indices | None) -> Flags:
        """Whether each of these rows passes, at its cut-off or its own time. One that has no time does not."""
        rows = self.numbers.searchsorted(numbers)
        times = self.own[rows] if cutoffs is None else cutoffs
        passes = (self.starts[rows] <= times) & (times < self.stops[rows]) & (times != NEVER)
        for each in self.sums:
            passes[passes] = each.passes(rows[passes], times[passes])
        return passes


def read_facts(
    tables: Tables,
    sieve: Plan,
    rows: Indices | Given | None = None,
    cutoffs: Indices | None = None,
    end: int = 0,
) -> Facts:
    """Read what it takes to judge some stored rows, inline ones or all; at these `cutoffs`, or else at any.

    If the question has no time, `last` counts back from `end`.
    """
    sums = [clause for clause in sieve.where if clause.aggregate]
    roots, anchors = read_roots(tables, sieve, rows, sums)
    own = indices(roots["own"]) if sieve.as_of else np.full(len(roots), end)
    times = cutoffs if sieve.future else own[own != NEVER]
    summed = tuple(_read_sum(tables, sieve, *each, times) for each in zip(sums, anchors, strict=True))
    return Facts(indices(roots["number"]), indices(roots["start"]), indices(roots["stop"]), own, summed)


def read_roots(
    tables: Tables, sieve: Plan, rows: Indices | Given | None, sums: list[Clause]
) -> tuple[pa.Table, list[Anchors]]:
    """Each root row's `number`, `start`, `stop` and `own` time, in order; and the anchors of these clauses."""
    with ExitStack() as views:
        joins = Joins(views, tables, sieve, root_hop(tables, sieve, rows if isinstance(rows, Given) else None))
        root = joins.first
        if isinstance(rows, np.ndarray):
            joins.keep(np.unique(rows))
        for clause in sieve.where:
            if not clause.aggregate:
                joins.require(root, clause)
        hops = [joins.look_up(root, clause.links[: clause.first_set]) for clause in sums]
        own = f"epoch_us({root.table.column(sieve.as_of).value_sql(root.alias)})" if sieve.as_of else "NULL"
        columns = [f"{root.number} AS number", f"coalesce({own}, {NEVER}) AS own", joins.period()]
        columns += [f"coalesce({hop.number}, 0) AS a{n}, {hop.start} AS s{n}" for n, hop in enumerate(hops)]
        found = fetch_arrow(tables.cursor, f"SELECT {', '.join(columns)} FROM {joins.sql} ORDER BY 1", joins.params)
    return found, [Anchors(hop, indices(found[f"a{n}"]), indices(found[f"s{n}"])) for n, hop in enumerate(hops)]


@contextmanager
def reached_sql(tables: Tables, sieve: Plan, clause: Clause, anchors: Anchors) -> Iterator[tuple[Joins, Hop, str]]:
    """Yield the joins from the anchors to the rows that a clause sums up, the hop of those, and SQL for their time."""
    with ExitStack() as views:
        joins, links = Joins(views, tables, sieve, anchors.hop), clause.links[clause.first_set :]
        joins.keep(np.unique(anchors.numbers))
        hops = [joins.first]
        for link in links:
            hops.append(joins.enter(hops[-1], link))
        if any(not above.is_set and below.is_set for above, below in pairwise(links)):
            (ways,) = first_row(
                tables.cursor, f"SELECT count(*) FROM (SELECT 1 FROM {joins.sql} LIMIT {MOST_WAYS + 1})"
            )
            if ways > MOST_WAYS:
                raise _too_many(clause, MOST_WAYS, "Take a shorter `path`.")
        last = hops[-1]
        for each in clause.where:
            joins.require(last, each)
        if clause.column is not None:
            joins.require(last, Clause((), clause.column, "is_null", False))
        time = "0"
        if (timed := dating_link(links, [hop.step.time_column for hop in hops[1:]])) is not None:
            dating = hops[timed + 1]
            time = f"epoch_us({dating.table.column(dating.step.time_column or '').value_sql(dating.alias)})"
        yield joins, last, time


def _read_sum(tables: Tables, sieve: Plan, clause: Clause, anchors: Anchors, times: Indices | None) -> _Summed:
    """Periods are clipped to the times that are asked about, so for one time SQL leaves one row for each anchor."""
    earliest, latest, oldest, newest = NEVER, FOREVER - 1, NEVER, FOREVER
    if times is not None and len(times):
        earliest, latest = int(times.min()), int(times.max())
        if clause.last:
            since = before(np.unique(times), clause.last)
            oldest, newest = int(since.min()), int(since.max())
    with reached_sql(tables, sieve, clause, anchors) as (joins, last, time):
        field, value = clause.field(last.table, last.alias), "1"
        if clause.aggregate != "count":
            value = last.table.column(clause.column or "").value_sql(last.alias)
            value = f"epoch_us({value})" if field.storage == "TIMESTAMP" else value
        time, names = time if clause.last else "0", _NEEDS[clause.aggregate or ""]
        # Without a time, nothing hides the strays that lie beyond the data's end.
        recent = f" AND time BETWEEN {oldest} AND {latest - 1}" if clause.last else ""
        most = tables.max_cells // _CELLS_PER_SPAN
        found = fetch_arrow(
            tables.cursor,
            f"SELECT anchor, greatest(start, {earliest}), least(stop, {latest + 1}), least(time, {newest}), "
            f"{', '.join(f'{_PARTS[name][0]}::DOUBLE' for name in names)} FROM (SELECT {joins.first.number} AS anchor, "
            f"{joins.period()}, {time}::BIGINT AS time, {value}::DOUBLE AS value FROM {joins.sql}) "
            f"WHERE start < stop AND start <= {latest} AND stop > {earliest}{recent} "
            f"GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4 LIMIT {most + 1}",
            joins.params,
        )
    if len(found) > most:
        raise _too_many(clause, most, "Narrow its `where`, or raise KINWISE_MAX_FOREST_CELLS.")
    parts = {name: column.to_numpy() for name, column in zip(names, found.columns[4:], strict=True)}
    compared = np.array(list(map(_number, operands(clause.test, field))))
    return _Summed(clause, compared, anchors, Spans(*map(indices, found.columns[:4])), parts)


def _number(operand: Any) -> float:
    return operand if isinstance(operand, float) else float(np.datetime64(operand, "us").astype(np.int64))


def _too_many(clause: Clause, most: int, remedy: str) -> TooLarge:
    detail = f"The path {clause.path!r} reaches over {most:,} rows, which is more than fits. {remedy}"
    return TooLarge(detail, code="too_many_rows", path=clause.path)
