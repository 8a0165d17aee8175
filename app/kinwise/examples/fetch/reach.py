"""Following a plan's keys from some root rows: one query for each step, whatever the number of rows.

A query returns each row once, in order of parent and time. What each example sees of those rows is left to
`examples/fetch/cuts.py`. Stored rows and rows sent inline pass through the same query.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from kinwise.engine.arrays import Flags, Floats, Indices, indices
from kinwise.engine.data.shape import Path
from kinwise.engine.threads import checkpoint
from kinwise.examples.budget import CellBudget
from kinwise.examples.known_after import latest_asked
from kinwise.examples.plan import Plan, Step
from kinwise.storage.sql import Cursor, first_row, registered
from kinwise.tables.layout import Column, Layout, Table
from kinwise.tables.times import DAY, NEVER, before, earlier_from, microseconds
from kinwise.tables.values import ARROW_TYPES

# In a question about the future, the column of the root rows that holds each one's cut-off.
AT = "at"
# Some root rows seldom reach more than this many times their share of a table.
_SKEW = 2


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
    """The rows of one step, each once.

    Row p of the step above has the group g = groups[p]: the rows from offsets[g] to offsets[g + 1]. For a look-up,
    that is one row or none. `data` has the stored columns that the step needs, and `given`: an inline row's position,
    or −1. If `dated`, what is seen here or below depends on the example's time. Only the root's rows have an `as_of`.
    An inline example may be a stored row at another time: `asked` is then the latest such time of each row.
    The root has the `tables` that all was read from.
    """

    step: Step
    table: Table
    data: pa.Table
    groups: Indices
    offsets: Indices
    dated: bool
    window: str | None
    max_cells: int
    as_of: Indices | None = None
    asked: Indices | None = None
    tables: Tables | None = None
    below: list["Reached"] = field(default_factory=list)

    @property
    def all_rows(self) -> Indices:
        return np.arange(len(self.data))

    @property
    def cut_by(self) -> str | None:
        """The time column by which `as_of` cuts these rows, if it does."""
        return self.step.time_column if self.dated and self.step.link else None

    @property
    def ended_by(self) -> str | None:
        """The column that ends the period in which a set's row counts. A look-up names its row, whenever that ended."""
        return self.step.end_column if self.cut_by and not self.step.is_lookup else None

    def hides(self, name: str) -> bool:
        """Whether a time in this column is missing until it has passed."""
        return name not in self.step.known_in_advance

    def walk(self) -> Iterator["Reached"]:
        yield self
        for reached in self.below:
            yield from reached.walk()

    def at(self, path: Path) -> "Reached":
        return next(each for each in self.walk() if each.step.path == path)

    def values(self, column: Column) -> pa.ChunkedArray:
        """A column of `data`."""
        return self.data[f"v{column.slot}"]

    def event_values(self) -> list[Floats]:
        """A column for each of the step's `event_fields`."""
        return [self.data[f"e{n}"].to_numpy() for n in range(len(self.step.event_fields))]

    def times(self, name: str) -> Indices:
        return microseconds(self.values(self.table.column(name)))

    def hourless(self, name: str) -> pa.ChunkedArray:
        return self.data[f"h{self.table.column(name).slot}"]

    def known_from(self, name: str) -> Indices:
        """For each row, the first `as_of` at which its time in this column has passed."""
        times = self.times(name)
        return np.where(times == NEVER, -NEVER, earlier_from(times, self.hourless(name)))

    def shown_from(self, name: str) -> Indices:
        """For each row, the first `as_of` at which a hidden time, or the target, has a value."""
        if self.step.known_after and self.step.waits_for_target(name):
            known = self.step.known_after.known_from(self.table, self.data)
            return known if self.asked is None else np.maximum(known, self.asked + 1)
        return self.known_from(name)


@dataclass(frozen=True)
class _Seen:
    """Which of a step's rows some example may see, and the earliest and latest `as_of` of those that may."""

    rows: Flags
    earliest: Indices | None = None
    latest: Indices | None = None


