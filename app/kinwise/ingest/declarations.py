"""What a user declared: reading it, and checking it alone."""

import io
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

import duckdb

from kinwise.errors import InvalidInput, suggest
from kinwise.ingest.cells import column_error, table_error
from kinwise.storage.sql import Cursor, first_row, literal
from kinwise.tables.counted_times import COUNTINGS
from kinwise.tables.layout import Spelling
from kinwise.tables.state import Guesses, Origin, State
from kinwise_schemas.datasets import ColumnSchema, DatasetSchema, TableSchema
from kinwise_schemas.dialects import Dialect


def declared_table(declared: DatasetSchema, table: str) -> TableSchema:
    return declared.tables.get(table) or TableSchema()


def declared_column(declared: DatasetSchema, table: str, column: str) -> ColumnSchema:
    return declared_table(declared, table).columns.get(column) or ColumnSchema()


def declared_spelling(said: ColumnSchema) -> Spelling:
    return Spelling(said.format, said.decimal or ".", tuple(said.missing or ()))


def linked_tables(declared: DatasetSchema) -> list[str]:
    return [name for link in declared.foreign_keys or () for name in (link.table, link.references)]


def key_parts(declared: DatasetSchema) -> set[tuple[str, str]]:
    """The table and column of every part of a primary or foreign key."""
    parts = {(name, column) for name, table in declared.tables.items() for column in table.primary_key or ()}
    for link in declared.foreign_keys or ():
        parts.update((link.table, column) for column in link.columns)
        parts.update((link.references, column) for column in link.referenced_columns or ())
    return parts


def with_guesses(declared: DatasetSchema, guesses: Guesses) -> DatasetSchema:
    """The schema as if the guessed keys had been declared."""
    tables = dict(declared.tables)
    for name, guess in guesses.primary_keys.items():
        tables[name] = declared_table(declared, name).model_copy(update={"primary_key": guess.columns})
    links = guesses.foreign_keys if declared.foreign_keys is None else declared.foreign_keys
    return DatasetSchema(tables=tables, foreign_keys=links)


def check_known_tables(names: Collection[str], known: Collection[str], remedy: str) -> None:
    for name in names:
        if name not in known:
            raise InvalidInput(
                f"The schema names a table {name!r}, but there is none. {suggest(name, known)} {remedy}",
                code="unknown_table",
                table=name,
            )


def with_dialects(declared: DatasetSchema, dialects: Mapping[str, Dialect]) -> DatasetSchema:
    """The schema, in which these tables' files are declared to be written so."""
    tables = dict(declared.tables)
    for name, dialect in dialects.items():
        if fields := dialect.model_dump(exclude_none=True):
            said = declared_table(declared, name)
            reasons = {field: why for field, why in (said.reasons or {}).items() if field not in fields}
            tables[name] = said.model_copy(update=fields | {"reasons": reasons or None})
    return declared.model_copy(update={"tables": tables})


def check_spellings(cursor: Cursor, declared: DatasetSchema) -> None:
    """Refuse an encoding or a date format that nothing could be read with."""
    for name, table in declared.tables.items():
        if table.encoding:
            _check_encoding(name, table.encoding)
        for column, said in table.columns.items():
            if said.format:
                _check_format(cursor, name, column, said.format)


def detected_dialect(state: State, table: str) -> dict[str, Any]:
    """What was found out of how a table's file is written, where that is neither usual nor declared."""
    origin, said = state.origins.get(table, Origin()), declared_table(state.declared, table)
    found = origin.model_dump(include={"encoding", "delimiter", "header_row"}, exclude_none=True)
    return {field: value for field, value in found.items() if getattr(said, field) is None}


def _check_encoding(table: str, encoding: str) -> None:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except LookupError as error:
        fault = f"{encoding!r} is not a known encoding. Give one such as 'utf-8', 'utf-16' or 'cp1252'."
        raise table_error(table, fault, "unknown_encoding", value=encoding) from error


def _check_format(cursor: Cursor, table: str, column: str, time_format: str) -> None:
    with suppress(duckdb.InvalidInputException):
        if time_format in COUNTINGS or (
            "%" in time_format and first_row(cursor, f"SELECT try_strptime('', {literal(time_format)})")
        ):
            return
    fault = (
        f"{time_format!r} is not a date format. Write it as strptime does, such as '%d/%m/%Y %H:%M', "
        f"or for numbers give one of {', '.join(map(repr, COUNTINGS))}."
    )
    raise column_error(table, column, fault, "invalid_format", value=time_format)
