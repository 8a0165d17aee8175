"""A sieve's paths as SQL, with the times from which and until which each row and value is seen.

A row counts at the time T if `start` <= T < `stop`. These are the rules of `examples/fetch/cuts.py`, put so that one
query serves every T.
"""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kinwise.engine.arrays import Indices
from kinwise.examples.clauses import Clause
from kinwise.examples.fetch.hours import SECOND
from kinwise.examples.fetch.reach import Given, Tables, no_rows
from kinwise.examples.places import Link
from kinwise.examples.plan import Plan, Step
from kinwise.storage.sql import registered
from kinwise.tables.filters import where_sql
from kinwise.tables.layout import ROW_COLUMN, Table
from kinwise.tables.rows import among_sql
from kinwise.tables.times import DAY, NEVER, earlier_from_sql, split_duration

FOREVER = -NEVER
_NUMBER = f"v{ROW_COLUMN.slot}"
_UNITS = {"h": "hours", "d": "days", "w": "weeks", "mo": "months"}


@dataclass(frozen=True)
class Hop:
    """A step's rows in a query. `start` is when they, and all on the way to them, are first seen.

    Those that are `given` inline have the numbers −1, −2, …. If the hop is not `stored`, there are no others.
    """

    step: Step
    table: Table
    alias: str
    given: Given | None
    stored: bool
    start: str = str(NEVER)

    @property
    def number(self) -> str:
        return ROW_COLUMN.value_sql(self.alias)


class Joins:
    """The FROM clause of one query, which grows as paths are followed. It holds until `views` is closed.

    `starts` and `stops` collect the bounds of the time in which a row of the result counts. One that is NULL sets none.
    """

    def __init__(self, views: ExitStack, tables: Tables, sieve: Plan, first: Hop) -> None:
        self._views, self._tables, self._is_dated = views, tables, sieve.is_dated
        self._count = 0
        self.first = replace(first, alias="j0", start=str(NEVER))
        self.sql = f"{self._rows(self.first)} j0"
        self.starts, self.stops = [str(NEVER)], [str(FOREVER)]
        self.params: list[Any] = []

    def keep(self, numbers: Indices) -> None:
        """Start only from the rows with these numbers."""
        self.sql += among_sql(self._views, self._tables.cursor, numbers, self.first.alias)

    def look_up(self, hop: Hop, links: Iterable[Link]) -> Hop:
        """Follow look-ups. A row that is absent, or not yet seen, has only missing values."""
        for link in links:
            hop = self._join(hop, link, "LEFT JOIN")
        return hop

    def enter(self, hop: Hop, link: Link) -> Hop:
        """Follow a link, so that a row of the result counts only while the row that it leads to does."""
        hop = self._join(hop, link, "JOIN")
        self.starts.append(hop.start)
        if link.is_set and hop.step.end_column:
            self.stops.append(f"{hop.alias}.over_from")
        return hop

    def require(self, hop: Hop, clause: Clause) -> None:
        """Let a row of the result count only while a column of this hop's row, or of one that it looks up, passes."""
        hop = self.look_up(hop, clause.links)
        field, shown = clause.field(hop.table, hop.alias), self.shown_from(hop, clause.column or "")
        if clause.op == "is_null" and clause.value is not False:
            self.stops.append(f"(CASE WHEN {field.sql} IS NOT NULL THEN {shown} END)")
        else:
            passes, params = where_sql([clause.test], lambda _: field)
            self.starts.append(f"(CASE WHEN {passes} THEN {shown} ELSE {FOREVER} END)")
            self.params += params

    def period(self) -> str:
        """The select list of `start` and `stop`. It takes the `params`."""
        return f"greatest({', '.join(self.starts)})::BIGINT AS start, least({', '.join(self.stops)})::BIGINT AS stop"

    def shown_from(self, hop: Hop, name: str) -> str:
        """When a value is first seen: with its row, unless it is a time that has yet to pass, or the target."""
        step, column = hop.step, hop.table.column(name)
        if step.known_after and step.waits_for_target(name):
            known = [_passed(hop, time) for time in step.known_after.times]
            if step.known_after.duration:
                count, unit = split_duration(step.known_after.duration)
                asked = hop.table.column(step.known_after.as_of).value_sql(hop.alias)
                known.append(f"epoch_us({asked} + to_{_UNITS[unit]}({count}))")
            return f"greatest({hop.start}, {', '.join(known)})"
        if self._is_dated and column.kind == "datetime" and name not in (step.time_column, *step.known_in_advance):
            return f"greatest({hop.start}, {_passed(hop, name)})"
        return hop.start

    def _join(self, near: Hop, link: Link, how: str) -> Hop:
        position, step = next((n, step) for n, step in enumerate(near.step.steps) if step.link == link)
        self._count += 1
        given = near.given.steps.get(link.name) if near.given else None
        stored = near.stored or _has_keys(near, link, given)
        far = Hop(step, self._tables.layout.table(step.table), f"j{self._count}", given, stored, near.start)
        ours = [near.table.column(name).value_sql(near.alias) for name in link.near_columns]
        theirs = [far.table.column(name).value_sql(far.alias) for name in link.far_columns]
        if given is None:
            tests = [f"{a} = {b}" for a, b in zip(ours, theirs, strict=True)]
        else:
            # A row that brings its own rows is joined to those alone, whatever its key.
            states = f"{near.alias}.states{position}"
            tests = [f"{far.alias}.owner = {states}"]
            tests += [
                f"(CASE WHEN {states} < 0 THEN {a} END) IS NOT DISTINCT FROM "
                f"(CASE WHEN {far.alias}.owner < 0 THEN {b} END)"
                for a, b in zip(ours, theirs, strict=True)
            ]
        rows = self._rows(far, link)
        if link.is_set and step.end_column:
            rows = _with_ends(far, link, rows)
        self.sql += f" {how} {rows} {far.alias} ON {' AND '.join(tests)}"
        if self._is_dated and step.time_column:
            return replace(far, start=f"greatest({near.start}, {_passed(far, step.time_column)})")
        return far

    def _rows(self, hop: Hop, link: Link | None = None) -> str:
        """A hop's rows. Inline ones have their `owner` above, and `states<n>`: their position, if they give step n."""
        if hop.given is None:
            return self._tables.source(hop.table) if hop.stored else self._view(_numbered(no_rows(hop.table)))
        rows, positions = _numbered(hop.given.rows), np.arange(len(hop.given.rows))
        more = {"owner": hop.given.parents} | {
            f"states{n}": np.where(below.stated, positions, -1)
            for n, step in enumerate(hop.step.steps)
            if (below := hop.given.steps.get(step.path[-1]))
        }
        inline = self._view(pa.table(dict(zip(rows.column_names, rows.columns, strict=True)) | more))
        if not hop.stored:
            return inline
        keyed = [f"{hop.table.column(name).value_sql('s')} IS NOT NULL" for name in (link.far_columns if link else ())]
        return (
            f"(SELECT s.*, {', '.join(f'-1 AS {name}' for name in more)} FROM {self._tables.source(hop.table)} s "
            f"WHERE {' AND '.join(keyed) or 'true'} UNION ALL BY NAME FROM {inline})"
        )

    def _view(self, rows: pa.Table) -> str:
        return self._views.enter_context(registered(self._tables.cursor, rows))


