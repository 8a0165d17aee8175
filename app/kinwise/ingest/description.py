"""A dataset as clients see it: its schema, filled in."""

from collections.abc import Iterator
from dataclasses import asdict

from kinwise.ingest.declarations import declared_column, declared_table
from kinwise.store.layout import Table
from kinwise.store.state import State
from kinwise_schemas.common import Notice
from kinwise_schemas.datasets import Dataset, DatasetSchema, ForeignKeySchema, TableSchema


def describe(name: str, version: int, state: State) -> Dataset:
    declared = state.declared
    filled = {table.name: _filled_in(declared, table) for table in state.layout.tables}
    unfilled = {
        table: said.model_copy(update={"rows": 0}) for table, said in declared.tables.items() if table not in filled
    }
    waiting = [link for link in declared.foreign_keys or () if link.table in unfilled or link.references in unfilled]
    return Dataset(
        name=name,
        version=version,
        tables=filled | unfilled,
        foreign_keys=[ForeignKeySchema(**asdict(link)) for link in state.layout.foreign_keys] + waiting,
        warnings=[*state.warnings, *map(_unfilled_warning, unfilled), *_unlinked_warnings(state)],
    )


def _filled_in(declared: DatasetSchema, table: Table) -> TableSchema:
    columns = {
        column.name: declared_column(declared, table.name, column.name).model_copy(update={"kind": column.kind})
        for column in table.columns
    }
    return declared_table(declared, table.name).model_copy(
        update={
            "primary_key": list(table.primary_key),
            "time_column": table.time_column,
            "columns": columns,
            "rows": table.rows,
        }
    )


def _unlinked_warnings(state: State) -> Iterator[Notice]:
    if len(state.layout.tables) > 1 and state.declared.foreign_keys is None:
        yield Notice(
            code="unlinked_tables",
            detail="No table is linked to another, so a model sees only the table that it is trained on. Keys are not "
            "inferred: in the schema, give each parent table its `primary_key`, and list `foreign_keys` such as "
            '{"table": "order", "columns": ["user_id"], "references": "user"}. If there are none, give an empty list.',
        )


def _unfilled_warning(table: str) -> Notice:
    return Notice(
        code="unfilled_table",
        detail=f"Table {table!r} is declared but has no file yet. Models do not see it until one is uploaded.",
    )
