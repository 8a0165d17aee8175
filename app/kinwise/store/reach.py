"""Following a plan's keys from some root rows: one query for each step, whatever the number of rows.

A query returns each row once, in order of parent and time. Every example's own view of those rows is then cut out
by position. Stored rows and rows sent inline pass through the same query and the same cut.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from kinwise.engine.arrays import Flags, Indices, expand, indices, offsets_of
from kinwise.engine.kernels.summaries import first_from
from kinwise.engine.threads import checkpoint
from kinwise.errors import TooLarge
from kinwise.store.layout import Column, Layout, Table
from kinwise.store.plan import Plan, Step
from kinwise.store.sql import Cursor, fetch_arrow, registered
from kinwise.store.times import NEVER, before, earlier_from, microseconds
from kinwise.store.values import ARROW_TYPES


@dataclass(frozen=True)
class Tables:
    """Where rows are read from. `source` gives a table's name in SQL."""

    cursor: Cursor
    layout: Layout
    source: Callable[[Table], str]
    max_cells: int


@dataclass(frozen=True)
class Given:
    """The rows of one step that came inline, as the table would store them.

    Row i lies under the inline row `parents[i]` of the step above. `stated` says which of the rows above gave this
    step at all; the others read it from the tables.
    """

    rows: pa.Table
    parents: Indices
    stated: Flags
    steps: dict[str, "Given"]


@dataclass(frozen=True)
class Reached:
    """The rows of one step. Row i is `data[take[i]]`, seen as of `as_of[i]`.

    Row p of the step above has set s = index[p]: the rows from offsets[s] to offsets[s + 1]. For a look-up, that is
    one row or none. `data` has the stored columns that the step needs, and `given`: an inline row's position, or −1.
    """

    step: Step
    table: Table
    data: pa.Table
    take: Indices
    as_of: Indices | None
    index: Indices
    offsets: Indices
    below: list["Reached"] = field(default_factory=list)

    def walk(self) -> Iterator["Reached"]:
        yield self
        for reached in self.below:
            yield from reached.walk()

    def values(self, column: Column) -> pa.ChunkedArray:
        """A column of `data`."""
        return self.data[f"v{column.slot}"]

    def times(self, name: str) -> Indices:
        return microseconds(self.values(self.table.column(name)))[self.take]

    def is_earlier(self, name: str) -> Flags:
        """Whether each row's time in this column is strictly earlier than its `as_of`."""
        assert self.as_of is not None
        times, hourless = self.times(name), self.data[f"h{self.table.column(name).slot}"].take(self.take)
        return (earlier_from(times, hourless) <= self.as_of) & (times != NEVER)


def needed_columns(step: Step, table: Table) -> list[Column]:
    """The columns that a step reads: its attributes, its time, its key, and the keys that lead on from it."""
    names = [field.column for field in step.fields] + [step.time_column] * (step.time_column is not None)
    names += [name for below in step.steps if below.link for name in below.link.near_columns]
    return list(dict.fromkeys([*table.key_columns, *(table.column(name) for name in names if name)]))


def select_list(step: Step, table: Table) -> str:
    parts = []
    for column in needed_columns(step, table):
        parts.append(f"{column.value_sql('t')} AS v{column.slot}")
        if column.storage == "TIMESTAMP":
            parts.append(f"{column.hourless_sql('t')} AS h{column.slot}")
    return ", ".join(parts)


def order_list(step: Step, table: Table) -> list[str]:
    """An order that does not depend on the order of the file: by key or, with none, by the values."""
    columns = table.key_columns if table.primary_key else needed_columns(step, table)[1:]
    return [f"v{column.slot}" for column in columns]


def reach(tables: Tables, plan: Plan, roots: pa.Table, given: Given | None = None) -> Reached:
    """All that these root rows reach. `roots` has the root's `select_list`, and `given`."""
    table = tables.layout.table(plan.root.table)
    as_of = None if plan.as_of is None else microseconds(roots[f"v{table.column(plan.as_of).slot}"])
    everyone = np.arange(len(roots))
    root = Reached(plan.root, table, roots, everyone, as_of, everyone, np.arange(len(roots) + 1))
    _Follower(tables, plan).descend(root, given)
    return root