def root_hop(tables: Tables, sieve: Plan, given: Given | None) -> Hop:
    return Hop(sieve.root, tables.layout.table(sieve.root.table), "j0", given, stored=given is None)


def _numbered(rows: pa.Table) -> pa.Table:
    kept = rows.select([name for name in rows.column_names if name != _NUMBER])
    return kept.append_column(_NUMBER, pa.array(-1 - np.arange(len(rows))))


def _has_keys(near: Hop, link: Link, given: Given | None) -> bool:
    """Whether any inline row leaves a step to the tables. If none does, it is judged even where there are no tables."""
    if near.given is None:
        return False
    keys = [near.given.rows[f"v{near.table.column(name).slot}"] for name in link.near_columns]
    keyed = np.all([pc.is_valid(key).to_numpy() for key in keys], axis=0)
    return bool((keyed if given is None else keyed & ~given.stated).any())


def _passed(hop: Hop, name: str) -> str:
    return f"coalesce({earlier_from_sql(hop.table.column(name), hop.alias)}, {FOREVER})"


def _with_ends(hop: Hop, link: Link, rows: str) -> str:
    """The rows of a set of periods, each with the time `over_from` which it no longer counts, or NULL.

    A row outlasts its end by a day or a second, unless a row that follows it is known by then.
    """
    table = hop.table
    start, end = table.column(hop.step.time_column or ""), table.column(hop.step.end_column or "")
    parent = ", ".join(table.column(name).value_sql("s") for name in link.far_columns)
    if hop.given is not None:
        parent = f"CASE WHEN s.owner < 0 THEN row({parent}) END, s.owner"
    begins, known, ends = f"epoch_us({start.value_sql('s')})", earlier_from_sql(start, "s"), end.value_sql("s")
    order = ", ".join([begins, *(column.value_sql("s") for column in table.key_columns)])
    following = f"SELECT row({parent}) AS parent, {begins} AS begins, min({known}) AS known FROM {rows} s GROUP BY ALL"
    followed = (
        f"CASE WHEN epoch_us({ends}) > {begins} THEN f.known "
        f"ELSE lead({known}) OVER (PARTITION BY {parent} ORDER BY {order}) END"
    )
    passed, slack = earlier_from_sql(end, "s"), f"CASE WHEN {end.hourless_sql('s')} THEN {DAY} ELSE {SECOND} END"
    return (
        f"(SELECT s.*, CASE WHEN {ends} IS NOT NULL THEN greatest({passed}, least({followed}, {passed} + {slack})) END "
        f"AS over_from FROM {rows} s ASOF LEFT JOIN ({following}) f "
        f"ON row({parent}) = f.parent AND epoch_us({ends}) <= f.begins)"
    )
