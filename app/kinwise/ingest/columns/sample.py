"""Cheap looks at a stored table, for the warnings that are made at every change."""

from collections.abc import Iterator, Sequence

from kinwise.ingest.columns.numbered_times import LEAST_SUSPECT
from kinwise.ingest.columns.parser import has_form_sql, missing_sql, without_missing
from kinwise.storage.sql import first_row
from kinwise.tables.layout import ROW_COLUMN, Column, Spelling, Table
from kinwise.tables.snapshots import Snapshot
from kinwise.tables.state import Form
from kinwise.tables.values import json_value

# Enough to show what a column looks like, and cheap to read at every change.
_HEAD_ROWS = 500
# Enough for a first look, which rules most columns out.
_GLANCED_ROWS = 20
_ROW = ROW_COLUMN.value_sql("t")


class Sample:
    def __init__(self, snapshot: Snapshot, table: Table) -> None:
        self.cursor, self.table, self.source = snapshot.cursor, table, f"{snapshot.source(table)} t"

    def _head(self, select: str, rows: int) -> list[tuple]:
        # A few rows more are read sooner than a limit is planned.
        limit = f"LIMIT {rows}" if self.table.rows > _HEAD_ROWS else ""
        return self.cursor.execute(f"SELECT {select} FROM {self.source} {limit}").fetchall()[:rows]

    def first_rows(self) -> list[list[str]]:
        cells = ", ".join(f"coalesce({column.cell_sql('t')}, '')" for column in self.table.columns)
        return [*map(list, self._head(cells, _GLANCED_ROWS))]

    def first_texts(self, columns: Sequence[Column]) -> Iterator[list[str]]:
        """Each column's first values, looked for further down where the first rows have none."""
        if not columns:
            return
        texts = [column.text_sql("t") for column in columns]
        head = self._head(", ".join(texts), _HEAD_ROWS)
        for index, text in enumerate(texts):
            found = [row[index] for row in head if row[index] is not None]
            if not found and self.table.rows > _HEAD_ROWS:
                query = f"SELECT {text} FROM {self.source} WHERE {text} IS NOT NULL LIMIT {_HEAD_ROWS}"
                found = [cell for (cell,) in self.cursor.execute(query).fetchall()]
            yield without_missing(found)

    def with_large_numbers(self, columns: Sequence[Column]) -> set[Column]:
        """The columns whose first rows hold a number that could be a time, or no number."""
        if not columns:
            return set()
        values = ", ".join(column.value_sql("t") for column in columns)
        head = self._head(values, _GLANCED_ROWS)
        largest = (
            max((each for each in cells if each is not None), default=LEAST_SUSPECT)
            for cells in zip(*head, strict=True)
        )
        return {column for column, number in zip(columns, largest, strict=False) if number >= LEAST_SUSPECT}

    def example(self, column: Column, test: str) -> str | None:
        """How the first cell that passes a test is read."""
        cell = f"{column.cell_sql('t')}, {column.value_sql('t')}"
        found = first_row(self.cursor, f"SELECT {cell} FROM {self.source} WHERE {test} LIMIT 1")
        return f"{found[0]!r} is read as {'missing' if found[1] is None else json_value(found[1])}" if found else None

    def first_misfit(self, column: Column, form: Form, spelling: Spelling) -> tuple[int, str] | None:
        """The first row and value that keep a column from having this form."""
        text = column.value_sql("t")
        fits = f"{has_form_sql(text, form, spelling)} OR {missing_sql(text, spelling, usual=True)}"
        query = f"SELECT {_ROW}, {text} FROM {self.source} WHERE {text} IS NOT NULL AND NOT ({fits}) LIMIT 1"
        found = first_row(self.cursor, query)
        return (found[0], found[1]) if found else None
