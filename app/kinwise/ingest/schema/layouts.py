"""From declarations and profiles to a layout. No rows are read here."""

from kinwise.errors import InvalidInput
from kinwise.ingest.columns.kinds import Profiles, settle_columns
from kinwise.ingest.declarations import declared_table
from kinwise.ingest.keys.links import settle_links
from kinwise.ingest.read.uploads import check_column_name
from kinwise.ingest.schema.time_columns import with_times
from kinwise.tables.layout import ROW_KEY, Layout, Table, unknown_column
from kinwise_schemas.datasets import DatasetSchema, TableSchema


def settle_layout(declared: DatasetSchema, profiles: Profiles, previous: Layout) -> Layout:
    """The layout of the tables in `profiles`. Where they are stored, and their sizes, are left to be filled in."""
    for name, columns in profiles.items():
        _check_names(name, declared_table(declared, name), list(columns))
    links = settle_links(declared, profiles, previous.foreign_keys)
    settled = settle_columns(declared, profiles, links)
    tables = []
    for name, columns in profiles.items():
        said = declared_table(declared, name)
        own = tuple(settled[name, column] for column in columns)
        tables.append(Table(name, "", own, tuple(said.primary_key or ()), None, 0))
    return with_times(Layout(tuple(tables), links), declared)


def _check_names(table: str, said: TableSchema, columns: list[str]) -> None:
    if not columns:
        raise InvalidInput(
            f"Table {table!r} has no columns yet. Send a file, or rows that hold some.", code="no_columns", table=table
        )
    for name in columns:
        check_column_name(table, name)
    if ROW_KEY in columns:
        raise InvalidInput(
            f"Table {table!r} has a column {ROW_KEY!r}, a name that is kept for row numbers. Rename or remove it.",
            code="reserved_name",
            table=table,
            column=ROW_KEY,
        )
    for name in (*(said.primary_key or ()), *filter(None, [said.time_column, said.end_column]), *said.columns):
        if name not in columns:
            raise unknown_column(table, name, columns)
