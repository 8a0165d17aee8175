"""Rows as text: what every reader gives, and all that the later steps see."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import pyarrow as pa

from kinwise.errors import InvalidInput
from kinwise.storage.sql import Cursor, first_row
from kinwise.tables.layout import ROW_COLUMN, Storage, Table
from kinwise.tables.state import Origin

# As many as any step looks at before it reads them all.
FIRST_ROWS = 1000


@dataclass(frozen=True)
class Location:
    """Where the user will find a row: in a text file by its line, and elsewhere by its number."""

    unit: Literal["line", "row"]
    number: int

    def __str__(self) -> str:
        return f"{self.unit} {self.number}"

    @property
    def fields(self) -> dict[str, Any]:
        return {self.unit: self.number}


at_line = partial(Location, "line")
at_row = partial(Location, "row")


@dataclass(frozen=True)
class Known:
    """What a reader knows of a column, so that no query need ask. It has the `first` and `last` rows' cells.

    `typed` has SQL for the values, if all cells are short integers or dates that are written in the usual way.
    """

    first: pa.ChunkedArray
    last: str | None
    typed: Mapping[Storage, str]


@dataclass(frozen=True)
class Cells:
    """A table's rows as text: SQL over `source`, which goes by the alias `s`.

    `text` gives each column's cells as VARCHAR, NULL where empty. `number` numbers the rows from 1, and `locate`
    turns such a number into where the user will find the row. `given` says which rows hold a column, where only
    some do. With `iso_first`, a time that reads as ISO 8601 is that, whatever its column's format.

    A reader may have counted the `rows`. What is `known` goes by a column's SQL, so it lapses if that is changed.
    """

    source: str
    text: dict[str, str]
    number: str
    locate: Callable[[int], Location]
    given: dict[str, str] = field(default_factory=dict)
    iso_first: bool = False
    origin: Origin = field(default_factory=Origin)
    rows: int | None = None
    known: Mapping[str, Known] = field(default_factory=dict)

    def count(self, cursor: Cursor) -> int:
        return first_row(cursor, f"SELECT count(*) FROM {self.source} s")[0] if self.rows is None else self.rows

    def first(self, name: str, rows: int) -> list[str | None] | None:
        """A column's cells in that many of the `FIRST_ROWS`, if they are known."""
        known = self.known.get(self.text[name])
        return known.first[: min(rows, self.rows or 0)].to_pylist() if known else None

    def typed(self, name: str, storage: Storage) -> str | None:
        """SQL for a column's values, if they are known to be of this type and to give all its cells back."""
        known = self.known.get(self.text[name])
        return known.typed.get(storage) if known else None


def stored_cells(table: Table, source: str) -> Cells:
    """A stored table as the text that it was read from."""
    text = {column.name: column.cell_sql("s") for column in table.columns}
    return Cells(source, text, ROW_COLUMN.value_sql("s"), at_row)


def table_error(table: str, fault: str, code: str, at: Location | None = None, **fields: Any) -> InvalidInput:
    """The refusal of a table, or of one of its rows."""
    where, located = (f", {at}", at.fields) if at else ("", {})
    return InvalidInput(f"Table {table!r}{where}: {fault}", code=code, table=table, **located, **fields)


def column_error(
    table: str, column: str, fault: str, code: str, at: Location | None = None, **fields: Any
) -> InvalidInput:
    """The refusal of a column, or of one of its cells."""
    where, located = (f", {at}", at.fields) if at else ("", {})
    detail = f"Table {table!r}, column {column!r}{where}: {fault}"
    return InvalidInput(detail, code=code, table=table, column=column, **located, **fields)
