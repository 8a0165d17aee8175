"""Sets whose dates were read as text, because of a stray value. No time can cut them, so they would leak."""

from collections.abc import Iterator

from kinwise.errors import InvalidInput
from kinwise.examples.fetch.reach import Tables
from kinwise.examples.plan import Plan
from kinwise.examples.time_warnings import uncut_sets
from kinwise.ingest.columns.spellings.lookalikes import is_like_date, mostly
from kinwise.ingest.declarations import declared_column, declared_table
from kinwise.ingest.schema.time_columns import declares_time
from kinwise.ingest.schema.time_names import is_birth
from kinwise.tables.layout import Column, Table
from kinwise_schemas.datasets import DatasetSchema

_HEAD_ROWS = 500


def text_date_refusals(tables: Tables, declared: DatasetSchema, plan: Plan) -> Iterator[InvalidInput]:
    for name in dict.fromkeys(step.table for _, step in uncut_sets(plan.root)):
        table = plan.layout.table(name)
        for column in () if declares_time(declared_table(declared, name)) else table.columns:
            is_open = not (declared_column(declared, name, column.name).kind or is_birth(column.name))
            if is_open and column.kind in ("nominal", "text") and _looks_like_dates(tables, table, column):
                yield InvalidInput(
                    f"Table {name!r}, column {column.name!r}: it looks like dates, but not every value is one, so "
                    "later rows cannot be hidden. Correct it as the dataset's warning `dates_as_text` says; or declare "
                    '"time_column": null if every row was known from the start. Or `ignore` the table.',
                    code="time_column_needed",
                    table=name,
                    choices=[column.name],
                )


def _looks_like_dates(tables: Tables, table: Table, column: Column) -> bool:
    text = column.value_sql("t")
    query = f"SELECT trim({text}) FROM {tables.source(table)} t WHERE {text} IS NOT NULL LIMIT {_HEAD_ROWS}"
    return mostly(is_like_date, [cell for (cell,) in tables.cursor.execute(query).fetchall()])
