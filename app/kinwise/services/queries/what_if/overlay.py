"""Tables as they would be with a few rows changed, added or removed."""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

import pyarrow as pa

from kinwise.examples.fetch.reach import Tables
from kinwise.ingest.json_rows import typed_rows
from kinwise.storage.sql import fetch_arrow, first_row, registered
from kinwise.tables.layout import ROW_COLUMN, Column, Table
from kinwise.tables.values import json_value, stored_value

_NUMBER = f"v{ROW_COLUMN.slot}"


class Overlay(ExitStack):
    """Rows in memory that stand in for stored ones. A row is an Arrow table of one, with the stored columns.

    What `source` returns holds until the overlay is closed.
    """

    def __init__(self, tables: Tables) -> None:
        super().__init__()
        self._tables = tables
        # By table and row number. A row that was removed is None.
        self._rows: dict[str, dict[int, pa.Table | None]] = {}
        self._sources: dict[str, str] = {}

    def source(self, table: Table) -> str:
        """The changed table in SQL."""
        stored = self._tables.source(table)
        if not (rows := self._rows.get(table.name)):
            return stored
        if table.name not in self._sources:
            parts = [f"SELECT {_stored(table)} FROM {stored} WHERE {_NUMBER} NOT IN ({', '.join(map(str, rows))})"]
            if held := [row for row in rows.values() if row is not None]:
                view = self.enter_context(registered(self._tables.cursor, pa.concat_tables(held)))
                parts.append(f"SELECT {_stored(table)} FROM {view}")
            self._sources[table.name] = f"({' UNION ALL '.join(parts)})"
        return self._sources[table.name]

    def find(self, table: Table, values: Mapping[str, Any]) -> pa.Table | None:
        """The row that has these values in these columns."""
        columns = [table.column(name) for name in values]
        params = [stored_value(values[each.name], each.storage, each.spelling) for each in columns]
        same = " AND ".join(f"{column.value_sql('t')} = ?" for column in columns)
        query = f"SELECT {_stored(table)} FROM {self.source(table)} t WHERE {same} LIMIT 1"
        found = fetch_arrow(self._tables.cursor, query, params)
        return found if len(found) else None

    def highest(self, table: Table, column: Column) -> int:
        """The greatest value of a column of numbers, or 0. Rows that were removed count, since others may name them."""
        value, sources = column.value_sql("t"), (self._tables.source(table), self.source(table))
        greatest = ", ".join(f"(SELECT max({value}) FROM {source} t)" for source in sources)
        return int(first_row(self._tables.cursor, f"SELECT greatest({greatest}, 0)")[0])

    def change(self, table: Table, row: pa.Table, values: Mapping[str, Any], place: str) -> None:
        typed = typed_rows(self._tables.cursor, table, [values], lambda _: place)
        changed = {name for column in values for name in table.column(column).physical}
        cells = {name: (typed if name in changed else row)[name] for name in typed.column_names}
        self._put(table, row[_NUMBER][0].as_py(), pa.table(cells, typed.schema))

    def add(self, table: Table, values: Mapping[str, Any], place: str) -> None:
        number = values.get(ROW_COLUMN.name) or max([table.last_row, *self._rows.get(table.name, ())]) + 1
        row = typed_rows(self._tables.cursor, table, [values], lambda _: place)
        self._put(table, number, row.set_column(row.column_names.index(_NUMBER), _NUMBER, pa.array([number])))

    def remove(self, table: Table, row: pa.Table) -> None:
        self._put(table, row[_NUMBER][0].as_py(), None)

    def _put(self, table: Table, number: int, row: pa.Table | None) -> None:
        self._rows.setdefault(table.name, {})[number] = row
        self._sources.pop(table.name, None)


def cells_of(table: Table, row: pa.Table) -> dict[str, Any]:
    """A row as JSON would give it."""
    return {column.name: json_value(row[f"v{column.slot}"][0].as_py()) for column in table.shown_columns}


def _stored(table: Table) -> str:
    return ", ".join(name for column in (ROW_COLUMN, *table.columns) for name in column.physical)
