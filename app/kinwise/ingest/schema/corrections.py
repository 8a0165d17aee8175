"""Carrying what was declared from one version of a dataset to the next."""

from collections.abc import Collection

from kinwise.ingest.declarations import declared_table, detected_dialect, key_parts, with_guesses
from kinwise.ingest.schema.description import describe
from kinwise.ingest.schema.time_columns import drop_time_echoes
from kinwise.tables.state import State
from kinwise_schemas.datasets import ColumnSchema, DatasetSchema, ForeignKeySchema, TableSchema


def corrected(state: State, schema: DatasetSchema) -> DatasetSchema:
    """A schema to replace the declared one. It is often the description, sent back with a few changes.

    Someone who adds a key leaves its columns' inferred kinds in place, and does not mean by that to learn from the
    ids; nor does someone who removes a guessed key mean its column to stay unused. Those kinds are inferred again.
    A guess that is sent back unchanged keeps its reason.
    """
    shown = describe("", 0, state)
    before, after = key_parts(with_guesses(state.declared, state.guesses)), key_parts(schema)
    unlinked = before - after - key_parts(state.declared) if schema.foreign_keys is not None else set()
    tables = {name: table.model_copy(deep=True) for name, table in schema.tables.items()}
    for name, table in tables.items():
        was = shown.tables.get(name, TableSchema())
        drop_time_echoes(table)
        _drop_echoes(table, was, detected_dialect(state, name))
        for column, said in table.columns.items():
            old = was.columns.get(column, ColumnSchema())
            said.reason = old.reason if said == old else None
            moved = (name, column) in (unlinked if old.kind == "key" else after - before)
            if moved and said.kind == old.kind and old.kind in ("key", "numeric", "nominal"):
                said.kind = said.reason = None

    def reasoned(link: ForeignKeySchema) -> ForeignKeySchema:
        return link if link in shown.foreign_keys else link.model_copy(update={"reason": None})

    return DatasetSchema(tables=tables, foreign_keys=schema.foreign_keys and list(map(reasoned, schema.foreign_keys)))


def _drop_echoes(table: TableSchema, was: TableSchema, detected: Collection[str]) -> None:
    """Remove the dialect that a description only showed: how one file was written says nothing of the next."""
    echoed = {
        field: reason
        for field, reason in (was.reasons or {}).items()
        if field in (table.reasons or ()) and getattr(table, field) == getattr(was, field)
    }
    table.reasons = {field: reason for field, reason in echoed.items() if field not in detected} or None
    for field in echoed.keys() & set(detected):
        setattr(table, field, None)


def declarations_for_new_file(state: State, table: str, columns: Collection[str]) -> DatasetSchema:
    """The declarations, less those for the columns that a table's replacement lacks, and the old file's reasons."""
    declared = state.declared.model_copy(deep=True)
    said = declared_table(declared, table)
    drop_time_echoes(said)
    said.reasons = None
    for column in state.stats.get(table, {}):
        if column not in columns:
            said.columns.pop(column, None)
        elif column in said.columns:
            said.columns[column].reason = None
    return declared
