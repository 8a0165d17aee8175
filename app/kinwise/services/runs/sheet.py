"""What a run stores, and which of it is about rows that still exist.

A run's file has a line for each scored row or, of a recommender, for each entry of a list:

    row0, row1, …    the root row's key        row_digest     its values' digest, if its table has no primary key
    item0, …         an entry's item           item_digest    the same. Each row has one more line, with no item
    reason1, …       a reason's text           named1, …      the rows that it names, as `name_of` writes them

The other columns hold the scores. No other value of a row is stored.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from kinwise.engine.arrays import Flags, Indices, indices
from kinwise.errors import Conflict
from kinwise.examples.targets import Outcome
from kinwise.services.queries.reason_columns import NAMES, SEPARATOR, name_of
from kinwise.storage.sql import fetch_arrow, literal, registered
from kinwise.tables.keys import canonical_keys, keys_from_arrow, keys_to_arrow
from kinwise.tables.layout import ROW_COLUMN, Table
from kinwise.tables.snapshots import Snapshot
from kinwise.tables.values import ARROW_TYPES

Role = Literal["row", "item"]


class Traced(BaseModel):
    """How a table's rows are found again. With no primary key, a table that was written anew may have renumbered
    them, so then the `digested` columns must be the same too.
    """

    table: str
    primary_key: tuple[str, ...]
    physical: str
    digested: tuple[str, ...]

    @classmethod
    def of(cls, table: Table, target: str | None = None) -> Self:
        digested = () if table.primary_key else tuple(each.name for each in table.columns if each.name != target)
        return cls(table=table.name, primary_key=table.primary_key, physical=table.physical, digested=digested)

    def digest_sql(self, table: Table) -> str:
        cells = ", ".join(["''", *(table.column(name).plain_text_sql("t") for name in self.digested)])
        return f"(md5_number_lower(to_json([{cells}])::VARCHAR) >> 1)::BIGINT"

    def is_renumbered(self, table: Table) -> bool:
        return not self.primary_key and table.physical != self.physical

    def table_in(self, snapshot: Snapshot) -> Table:
        table = next((each for each in snapshot.layout.tables if each.name == self.table), None)
        if table is None or table.primary_key != self.primary_key:
            raise untraceable(f"table {self.table!r} is gone, or has another primary key")
        if self.is_renumbered(table) and not set(self.digested) <= {column.name for column in table.columns}:
            raise untraceable(f"table {self.table!r} has no primary key, and has lost a column")
        return table


class Basis(BaseModel):
    """All that it takes to read and judge a run without its model's version.

    `question` is that version's request. A recommender's lists are judged at the length `k`.
    """

    question: dict[str, Any]
    traced: dict[Role, Traced]
    cutoff: int | None
    outcome: Outcome | None = None
    k: int | None = None
    new_only: bool = False


def untraceable(cause: str) -> Conflict:
    return Conflict(f"The rows of this run cannot be found any more: {cause}. Make a new run.", code="schema_changed")


def is_score(column: str) -> bool:
    """Whether judging needs a column. The reasons are most of a file."""
    return not column.startswith(("reason", "effect", "named"))


def is_name(column: str) -> bool:
    """Whether a column says which rows a line is about."""
    return column.startswith(("row", "item", "named"))


def key_columns(role: Role, parts: Sequence[pa.Array | pa.ChunkedArray]) -> dict[str, Any]:
    return {f"{role}{n}": part for n, part in enumerate(parts)}


def key_names(role: Role, table: Table) -> list[str]:
    return [f"{role}{n}" for n in range(len(table.key_columns))]


@contextmanager
def joined(
    snapshot: Snapshot, lines: pa.Table, table: Table, role: Role = "row", source: str | None = None
) -> Iterator[str]:
    """Yield SQL for the lines `p`, each with its `position`, beside its row `t` of the table or of a `source`."""
    pairs = zip(table.key_columns, key_names(role, table), strict=True)
    same = " AND ".join(f"{column.value_sql('t')} = p.{name}" for column, name in pairs)
    with registered(snapshot.cursor, lines.append_column("position", pa.array(np.arange(len(lines))))) as name:
        yield f"{name} p LEFT JOIN {source or snapshot.source(table)} t ON {same}"


def looked_up(
    snapshot: Snapshot, lines: pa.Table, table: Table, sql: str, role: Role = "row", source: str | None = None
) -> pa.ChunkedArray:
    """For each line, the value of some SQL about its row `t`."""
    needed = [name for name in lines.column_names if name.startswith(role)]
    with joined(snapshot, lines.select(needed), table, role, source) as rows:
        return fetch_arrow(snapshot.cursor, f"SELECT {sql} FROM {rows} ORDER BY p.position")[0]


def row_numbers(snapshot: Snapshot, lines: pa.Table, table: Table, role: Role) -> Indices:
    """The `_row` of each line's row or item, or 0 if it has none."""
    return indices(looked_up(snapshot, lines, table, f"coalesce({ROW_COLUMN.value_sql('t')}, 0)", role))


