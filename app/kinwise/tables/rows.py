"""Stored rows as clients see them."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np
import pyarrow as pa

from kinwise.engine.arrays import Indices, indices
from kinwise.storage.sql import Cursor, fetch_arrow, first_row, registered
from kinwise.tables.filters import order_sql, table_fields, where_sql
from kinwise.tables.keys import Key, keys_from_arrow, keys_to_arrow
from kinwise.tables.layout import ROW_COLUMN, Column, Table
from kinwise.tables.snapshots import Snapshot
from kinwise.tables.values import json_value
from kinwise_schemas.common import Condition

Row = dict[str, Any]


def row_select(table: Table, alias: str) -> str:
    """The select list that `rows_from_arrow` reads. Its names all start with `row_`."""
    return ", ".join(f"{_shown_sql(column, alias)} AS row_{column.slot}" for column in table.shown_columns)


def rows_from_arrow(table: Table, arrow: pa.Table) -> list[Row]:
    """Rows ready for JSON, from a result that holds `row_select`, and perhaps more."""
    names = [column.name for column in table.shown_columns]
    cells = [map(json_value, arrow[f"row_{column.slot}"].to_pylist()) for column in table.shown_columns]
    return [dict(zip(names, row, strict=True)) for row in zip(*cells, strict=True)]


def rows_by_key(snapshot: Snapshot, table: Table, keys: Sequence[Key]) -> list[Row | None]:
    """The row of each canonical key, or None where there is none."""
    with registered(snapshot.cursor, keys_table(table, keys)) as wanted:
        found = fetch_arrow(
            snapshot.cursor,
            f"SELECT k.position, {row_select(table, 't')} "
            f"FROM {wanted} k JOIN {snapshot.source(table)} t ON {same_key_sql(table, 'k', 't')}",
        )
    by_position = dict(zip(found["position"].to_pylist(), rows_from_arrow(table, found), strict=True))
    return [by_position.get(position) for position in range(len(keys))]


def all_keys(snapshot: Snapshot, table: Table) -> tuple[Indices, list[Key]]:
    """Each row's number, and its key."""
    numbers, found = _numbered(snapshot, table, [column.value_sql("t") for column in table.key_columns])
    return numbers, keys_from_arrow(table, found.columns)


def numbers_passing(snapshot: Snapshot, table: Table, where: Sequence[Condition]) -> Indices:
    return _numbered(snapshot, table, [], where)[0]


def _numbered(
    snapshot: Snapshot, table: Table, columns: Sequence[str], where: Sequence[Condition] = ()
) -> tuple[Indices, pa.Table]:
    predicate, params = where_sql(where, table_fields(table, "t"))
    selected = ", ".join([ROW_COLUMN.value_sql("t"), *columns])
    found = fetch_arrow(snapshot.cursor, f"SELECT {selected} FROM {snapshot.source(table)} t WHERE {predicate}", params)
    return indices(found.column(0)), found.remove_column(0)


def page_rows(
    snapshot: Snapshot,
    table: Table,
    *,
    where: Sequence[Condition],
    sort: str | None,
    offset: int,
    limit: int,
    among: Indices | None = None,
) -> tuple[list[Row], int]:
    """One page of the rows that pass `where`, and how many pass in all. Ties keep their order of arrival.

    With `among`, only the rows with those numbers are listed.
    """
    resolve = table_fields(table, "t")
    predicate, params = where_sql(where, resolve)
    order = ", ".join([*([order_sql(sort, resolve)] if sort else []), ROW_COLUMN.value_sql("t")])
    with ExitStack() as views:
        passing = f"FROM {snapshot.source(table)} t{among_sql(views, snapshot.cursor, among)} WHERE {predicate}"
        (total,) = first_row(snapshot.cursor, f"SELECT count(*) {passing}", params)
        page = fetch_arrow(
            snapshot.cursor,
            f"SELECT {row_select(table, 't')} {passing} ORDER BY {order} LIMIT {limit:d} OFFSET {min(offset, total):d}",
            params,
        )
    return rows_from_arrow(table, page), total


def among_sql(views: ExitStack, cursor: Cursor, numbers: Indices | None, alias: str = "t") -> str:
    """A join that keeps the rows with these numbers, or nothing for None. It holds until `views` is closed."""
    if numbers is None:
        return ""
    wanted = views.enter_context(registered(cursor, pa.table({"number": numbers})))
    return f" SEMI JOIN {wanted} among ON among.number = {ROW_COLUMN.value_sql(alias)}"


def numbers_by_key(cursor: Cursor, source: str, table: Table, keys: pa.Table) -> Indices:
    """The number of each of the rows in a `keys_table`, all of which exist."""
    with registered(cursor, keys) as wanted:
        rows = f"{wanted} k JOIN {source} t ON {same_key_sql(table, 'k', 't')}"
        return indices(fetch_arrow(cursor, f"SELECT {ROW_COLUMN.value_sql('t')} FROM {rows} ORDER BY k.position")[0])


def select_by_number(cursor: Cursor, source: str, numbers: Indices, columns: str) -> pa.Table:
    """These columns of the rows `t` that have these numbers, in their order. A number may come several times."""
    distinct, places = np.unique(numbers, return_inverse=True)
    with ExitStack() as views:
        rows = f"{source} t{among_sql(views, cursor, distinct)}"
        found = fetch_arrow(cursor, f"SELECT {ROW_COLUMN.value_sql('t')} AS numbered, {columns} FROM {rows}")
    return found.remove_column(0).take(np.argsort(indices(found[0]), kind="stable")[places])


def keys_table(table: Table, keys: Sequence[Key]) -> pa.Table:
    """Canonical keys under the stored names of the key columns, each with its `position`."""
    parts = {
        f"v{column.slot}": part for column, part in zip(table.key_columns, keys_to_arrow(table, keys), strict=True)
    }
    return pa.table({"position": pa.array(range(len(keys)), pa.int64()), **parts})


def same_key_sql(table: Table, left: str, right: str) -> str:
    return " AND ".join(f"{column.value_sql(left)} = {column.value_sql(right)}" for column in table.key_columns)


def _shown_sql(column: Column, alias: str) -> str:
    if column.storage == "TIMESTAMP":
        return f"replace({column.plain_text_sql(alias)}, ' ', 'T')"
    return column.value_sql(alias)
