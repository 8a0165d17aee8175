"""Columns of related tables, by the names that users give them, joined to the root's rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from math import prod

import numpy as np
import pyarrow as pa

from kinwise.errors import InvalidInput, suggest
from kinwise.examples.places import Link, links_of
from kinwise.examples.plan import MOST_STEPS
from kinwise.services.queries.serving.served_model import ServedModel
from kinwise.storage.sql import fetch_arrow
from kinwise.tables.filters import SqlField, own_column, table_fields, where_sql
from kinwise.tables.layout import ROW_COLUMN, Column, Layout, Table
from kinwise.tables.times import earlier_from_sql
from kinwise_schemas.common import Condition

Links = tuple[Link, ...]
_LONGEST_PATH = 8
# A set with more rows than this for each parent is a history, and is not searched for a level that picks one of them.
_FEW_ROWS = 10


@dataclass(frozen=True)
class Reachable:
    """A column of the table that `links` lead to from the root."""

    links: Links
    table: Table
    column: Column

    @property
    def name(self) -> str:
        return ".".join([*(link.name for link in self.links), self.column.name])


def find_column(layout: Layout, root: Table, name: str, others: Sequence[str] = ()) -> Reachable:
    """Return the column with this whole path, or else the nearest with this `table.column`, path's end or name.

    `others` are more names that a refusal may suggest.
    """
    if exact := next(_spelt_out(layout, root, (), name), None):
        return exact
    known = [
        Reachable(links, table, column)
        for links, table in islice(_paths(layout, root), MOST_STEPS)
        for column in table.shown_columns
    ]
    found = [each for each in known if f".{each.name}".endswith(f".{name}") or _is_named(root, each, name)]
    if not found:
        names = list(dict.fromkeys([*(each.column.name for each in known), *others]))
        raise InvalidInput(
            f"Neither table {root.name!r} nor one that it leads to has a column {name[:200]!r}. "
            f"{suggest(name[:200].rpartition('.')[2], names)}",
            code="unknown_column",
            table=root.name,
            column=name[:200],
        )
    least = min(_distance(layout, each.links) for each in found)
    first, *rivals = (each for each in found if _distance(layout, each.links) == least)
    if rivals:
        meant = [each.name for each in (first, *rivals)]
        detail = f"{name!r} can mean several columns. Say {' or '.join(map(repr, meant[:5]))}."
        raise InvalidInput(detail, code="ambiguous_column", column=name, columns=meant)
    return first


def _is_named(root: Table, each: Reachable, name: str) -> bool:
    return name in (f"{each.table.name}.{each.column.name}", f"{root.name}.{each.name}")


def _spelt_out(layout: Layout, table: Table, links: Links, name: str) -> Iterator[Reachable]:
    """Names may hold dots, so a path is matched against the links, not split. Commands write it with slashes."""
    yield from (Reachable(links, table, column) for column in table.shown_columns if column.name == name)
    for link in links_of(layout, table.name) if len(links) < _LONGEST_PATH else ():
        if name.startswith((f"{link.name}.", f"{link.name}/")):
            rest = name[len(link.name) + 1 :].removeprefix(".")
            yield from _spelt_out(layout, layout.table(link.table), (*links, link), rest)


def _paths(layout: Layout, root: Table) -> Iterator[tuple[Links, Table]]:
    """The paths that never turn straight back: look-ups alone first, and the shortest first."""
    for with_sets in (False, True):
        queue: list[tuple[Links, Table]] = [((), root)]
        for links, table in queue:
            if any(link.is_set for link in links) == with_sets:
                yield links, table
            for link in links_of(layout, table.name) if len(links) < _LONGEST_PATH else ():
                turns_back = links and link == Link(links[-1].key, not links[-1].is_set)
                if not turns_back and (with_sets or not link.is_set):
                    queue.append(((*links, link), layout.table(link.table)))


def _distance(layout: Layout, links: Links) -> tuple[int, float, int]:
    """Of two paths through sets, the nearer leads to fewer rows: an account's clients, not those of its district."""
    sizes = [_set_size(layout, link) for link in links if link.is_set]
    return len(sizes), prod(sizes), len(links)


def _set_size(layout: Layout, link: Link) -> float:
    return max(layout.table(link.table).rows / max(layout.table(link.key.references).rows, 1), 1)


