"""Whether a change is one to the schema, or one at all."""

from dataclasses import replace
from typing import Any

from kinwise.ingest.schema.time_columns import drop_time_echoes
from kinwise.tables.layout import Table
from kinwise.tables.state import State
from kinwise_schemas.datasets import TableSchema


def is_same_schema(before: State, after: State) -> bool:
    """Whether the declarations, tables, columns, kinds and keys are the same. Rows and reasons may differ."""
    return _schema(before) == _schema(after)


def is_same_dataset(before: State, after: State) -> bool:
    """Whether a change of tables or declarations left nothing to store. A table with other rows is stored anew."""
    return (before.layout, before.origins) == (after.layout, after.origins) and is_same_schema(before, after)


def _schema(state: State) -> object:
    tables = {name: _said(state.declared.tables.get(name)) for name in (*state.stats, *state.declared.tables)}
    said = state.declared.foreign_keys
    listed = None if said is None else [link.model_dump(exclude={"reason"}) for link in said]
    shapes = list(map(_shape, state.layout.tables))
    return tables, listed, state.link_edits, shapes, set(state.layout.foreign_keys)


def _said(table: TableSchema | None) -> dict[str, Any]:
    said = table.model_copy(deep=True) if table else TableSchema()
    drop_time_echoes(said)
    columns = {name: column.model_dump(exclude={"reason"}) for name, column in said.columns.items()}
    fields = said.model_dump(exclude_unset=True, exclude={"rows", "reasons"})
    return fields | {"columns": {name: column for name, column in columns.items() if column}}


def _shape(table: Table) -> object:
    columns = [(each.name, each.kind, each.spelling.format, each.spelling.decimal) for each in table.columns]
    return replace(table, physical="", columns=(), rows=0, last_row=0), columns
