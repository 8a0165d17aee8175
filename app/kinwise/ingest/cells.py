"""Rows as text: what every reader gives, and all that the later steps see."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from kinwise.errors import InvalidInput
from kinwise.storage.sql import Cursor, first_row
from kinwise.tables.layout import ROW_COLUMN, Table
from kinwise.tables.origins import Origin


@dataclass(frozen=True)
class Place:
    """Where a row came from, in words and as an error's fields."""

    words: str
    fields: dict[str, Any]


@dataclass(frozen=True)
class Cells:
    """SQL over `source`, which goes by the alias `s`.

    `text` gives each column's cells as VARCHAR, NULL where empty. `number` numbers the rows from 1, and `place`
    turns such a number into where the user will find the row. `given` says which rows hold a column, where only
    some do. With `iso_first`, a time that reads as ISO 8601 is that, whatever its column's format.
    """

    source: str
    text: dict[str, str]
    number: str
    place: Callable[[int], Place]
    given: dict[str, str] = field(default_factory=dict)
    iso_first: bool = False
    origin: Origin = field(default_factory=Origin)


def stored_cells(table: Table, source: str) -> Cells:
    """A stored table as the text that it was read from."""
    text = {column.name: column.cell_sql("s") for column in table.columns}
    return Cells(source, text, ROW_COLUMN.value_sql("s"), numbered_row)


def holds_digits(cursor: Cursor, cells: Cells, column: str) -> bool:
    """Whether a column has values, and all of them are whole numbers."""
    test = f"bool_and(regexp_full_match({cells.text[column]}, '[+-]?[0-9]+'))"
    return bool(first_row(cursor, f"SELECT {test} FROM {cells.source} s")[0])


def numbered_row(number: int) -> Place:
    return Place(f"row {number}", {"row": number})


def cell_error(table: str, column: str, place: Place, fault: str, *, code: str, **fields: Any) -> InvalidInput:
    return InvalidInput(
        f"Table {table!r}, column {column!r}, {place.words}: {fault}",
        code=code,
        table=table,
        column=column,
        **place.fields,
        **fields,
    )