class Joins:
    """Examples, in a `source` of root rows `t` beside `p`, with the tables that their columns' names have led to.

    A look-up names one row, whenever that was made. A set has the rows that were valid at an example's time.
    """

    def __init__(self, served: ServedModel, source: str, examples: int, fields: dict[str, SqlField]) -> None:
        self._served, self._source, self._examples, self._fields = served, source, examples, fields
        self._layout = served.tables.layout
        self._aliases: dict[Links, str] = {(): "t"}
        self._found: dict[str, Reachable] = {}

    def column(self, name: str) -> Reachable | None:
        """Return the stored column with this name, and join its table. None stands for one of the `fields`."""
        if name in self._fields:
            return None
        if name not in self._found:
            found = self._found[name] = find_column(self._layout, self._served.root, name, list(self._fields))
            for length in range(1, len(found.links) + 1):
                self._aliases.setdefault(found.links[:length], f"j{len(self._aliases)}")
        return self._found[name]

    def field(self, name: str) -> SqlField:
        if (found := self.column(name)) is None:
            return self._fields[name]
        return table_fields(found.table, self._aliases[found.links])(found.column.name)

    def values(self, name: str, where: Sequence[Condition]) -> pa.Table:
        """Return the `position` and `value` of each example that passes, or refuse if a set gives one several rows.

        `holder` numbers the row that the value is in. Where there is none, it is the root row's number, negated.
        """
        home = self._aliases[stored.links if (stored := self.column(name)) else ()]
        holder = f"coalesce({ROW_COLUMN.value_sql(home)}, -{ROW_COLUMN.value_sql('t')})"
        selected = f"p.position, {self.field(name).sql} AS value, {holder} AS holder"
        paths = [found.links if (found := self.column(own_column(each))) else () for each in where]
        sets = [links for links in self._aliases if links and links[-1].is_set]

        def select(columns: str, left_out: list[Links]) -> pa.Table:
            def is_joined(links: Links) -> bool:
                return all(links[: len(each)] != each for each in left_out)

            joins = "".join(self._join(links) for links in self._aliases if links and is_joined(links))
            tests = [each for each, links in zip(where, paths, strict=True) if is_joined(links)]
            predicate, params = where_sql(tests, self.field)
            query = f"SELECT {columns} FROM {self._source}{joins} WHERE {predicate} LIMIT {self._examples + 1:d}"
            return fetch_arrow(self._served.tables.cursor, query, params)

        # Sets are added one at a time, and one row too many ends a query, so their sizes never multiply.
        for n, links in enumerate(sets):
            positions = select("p.position", sets[n + 1 :])["position"].to_numpy()
            if len(np.unique(positions)) < len(positions):
                raise self._several(links)
        return select(selected, []).sort_by("position")

    def _join(self, links: Links) -> str:
        link, near, far = links[-1], self._aliases[links[:-1]], self._aliases[links]
        parent = self._layout.table(links[-2].table) if len(links) > 1 else self._served.root
        table = self._layout.table(link.table)
        source = self._served.source(table)
        tests = [
            f"{parent.column(ours).value_sql(near)} = {table.column(theirs).value_sql(far)}"
            for ours, theirs in zip(link.near_columns, link.far_columns, strict=True)
        ]
        if link.is_set and table.time_column and (time := self._time()):
            start = table.column(table.time_column)
            tests.append(f"{start.value_sql(far)} <= {time}")
            if table.end_column:
                over = _over_sql(table, link, start, table.column(table.end_column))
                source = f"(SELECT *, {over} AS over_from FROM {source} s)"
                tests.append(f"coalesce({far}.over_from > epoch_us({time}), true)")
        return f" LEFT JOIN {source} {far} ON {' AND '.join(tests)}"

    def _time(self) -> str | None:
        """SQL for an example's time, if it has one."""
        if as_of := self._served.model.plan.as_of:
            return self._served.root.column(as_of).value_sql("t")
        return self._fields["_at"].sql if "_at" in self._fields else None

    def _several(self, links: Links) -> InvalidInput:
        name = next(name for name, each in self._found.items() if each.links[: len(links)] == links)
        root, path = self._served.root.name, [link.name for link in links]
        remedy, where = f"or add a column that sums them up to table {root!r}", []
        if picked := self._picking(links[-1]):
            column, value = ".".join([*path, picked[0]]), picked[1]
            remedy, where = f"such as {f'{column}={value}'!r}", [{"column": column, "op": "=", "value": value}]
        detail = (
            f"{name!r} lies behind the set {'.'.join(path)!r}, where a row of {root!r} has several rows, and so no one "
            f"value. Choose one of them with `where`, {remedy}."
        )
        return InvalidInput(detail, code="column_in_set", column=name, path=path, where=where)

    def _picking(self, link: Link) -> tuple[str, str] | None:
        """Return a column and a level that most parents have in one row of this set, and none in more."""
        table = self._layout.table(link.table)
        source, parent = (
            self._served.source(table),
            ", ".join(table.column(each).value_sql("s") for each in link.far_columns),
        )
        parents = f"count(DISTINCT ({parent}))"
        for column in table.columns if _set_size(self._layout, link) <= _FEW_ROWS else ():
            if column.kind in ("nominal", "ordinal", "boolean"):
                found = fetch_arrow(
                    self._served.tables.cursor,
                    f"SELECT {column.text_sql('s')} AS level FROM {source} s WHERE level IS NOT NULL GROUP BY level "
                    f"HAVING count(*) = {parents} AND 2 * count(*) > (SELECT {parents} FROM {source} s) "
                    "ORDER BY count(*) DESC, level LIMIT 1",
                )
                if len(found):
                    return column.name, found["level"][0].as_py()
        return None


def _over_sql(table: Table, link: Link, start: Column, end: Column) -> str:
    """SQL for when a row `s` no longer counts: once its end has passed, or the next row has begun at that end."""
    parent = ", ".join(table.column(name).value_sql("s") for name in link.far_columns)
    following = f"lead({start.value_sql('s')}) OVER (PARTITION BY {parent} ORDER BY {start.value_sql('s')})"
    ended = end.value_sql("s")
    return f"CASE WHEN {following} = {ended} THEN epoch_us({ended}) ELSE {earlier_from_sql(end, 's')} END"