def needed_columns(step: Step, table: Table) -> list[Column]:
    """The columns that a step reads: its attributes, its times, its key, and the keys that lead on from it."""
    names: list[str | None] = [field.column for field in step.fields]
    names += [name for each in step.event_fields for name in each.sources]
    names += [step.time_column, step.end_column]
    names += step.known_after.times if step.known_after and step.link else ()
    names += [name for below in step.steps if below.link for name in below.link.near_columns]
    names += [name for identifier in step.identifiers for name in identifier.columns]
    return list(dict.fromkeys([*table.key_columns, *(table.column(name) for name in names if name)]))


def select_list(step: Step, table: Table, more: Sequence[Column] = ()) -> str:
    parts = []
    for column in dict.fromkeys([*needed_columns(step, table), *more]):
        parts.append(f"{column.value_sql('t')} AS v{column.slot}")
        if column.storage == "TIMESTAMP":
            parts.append(f"{column.hourless_sql('t')} AS h{column.slot}")
    return ", ".join(parts)


def order_list(step: Step, table: Table) -> list[str]:
    """An order that does not depend on the order of the file: by key or, with none, by the values."""
    columns = table.key_columns if table.primary_key else needed_columns(step, table)[1:]
    # What may be hidden comes last, so that the order of what is seen does not give it away.
    return [f"v{column.slot}" for column in sorted(columns, key=lambda column: step.waits_for_target(column.name))]


def reach(tables: Tables, plan: Plan, roots: pa.Table, given: Given | None = None) -> Reached:
    """All that these root rows reach. `roots` has the root's `select_list`, `given`, and any cut-offs."""
    table = tables.layout.table(plan.root.table)
    # A cut-off is an `as_of` that the question gives in place of a column. Below this line, the two are one.
    time = AT if plan.future else plan.as_of and f"v{table.column(plan.as_of).slot}"
    as_of = microseconds(roots[time]) if time else None
    offsets = np.arange(len(roots) + 1)
    dated = as_of is not None
    root = Reached(plan.root, table, roots, offsets[:-1], offsets, dated, None, tables.max_cells, as_of, tables=tables)
    _Follower(tables, plan, None if given is None else root).descend(
        root, _Seen(np.ones(len(roots), bool), as_of, as_of), given
    )
    return root