def sealed(basis: Basis, lines: pa.Table, snapshot: Snapshot) -> pa.Table:
    """New lines as they are stored: with digests, and with only those names in their reasons that are of real rows."""
    for role, traced in basis.traced.items():
        if not traced.primary_key:
            table = traced.table_in(snapshot)
            digests = looked_up(snapshot, lines, table, traced.digest_sql(table), role)
            lines = lines.append_column(f"{role}_digest", digests)
    for column in _named(lines):
        names = lines[column].combine_chunks()
        real = _exist(snapshot, names.flatten())
        ends = np.bincount(names.value_parent_indices().to_numpy()[real], minlength=len(lines)).cumsum()
        kept = pa.ListArray.from_arrays(np.r_[0, ends].astype(np.int32), names.flatten().filter(real), NAMES)
        lines = _with(lines, column, kept)
    return lines


def present(basis: Basis, lines: pa.Table, snapshot: Snapshot) -> tuple[pa.Table, bool]:
    """The lines without those of deleted rows and items, and without the reasons that name a deleted row; and whether
    anything was left out. Every reply is made from these, and erasing stores them.
    """
    erased = False
    for role, traced in basis.traced.items():
        table = traced.table_in(snapshot)
        lines = _rekeyed(lines, table, role)
        test = f"{ROW_COLUMN.value_sql('t')} IS NOT NULL"
        if traced.is_renumbered(table):
            test += f" AND {traced.digest_sql(table)} = p.{role}_digest"
        found = looked_up(snapshot, lines, table, f"p.{role}0 IS NULL OR ({test})", role)
        if not pc.all(found, min_count=0).as_py():
            lines, erased = lines.filter(found), True
    for column in _named(lines):
        names = lines[column].combine_chunks()
        if len(naming := names.value_parent_indices().to_numpy()[~_exist(snapshot, names.flatten())]):
            kept = pa.array(np.arange(len(lines)), mask=np.isin(np.arange(len(lines)), naming))
            for each in {column.replace("named", part) for part in ("named", "reason", "effect")}:
                lines = _with(lines, each, lines[each].take(kept)) if each in lines.column_names else lines
            erased = True
    return lines, erased


def _named(lines: pa.Table) -> list[str]:
    return [name for name in lines.column_names if name.startswith("named")]


def _with(lines: pa.Table, name: str, values: pa.Array | pa.ChunkedArray) -> pa.Table:
    return lines.set_column(lines.column_names.index(name), name, values)


def _exist(snapshot: Snapshot, names: pa.Array) -> Flags:
    distinct = names.unique()
    wanted = {name.partition(SEPARATOR)[0] for name in distinct.to_pylist()}
    found = np.zeros(len(names), bool)
    for table in (each for each in snapshot.layout.tables if each.name in wanted):
        key = " || ', ' || ".join(f"{column.value_sql('t')}::VARCHAR" for column in table.key_columns)
        stored = f"SELECT {literal(name_of(table.name, ''))} || {key} FROM {snapshot.source(table)} t"
        with registered(snapshot.cursor, pa.table({"name": distinct})) as asked:
            there = fetch_arrow(snapshot.cursor, f"SELECT name FROM {asked} WHERE name IN ({stored})")[0]
        found |= pc.is_in(names, there.combine_chunks()).to_numpy(zero_copy_only=False)
    return found


def _rekeyed(lines: pa.Table, table: Table, role: Role) -> pa.Table:
    """With keys as the table has them now: a later row can turn a column of numbers into text."""
    names = key_names(role, table)
    if [lines[name].type for name in names] == [ARROW_TYPES[column.storage] for column in table.key_columns]:
        return lines
    keyed = lines[names[0]].is_valid().to_numpy()
    keys = keys_from_arrow(table, lines.select(names).filter(keyed).columns)
    parts = keys_to_arrow(table, canonical_keys(table, keys))
    places = pa.array(keyed.cumsum() - 1, mask=~keyed)
    for name, part in zip(names, parts, strict=True):
        lines = _with(lines, name, part.take(places))
    # A key that cannot be of the new type names no row.
    return lines.filter(np.all([lines[name].is_valid().to_numpy() for name in names], axis=0) | ~keyed)
