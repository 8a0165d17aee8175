"""The root rows that examples start from: stored ones, or ones sent inline."""

from collections.abc import Sequence
from contextlib import ExitStack

import numpy as np
import pyarrow as pa

from kinwise.engine.arrays import Indices, indices
from kinwise.examples.fetch.reach import Given, Tables, needed_columns, order_list, select_list
from kinwise.examples.places import Link
from kinwise.examples.plan import Plan
from kinwise.storage.sql import fetch_arrow, registered
from kinwise.tables.keys import Key, keys_from_arrow
from kinwise.tables.layout import ROW_COLUMN, Column, Table
from kinwise.tables.rows import among_sql, keys_table, numbers_by_key, same_key_sql, select_by_number


def stored_roots(
    tables: Tables, plan: Plan, keys: Sequence[Key] | None = None, *, target: bool = False, among: Indices | None = None
) -> pa.Table:
    """The rows with these keys, or all, each once and in an order that does not depend on the file's.

    With `target`, more columns hold its value, its spelling and when it was known. They never enter a forest.
    With `among`, only the rows with those numbers are read.
    """
    table = tables.layout.table(plan.root.table)
    times = [table.column(name) for name in plan.known_after.times] if target and plan.known_after else []
    columns, order = f"-1::BIGINT AS given, {select_list(plan.root, table, times)}", order_list(plan.root, table)
    if target and plan.target is not None:
        column = table.column(plan.target)
        columns += f", {column.value_sql('t')} AS target, {column.text_sql('t')} AS spelling"
        order += [] if table.primary_key else ["target", *(f"v{time.slot}" for time in times)]
    order += [] if table.primary_key else [f"v{ROW_COLUMN.slot}"]
    with ExitStack() as views:
        source = chosen_rows(views, tables, table, keys) + among_sql(views, tables.cursor, among)
        return fetch_arrow(tables.cursor, f"FROM (SELECT {columns} FROM {source}) ORDER BY {', '.join(order)}")


def numbered_keys(tables: Tables, plan: Plan, among: Indices | None = None) -> pa.Table:
    """The number and then the key of each row that has any `as_of` it needs, in order of key."""
    table = tables.layout.table(plan.root.table)
    keys = ", ".join(column.value_sql("t") for column in table.key_columns)
    timed = f"{table.column(plan.as_of).value_sql('t')} NOTNULL" if plan.as_of else "true"
    with ExitStack() as views:
        source = f"{tables.source(table)} t{among_sql(views, tables.cursor, among)}"
        query = f"SELECT {ROW_COLUMN.value_sql('t')} AS number, {keys} FROM {source} WHERE {timed} ORDER BY {keys}"
        return fetch_arrow(tables.cursor, query)


def numbered_roots(tables: Tables, plan: Plan, numbers: Indices) -> pa.Table:
    """The rows with these numbers, in their order."""
    table = tables.layout.table(plan.root.table)
    columns = f"-1::BIGINT AS given, {select_list(plan.root, table)}"
    return select_by_number(tables.cursor, tables.source(table), numbers, columns)


def chosen_rows(views: ExitStack, tables: Tables, table: Table, keys: Sequence[Key] | None) -> str:
    """SQL for the rows `t` with these keys, or all. It holds until `views` is closed."""
    if keys is None:
        return f"{tables.source(table)} t"
    wanted = views.enter_context(registered(tables.cursor, keys_table(table, keys)))
    return f"{tables.source(table)} t SEMI JOIN {wanted} k ON {same_key_sql(table, 'k', 't')}"


def joined_sql(tables: Tables, root: Table, links: Sequence[Link]) -> str:
    """The root `e0` joined to the tables `e1`, `e2`, … of a path."""
    joins, near = [f"{tables.source(root)} e0"], root
    for n, link in enumerate(links, 1):
        far = tables.layout.table(link.table)
        same = (
            f"{near.column(own).value_sql(f'e{n - 1}')} = {far.column(other).value_sql(f'e{n}')}"
            for own, other in zip(link.near_columns, link.far_columns, strict=True)
        )
        joins.append(f"{tables.source(far)} e{n} ON {' AND '.join(same)}")
        near = far
    return " JOIN ".join(joins)


def inline_roots(tables: Tables, plan: Plan, given: Given) -> pa.Table:
    """The inline rows, in their order."""
    columns = select_list(plan.root, tables.layout.table(plan.root.table))
    with registered(tables.cursor, given.rows.append_column("given", pa.array(np.arange(len(given.rows))))) as rows:
        return fetch_arrow(tables.cursor, f"SELECT t.given, {columns} FROM {rows} t ORDER BY t.given")


def fingerprints(tables: Tables, plan: Plan, keys: Sequence[Key]) -> Indices:
    """For each key, a number that stands for all that the plan reads of its root row; −1 if there is no such row."""
    table = tables.layout.table(plan.root.table)
    cells = ", ".join(column.plain_text_sql("t") for column in needed_columns(plan.root, table))
    # MD5, because these are stored, and DuckDB's own hash may change between its releases.
    digest = f"(md5_number_lower(to_json([{cells}])::VARCHAR) >> 1)::BIGINT"
    with registered(tables.cursor, keys_table(table, keys)) as wanted:
        found = fetch_arrow(
            tables.cursor,
            f"SELECT CASE WHEN {ROW_COLUMN.value_sql('t')} IS NULL THEN -1 ELSE {digest} END AS digest "
            f"FROM {wanted} k LEFT JOIN {tables.source(table)} t ON {same_key_sql(table, 'k', 't')} "
            "ORDER BY k.position",
        )
    return indices(found["digest"])


def root_values(tables: Tables, table: Table, keys: Sequence[Key], column: Column) -> pa.ChunkedArray:
    """One column of the stored rows with these keys, in their order."""
    with registered(tables.cursor, keys_table(table, keys)) as wanted:
        return fetch_arrow(
            tables.cursor,
            f"SELECT {column.value_sql('t')} AS value FROM {wanted} k "
            f"JOIN {tables.source(table)} t ON {same_key_sql(table, 'k', 't')} ORDER BY k.position",
        )["value"]


def numbers_of(tables: Tables, plan: Plan, roots: pa.Table) -> Indices:
    """The number that the table gave each of these stored root rows."""
    table = tables.layout.table(plan.root.table)
    keys = roots.select([f"v{column.slot}" for column in table.key_columns])
    keys = keys.append_column("position", pa.array(np.arange(len(roots))))
    return numbers_by_key(tables.cursor, tables.source(table), table, keys)


def keys_in(table: Table, data: pa.Table) -> list[Key]:
    """The keys of rows that hold the table's key columns. An inline row's may be, or hold, None."""
    return keys_from_arrow(table, [data[f"v{column.slot}"] for column in table.key_columns])