class _Follower:
    def __init__(self, tables: Tables, plan: Plan, inline_root: Reached | None) -> None:
        self._tables, self._plan, self._inline_root = tables, plan, inline_root
        self._budget = CellBudget(tables.max_cells)

    def descend(self, parent: Reached, seen: _Seen, given: Given | None) -> None:
        for step in parent.step.steps:
            checkpoint()
            self._follow(parent, seen, step, given.steps.get(step.path[-1]) if given else None)

    def _follow(self, parent: Reached, seen: _Seen, step: Step, given: Given | None) -> None:
        table = self._tables.layout.table(step.table)
        # A row that is looked up, or is still valid, counts however old it is.
        window = None if step.is_lookup or step.end_column else self._plan.window
        groups, wanted = _groups(parent, seen.rows, step, given)
        count = max(int(groups.max(initial=0)), len(wanted)) + 1
        dated = parent.dated and _depends_on_time(step)
        if dated:
            assert seen.earliest is not None
            assert seen.latest is not None
            earliest, latest = np.full(count, -NEVER), np.full(count, NEVER)
            np.minimum.at(earliest, groups[seen.rows], seen.earliest[seen.rows])
            np.maximum.at(latest, groups[seen.rows], seen.latest[seen.rows])
            # Spare the query the rows that no example can see. A month back from the 31st can pass the 30th's.
            stored = len(wanted)
            since = before(earliest[:stored], window) - DAY if window else np.full(stored, NEVER)
            wanted = wanted.append_column("since", pa.array(since)).append_column("until", pa.array(latest[:stored]))
        share = len(wanted) / max(parent.table.rows, 1)
        data = self._query(step, table, wanted, given, share, cut=dated)
        owners = indices(data["g"])
        offsets = np.searchsorted(owners, np.arange(count + 1))
        data, asked = data.drop_columns("g"), self._asked(step, data)
        reached = Reached(step, table, data, groups, offsets, dated, window, parent.max_cells, asked=asked)
        parent.below.append(reached)
        if step.steps:
            rows = reached.known_from(reached.cut_by) <= latest[owners] if reached.cut_by else np.ones(len(data), bool)
            self.descend(reached, _Seen(rows, earliest[owners], latest[owners]) if dated else _Seen(rows), given)

    def _asked(self, step: Step, data: pa.Table) -> Indices | None:
        if step.known_after is None or (root := self._inline_root) is None:
            return None
        assert root.as_of is not None
        return latest_asked(root.table, data, root.data, root.as_of)

    def _query(
        self, step: Step, table: Table, wanted: pa.Table, given: Given | None, share: float, *, cut: bool
    ) -> pa.Table:
        """`share` is that of the table above whose keys are `wanted`."""
        assert step.link is not None
        cursor, columns = self._tables.cursor, select_list(step, table)
        time = table.column(step.time_column) if step.time_column else None
        with ExitStack() as views:
            # Narrow rows sort much faster, so where all are stored, `given` is added afterwards.
            parts, mixed = [], given is not None or not len(wanted)
            if len(wanted):
                tests = [
                    f"{table.column(name).value_sql('t')} = w.k{n}" for n, name in enumerate(step.link.far_columns)
                ]
                if cut and time:
                    tests.append(f"epoch_us({time.value_sql('t')}) BETWEEN w.since AND w.until")
                keys = views.enter_context(registered(cursor, wanted))
                joined = f"{self._tables.source(table)} t JOIN {keys} w ON {' AND '.join(tests)}"
                # Counting first costs a scan, and spares sorting rows that will be refused.
                if not self._budget.has_room(step, min(int(_SKEW * share * table.rows), table.rows)):
                    self._budget.require_room(step, first_row(cursor, f"SELECT count(*) FROM {joined}")[0])
                parts.append(f"SELECT w.g::INTEGER AS g, {'-1::BIGINT AS given, ' * mixed}{columns} FROM {joined}")
            if mixed:
                inline = views.enter_context(registered(cursor, _inline_rows(table, given, len(wanted))))
                parts.append(f"SELECT t.g, t.given, {columns} FROM {inline} t")
            order = ["g", *([f"v{time.slot} NULLS FIRST"] if time else []), *order_list(step, table)]
            order += ["given"] * mixed
            events = [each.sql(table, "t") for each in step.event_fields]
            selected = ", ".join(["*", *(f"{sql} AS e{n}" for n, (sql, _) in enumerate(events))])
            query = f"SELECT {selected} FROM ({' UNION ALL '.join(parts)}) t ORDER BY {', '.join(order)}"
            result = cursor.execute(query, [value for _, params in events for value in params]).to_arrow_reader()
            batches, rows = [], 0
            for batch in result:
                self._budget.require_room(step, rows := rows + len(batch))
                batches.append(batch)
        self._budget.hold(step, rows)
        data = pa.Table.from_batches(batches, result.schema)
        return data if mixed else data.append_column("given", pa.repeat(-1, rows))


def _depends_on_time(step: Step) -> bool:
    return any(each.time_column or any(field.is_age for field in each.fields) for each in step.walk())


def _groups(parent: Reached, seen: Flags, step: Step, given: Given | None) -> tuple[Indices, pa.Table]:
    """Each parent row's group, and the keys (g, k0, k1, …) of the groups that are read from the table.

    After those comes one empty group, for rows with no key, and then one for each inline row above.
    """
    assert step.link is not None
    keys = [parent.values(parent.table.column(name)).combine_chunks() for name in step.link.near_columns]
    inline = parent.data["given"].to_numpy()
    stated = np.zeros(len(inline), bool) if given is None else np.append(given.stated, False)[inline]
    keyed = seen & ~stated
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
    return groups, pa.table(wanted)


def _inline_rows(table: Table, given: Given | None, stored_groups: int) -> pa.Table:
    rows = no_rows(table) if given is None else given.rows
    parents = np.zeros(0, np.int64) if given is None else given.parents
    rows = rows.append_column("g", pa.array(stored_groups + 1 + parents))
    return rows.append_column("given", pa.array(np.arange(len(rows))))


def no_rows(table: Table) -> pa.Table:
    stored = {name: storage for column in table.shown_columns for name, storage in column.physical.items()}
    return pa.table({name: pa.nulls(0, ARROW_TYPES[storage]) for name, storage in stored.items()})
