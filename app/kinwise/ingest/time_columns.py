"""The column that says when a table's row came to be."""

import re
from collections.abc import Iterator

from kinwise.errors import InvalidInput
from kinwise.ingest.names import words
from kinwise.store.layout import Table
from kinwise_schemas.common import Notice
from kinwise_schemas.datasets import TableSchema

_LATER = re.compile(
    r"updated?|modified|changed|last|latest|end|ended|until|closed?|cancel+ed|due|expir.*|deleted|churn.*"
)


def time_column(table: Table, said: TableSchema) -> str | None:
    times = _times(table)
    if "time_column" not in said.model_fields_set:
        return times[0] if len(times) == 1 else None
    if said.time_column is not None and said.time_column not in times:
        raise InvalidInput(
            f"Table {table.name!r}, column {said.time_column!r}: a `time_column` must be a datetime, and this is "
            f"{table.column(said.time_column).kind}. Change its kind, or set `time_column` to null.",
            code="invalid_time_column",
            table=table.name,
            column=said.time_column,
        )
    return said.time_column


def time_reason(table: Table, said: TableSchema) -> str | None:
    """None where nothing was chosen."""
    if "time_column" in said.model_fields_set or not (times := _times(table)):
        return None
    if table.time_column:
        return f"{table.time_column!r} is the table's only datetime column."
    return f"There are several datetime columns: {', '.join(map(repr, times))}. Declare the one that dates a row."


def time_doubts(table: Table, said: TableSchema) -> Iterator[Notice]:
    if table.time_column and time_reason(table, said) and any(map(_LATER.fullmatch, words(table.time_column))):
        yield Notice(
            code="doubtful_time_column",
            detail=f"Table {table.name!r}, column {table.time_column!r}: as the only datetime it is the `time_column`, "
            "by which `as_of` hides rows, but its name suggests a later time than when the row came to be. If so, "
            "declare `time_column` as null.",
        )


def _times(table: Table) -> list[str]:
    return [column.name for column in table.columns if column.kind == "datetime"]