class _Follower:
    def __init__(self, tables: Tables, plan: Plan) -> None:
        self._tables, self._plan = tables, plan
        self._cells = 0

    def descend(self, parent: Reached, given: Given | None) -> None:
        for step in parent.step.steps:
            checkpoint()
            inline = given.steps.get(step.path[-1]) if given else None
            reached = self._follow(parent, step, inline)
            parent.below.append(reached)
            self.descend(reached, inline)

    def _follow(self, parent: Reached, step: Step, given: Given | None) -> Reached:
        table = self._tables.layout.table(step.table)
        groups, wanted = _groups(parent, step, given)
        if parent.as_of is not None and step.time_column is not None:
            wanted = self._with_time_limits(wanted, groups, parent.as_of)
        data = self._query(step, table, wanted, given, cut=parent.as_of is not None)
        as_of = None
        if parent.as_of is not None and _depends_on_time(step):
            moments, moment = np.unique(parent.as_of, return_inverse=True)
            views, index = np.unique(groups * len(moments) + moment, return_inverse=True)
            groups, as_of = views // max(len(moments), 1), moments[views % max(len(moments), 1)]
        else:
            groups, index = np.unique(groups, return_inverse=True)
        owners = data["g"].to_numpy()
        starts, stops = np.searchsorted(owners, groups), np.searchsorted(owners, groups, side="right")
        if as_of is None or step.time_column is None:
            take, offsets = self._expand(step, starts, stops)
        else:
            take, offsets = self._cut(step, table.column(step.time_column), data, starts, stops, as_of)
        return Reached(
            step, table, data, take, None if as_of is None else np.repeat(as_of, np.diff(offsets)), index, offsets
        )

    def _with_time_limits(self, wanted: pa.Table, groups: Indices, as_of: Indices) -> pa.Table:
        """Spare the query the rows that no example can see."""
        stored = groups < len(wanted)
        latest, earliest = np.full(len(wanted), NEVER), np.full(len(wanted), NEVER)
        np.maximum.at(latest, groups[stored], as_of[stored])
        if self._plan.window:
            earliest = latest.copy()
            np.minimum.at(earliest, groups[stored], before(as_of[stored], self._plan.window))
        return wanted.append_column("since", pa.array(earliest)).append_column("until", pa.array(latest))

    def _query(self, step: Step, table: Table, wanted: pa.Table, given: Given | None, *, cut: bool) -> pa.Table:
        assert step.link is not None
        cursor, columns = self._tables.cursor, select_list(step, table)
        time = table.column(step.time_column) if step.time_column else None
        with ExitStack() as views:
            parts = []
            if len(wanted):
                tests = [
                    f"{table.column(name).value_sql('t')} = w.k{n}" for n, name in enumerate(step.link.far_columns)
                ]
                if cut and time:
                    tests.append(f"epoch_us({time.value_sql('t')}) BETWEEN w.since AND w.until")
                keys = views.enter_context(registered(cursor, wanted))
                joined = f"{self._tables.source(table)} t JOIN {keys} w ON {' AND '.join(tests)}"
                parts.append(f"SELECT w.g, -1::BIGINT AS given, {columns} FROM {joined}")
            if given is not None or not parts:
                inline = views.enter_context(registered(cursor, _inline_rows(table, given, len(wanted))))
                parts.append(f"SELECT t.g, t.given, {columns} FROM {inline} t")
            order = ["g", *([f"v{time.slot} NULLS FIRST"] if time else []), *order_list(step, table), "given"]
            return fetch_arrow(cursor, f"FROM ({' UNION ALL '.join(parts)}) ORDER BY {', '.join(order)}")

    def _cut(
        self, step: Step, time: Column, data: pa.Table, starts: Indices, stops: Indices, as_of: Indices
    ) -> tuple[Indices, Indices]:
        """Of each range, the rows that have a time, strictly earlier than `as_of` and within the window."""
        times = microseconds(data[f"v{time.slot}"])
        since = before(as_of, self._plan.window) if self._plan.window else np.full(len(as_of), NEVER)
        starts = first_from(times, starts, stops, np.maximum(since, NEVER + 1))
        take, offsets = self._expand(step, starts, first_from(times, starts, stops, as_of))
        earlier = earlier_from(times, data[f"h{time.slot}"])[take] <= np.repeat(as_of, np.diff(offsets))
        return (take, offsets) if earlier.all() else (take[earlier], offsets_of(earlier)[offsets])

    def _expand(self, step: Step, starts: Indices, stops: Indices) -> tuple[Indices, Indices]:
        rows = int((stops - starts).sum())
        self._cells += rows * (3 + sum(len(each.fields) for each in step.with_lookups()))
        if self._cells > self._tables.max_cells:
            raise TooLarge(
                f"The examples reach {rows:,} rows along {'.'.join(step.path)!r}, which is more than fits. "
                "`ignore` that path, give a `window`, lower `max_depth`, or raise KINWISE_MAX_FOREST_CELLS.",
                code="too_many_rows",
                table=step.table,
                path=list(step.path),
            )
        return expand(starts, stops)


def _depends_on_time(step: Step) -> bool:
    return any(each.time_column or any(field.is_age for field in each.fields) for each in step.walk())


def _groups(parent: Reached, step: Step, given: Given | None) -> tuple[Indices, pa.Table]:
    """Each parent row's group, and the keys (g, k0, k1, …) of the groups that are read from the table.

    After those comes one empty group, for rows with no key, and then one for each inline row above.
    """
    assert step.link is not None
    keys = [parent.values(parent.table.column(name)).combine_chunks() for name in step.link.near_columns]
    inline = parent.data["given"].to_numpy()
    stated = np.zeros(len(inline), bool) if given is None else np.append(given.stated, False)[inline]
    keyed = np.zeros(len(inline), bool)
    keyed[parent.take] = True
    keyed &= ~stated
    codes = np.zeros(len(inline), np.int64)
    for key in keys:
        part = indices(key.dictionary_encode().indices.fill_null(-1))
        keyed &= part >= 0
        codes = np.unique(codes, return_inverse=True)[1] * len(inline) + part if len(keys) > 1 else part
    rows = np.flatnonzero(keyed)
    _, first, group = np.unique(codes[rows], return_index=True, return_inverse=True)
    groups = np.where(stated, len(first) + 1 + inline, len(first))
    groups[rows] = group
    wanted = {"g": np.arange(len(first)), **{f"k{n}": key.take(rows[first]) for n, key in enumerate(keys)}}
    return groups[parent.take], pa.table(wanted)


def _inline_rows(table: Table, given: Given | None, stored_groups: int) -> pa.Table:
    rows = _no_rows(table) if given is None else given.rows
    parents = np.zeros(0, np.int64) if given is None else given.parents
    rows = rows.append_column("g", pa.array(stored_groups + 1 + parents))
    return rows.append_column("given", pa.array(np.arange(len(rows))))


def _no_rows(table: Table) -> pa.Table:
    stored = {name: storage for column in table.shown_columns for name, storage in column.physical.items()}
    return pa.table({name: pa.nulls(0, ARROW_TYPES[storage]) for name, storage in stored.items()})
