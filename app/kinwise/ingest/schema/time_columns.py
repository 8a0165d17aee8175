"""The columns that say when a table's row came to be, and until when it is valid."""

from collections.abc import Iterator
from dataclasses import replace

from kinwise.ingest.cells import column_error
from kinwise.ingest.declarations import declared_table
from kinwise.ingest.schema.time_names import creation_time, is_later, period_end
from kinwise.tables.layout import Layout, Table
from kinwise_schemas.common import Notice
from kinwise_schemas.datasets import DatasetSchema, TableSchema

# Every reason for finding no time column begins so, and no other does.
_NONE_FOUND = ("There are several datetime columns", "There is no datetime column")


def with_times(layout: Layout, declared: DatasetSchema) -> Layout:
    """The layout with each table's time columns decided anew, from the declarations, names and kinds."""
    return replace(layout, tables=tuple(_timed(each, declared_table(declared, each.name)) for each in layout.tables))


def declares_time(said: TableSchema) -> bool:
    """Whether the user gave `time_column`. A null that still carries our reason was only sent back."""
    is_echo = said.time_column is None and (said.reasons or {}).get("time_column", "").startswith(_NONE_FOUND)
    return "time_column" in said.model_fields_set and not is_echo


def drop_time_echoes(said: TableSchema) -> None:
    """Leave out what a description only showed, so that it is inferred again."""
    if not declares_time(said):
        said.model_fields_set.discard("time_column")
        (said.reasons or {}).pop("time_column", None)
    if (said.reasons or {}).pop("end_column", None) == _end_reason(said.end_column):
        said.end_column = None
        said.model_fields_set.discard("end_column")


def _timed(table: Table, said: TableSchema) -> Table:
    times = table.times
    time = said.time_column if declares_time(said) else creation_time(table.name, times)
    end = said.end_column if "end_column" in said.model_fields_set else time and period_end(table.name, time, times)
    ahead = tuple(name for name, column in said.columns.items() if column.known_in_advance)
    roles = [(time, "a `time_column`"), (end, "an `end_column`"), *((name, "`known_in_advance`") for name in ahead)]
    for name, role in roles:
        if name is not None and name not in times:
            fault = f"only a datetime can be {role}, and this is {table.column(name).kind}. Change its kind, or that."
            raise column_error(table.name, name, fault, "invalid_time_column")
    if end is not None and time in (None, end):
        fault = "an `end_column` ends a period. Declare the column that begins it as `time_column`."
        raise column_error(table.name, end, fault, "invalid_time_column")
    return replace(table, time_column=time, end_column=end, known_in_advance=ahead)


def time_reasons(table: Table, said: TableSchema) -> dict[str, str]:
    """The reasons for `time_column` and `end_column`, where they were inferred."""
    reasons = {} if declares_time(said) else {"time_column": _time_reason(table)}
    if table.end_column and "end_column" not in said.model_fields_set:
        reasons["end_column"] = _end_reason(table.end_column)
    return reasons


def _time_reason(table: Table) -> str:
    several, none = _NONE_FOUND
    if table.time_column and len(table.times) == 1:
        return f"{table.time_column!r} is the table's only datetime column."
    if table.time_column:
        return f"{table.time_column!r} is, by the names of the datetime columns, when a row came to be."
    if not table.times:
        return f"{none}."
    names = ", ".join(map(repr, table.times))
    found = (
        f"{several}: {names}"
        if len(table.times) > 1
        else f"{none} but {names}, which is not named as a row's beginning"
    )
    return f"{found}. Declare the one that dates a row or, if none does, null without this reason."


def _end_reason(column: str | None) -> str:
    return f"{column!r} is named like the end of the period in which a row is valid."


def time_warnings(table: Table, said: TableSchema) -> Iterator[Notice]:
    if table.time_column and not declares_time(said) and is_later(table.time_column):
        yield Notice(
            code="doubtful_time_column",
            detail=f"Table {table.name!r}, column {table.time_column!r}: as the only datetime it is the `time_column`, "
            "by which `as_of` hides rows, but its name suggests a later time than when the row came to be. If so, "
            "declare `time_column` as null.",
        )
