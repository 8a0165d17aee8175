"""Rows that come as JSON objects. They are spelt as a file would spell them, and then read as a file is."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from functools import partial
from itertools import chain
from typing import Any

import pyarrow as pa

from kinwise.errors import InvalidInput
from kinwise.ingest.cells import Cells, at_row
from kinwise.ingest.columns.parser import typed_select, unread_fault, unread_sql
from kinwise.ingest.declarations import declared_column, declared_spelling
from kinwise.storage.sql import Cursor, fetch_arrow, fresh_name, registered
from kinwise.tables.layout import ROW_COLUMN, Column, Table, unknown_column
from kinwise.tables.state import ColumnStats, State
from kinwise.tables.values import ARROW_TYPES, MAX_SAFE_INTEGER, stored_value, text_of

Rows = Sequence[Mapping[str, Any]]
# They are gone through more than once, and need not all be in memory.
JsonRows = Iterable[Mapping[str, Any]]
# By column.
Values = Mapping[str, Sequence[Any]]
RowLabel = Callable[[int], str]

# Bounds the Python objects that are held at once.
_BATCH_CELLS = 50_000
_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


def stage_json(cursor: Cursor, table: str, rows: JsonRows, state: State) -> Cells:
    """The cells of rows for a stored or declared table. They last as long as the cursor."""
    known = {column.name: column for stored in state.layout.tables if stored.name == table for column in stored.columns}
    places: dict[str, int] = {}
    parts, done = [], 0
    for batch in _batches(rows):
        data = {"number": pa.array(range(done + 1, done + len(batch) + 1), pa.int64())}
        for name in dict.fromkeys(chain.from_iterable(batch)):
            index = places.setdefault(name, len(places))
            spelling = declared_spelling(declared_column(state.declared, table, name))
            column = known.get(name) or Column(name, "nominal", "VARCHAR", index + 1, spelling=spelling)
            values = [row.get(name) for row in batch]
            if (stats := state.stats.get(table, {}).get(name)) and column.storage == "DOUBLE":
                values = _without_marks(values, stats)
            data[f"c{index}"] = _spell_column(table, column, values, partial(_row_label, done))
            data[f"g{index}"] = pa.array([name in row for row in batch])
        parts.append(pa.table(data))
        done += len(batch)
    source = fresh_name("json")
    cursor.register(source, pa.concat_tables(parts, promote_options="default"))
    text = {name: f"s.c{index}" for name, index in places.items()}
    given = {name: f"(s.g{index} IS TRUE)" for name, index in places.items()}
    return Cells(source, text, "s.number", at_row, given, iso_first=True)


def _batches(rows: JsonRows) -> Iterator[Rows]:
    """One batch at least. A list or an object in a cell, which may be of any size and will be refused, ends one."""
    batch: list[Mapping[str, Any]] = []
    cells = 0
    for row in rows:
        batch.append(row)
        cells += 1 + len(row)
        if cells >= _BATCH_CELLS or not {list, dict}.isdisjoint(map(type, row.values())):
            yield batch
            batch, cells = [], 0
    yield batch


def _row_label(before: int, position: int) -> str:
    return f"Row {before + position + 1}"


def typed_rows(cursor: Cursor, table: Table, rows: Rows, label: RowLabel) -> pa.Table:
    """`typed_columns` of rows, whose names are checked first."""
    _check_names(table, rows, label)
    names = set(chain.from_iterable(rows))
    return typed_columns(cursor, table, {name: [row.get(name) for row in rows] for name in names}, len(rows), label)


def typed_columns(cursor: Cursor, table: Table, given: Values, count: int, label: RowLabel) -> pa.Table:
    """That many rows as the table would store them, in order, with the columns that are not `given` missing.

    `label(i)` starts the message about a fault in row `i`. A key value that cannot be of its column's type is no
    fault: it is missing, and so matches no stored row. `cell_sql` still gives its text.
    """
    columns = (ROW_COLUMN, *table.columns)
    arrays: dict[str, Any] = {}
    to_read = []
    for column in (column for column in columns if column.name in given):
        values = given[column.name]
        if all(_is_stored_as_is(column, value) for value in values):
            arrays[f"v{column.slot}"] = pa.array(values, ARROW_TYPES[column.storage])
        else:
            to_read.append(column)
    if to_read:
        read = _read(cursor, table, to_read, given, label)
        arrays.update(zip(read.column_names, read.columns, strict=True))
    return pa.table(
        {
            name: arrays[name] if name in arrays else pa.nulls(count, ARROW_TYPES[storage])
            for column in columns
            for name, storage in column.physical.items()
        }
    )


def _check_names(table: Table, rows: Rows, label: RowLabel) -> None:
    known = dict.fromkeys(column.name for column in table.shown_columns)
    for position, row in enumerate(rows):
        for name in row:
            if name not in known:
                error = unknown_column(table.name, name, known)
                raise InvalidInput(f"{label(position)}: {error.detail}", code=error.code, **error.fields)


def _is_stored_as_is(column: Column, value: Any) -> bool:
    """Whether a value needs no reading. Most do not, and planning SQL for a wide table takes many milliseconds."""
    if value is None:
        return True
    if column.spelling.missing:
        return False
    if type(value) is int:
        return column.storage in ("BIGINT", "DOUBLE") and abs(value) <= MAX_SAFE_INTEGER
    if type(value) is str:
        allowed = value in column.levels if column.levels else value != "" and value.isascii()
        return column.storage == "VARCHAR" and allowed
    return type(value) is float and column.storage == "DOUBLE" and math.isfinite(value)


def _read(cursor: Cursor, table: Table, columns: Sequence[Column], given: Values, label: RowLabel) -> pa.Table:
    spelt = pa.table(
        {f"c{column.slot}": _spell_column(table.name, column, given[column.name], label) for column in columns}
    )
    tests = {column: test for column in columns if column.kind != "key" and (test := unread_sql(column, "t"))}
    flags = "".join(f", {test} AS unread{column.slot}" for column, test in tests.items())
    with registered(cursor, spelt) as source:
        text = {column.name: f"s.c{column.slot}" for column in columns}
        cells = Cells(source, text, "NULL", at_row, iso_first=True)
        read = fetch_arrow(cursor, f"SELECT t.*{flags} FROM ({typed_select(cells, columns, {})}) t")
    for column in tests:
        if True in (unread := read[f"unread{column.slot}"].to_pylist()):
            position = unread.index(True)
            code, fault = unread_fault(column, spelt[f"c{column.slot}"][position].as_py())
            raise _refusal(table.name, column, label(position), fault, code, value=given[column.name][position])
    return read


def _spell_column(table: str, column: Column, values: Sequence[Any], label: RowLabel) -> pa.Array:
    types = set(map(type, values))
    is_plain_number = types == {float} and column.storage == "DOUBLE" and column.spelling.decimal == "."
    if types == {int} or (is_plain_number and all(map(math.isfinite, values))):
        return pa.array(list(map(str, values)), pa.string())
    cells = []
    for position, value in enumerate(values):
        if value is None or (type(value) is str and value.isascii()):
            cells.append(value or None)
        elif type(value) is float and column.storage == "DOUBLE" and math.isfinite(value):
            cells.append(str(value).replace(".", column.spelling.decimal))
        elif _is_cell(value, column):
            cells.append(_spell(value, column))
        else:
            fault = "a cell holds Unicode text, a finite number, true, false or null. Correct the value."
            raise _refusal(table, column, label(position), fault, "invalid_value")
    return pa.array(cells, pa.string())


def _is_cell(value: Any, column: Column) -> bool:
    if isinstance(value, str):
        return stored_value(value, "VARCHAR", column.spelling) is not None
    return isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))


def _spell(value: bool | int | float | str, column: Column) -> str:
    text = text_of(value)
    if isinstance(value, str | bool):
        return text
    if column.storage == "DOUBLE" or (column.levels and text not in column.levels and str(value) in column.levels):
        text = str(value)
    return text.replace(".", column.spelling.decimal)


def _without_marks(values: list[Any], stats: ColumnStats) -> list[Any]:
    """Spell a fraction as in `1234e-3`, where the column's other decimal mark may yet be declared."""
    if stats.alternative:
        return [_with_exponent(each) if isinstance(each, float) and math.isfinite(each) else each for each in values]
    if stats.convention:
        return values
    return [
        # Writing a number out takes long, so it must first seem to have a third decimal.
        _with_exponent(each)
        if isinstance(each, float) and 0.05 < each * 100 % 1 < 0.95 and _LIKE_THOUSANDS.fullmatch(str(each))
        else each
        for each in values
    ]


def _with_exponent(value: float) -> str:
    sign, digits, exponent = Decimal(text_of(value)).as_tuple()
    return f"{'-' * sign}{''.join(map(str, digits))}{f'e{exponent}' if exponent else ''}"


def _refusal(table: str, column: Column, label: str, fault: str, code: str, **fields: Any) -> InvalidInput:
    detail = f"{label}, table {table!r}, column {column.name!r}: {fault}"
    return InvalidInput(detail, code=code, table=table, column=column.name, **fields)
