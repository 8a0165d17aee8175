"""A dataset as clients see it: its schema, filled in, with the reason for each guess."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from kinwise.ingest.columns.kinds import inferred_kind
from kinwise.ingest.declarations import declared_column, declared_table, detected_dialect, key_parts, with_guesses
from kinwise.ingest.schema.time_columns import time_reasons, time_warnings, with_times
from kinwise.tables.layout import Column, Table
from kinwise.tables.state import ColumnStats, State, ends
from kinwise_schemas.common import Notice
from kinwise_schemas.datasets import ColumnSchema, Dataset, ForeignKeySchema, TableSchema

# A warning stays one readable sentence.
_MOST_NAMED = 10
_REASONS = {
    "numeric": "Every value is a number.",
    "datetime": "Every value is a date or time.",
    "boolean": "Every value is true or false.",
}


def describe(name: str, version: int, state: State) -> Dataset:
    declared = state.declared
    schema = with_guesses(declared, state.guesses)
    keys = key_parts(schema)
    tables = with_times(state.layout, declared).tables
    filled = {table.name: _filled_in(state, table, keys) for table in tables}
    unfilled = {
        table: said.model_copy(update={"rows": 0}) for table, said in declared.tables.items() if table not in filled
    }
    waiting = [link for link in schema.foreign_keys or () if link.table in unfilled or link.references in unfilled]
    reasons = {ends(link): link.reason for link in schema.foreign_keys or ()}
    links = [ForeignKeySchema(**asdict(link), reason=reasons.get(ends(link))) for link in state.layout.foreign_keys]
    times = [warning for table in tables for warning in time_warnings(table, declared_table(declared, table.name))]
    return Dataset(
        name=name,
        version=version,
        tables=filled | unfilled,
        foreign_keys=links + waiting,
        column_order={table: list(said.columns) for table, said in (filled | unfilled).items()},
        warnings=[*state.warnings, *times, *map(_unfilled_warning, unfilled), *_unlinked_warnings(state)],
    )


def _filled_in(state: State, table: Table, keys: set[tuple[str, str]]) -> TableSchema:
    columns = {}
    for column in table.columns:
        said = declared_column(state.declared, table.name, column.name)
        columns[column.name] = _describe_column(said, column, state.stats[table.name][column.name])
        if said.reason:
            columns[column.name].reason = said.reason
        elif column.kind == "key" and not said.kind and (table.name, column.name) in keys:
            columns[column.name].reason = "It is part of a primary or foreign key."
    own, dialect = declared_table(state.declared, table.name), detected_dialect(state, table.name)
    reasons = {field: state.origins[table.name].reasons.get(field, "It was detected.") for field in dialect}
    if guess := state.guesses.primary_keys.get(table.name):
        reasons["primary_key"] = guess.reason
    built = {"primary_key": list(table.primary_key), "time_column": table.time_column, "rows": table.rows}
    if table.end_column:
        built["end_column"] = table.end_column
    return own.model_copy(
        update={
            **dialect,
            **built,
            "columns": columns,
            "reasons": reasons | (own.reasons or {}) | time_reasons(table, own) or None,
        }
    )


def _unlinked_warnings(state: State) -> Iterator[Notice]:
    linked = {table for link in state.layout.foreign_keys for table in (link.table, link.references)}
    linked |= {table for link in state.link_edits.removed for table in (link.table, link.references)}
    alone = [table.name for table in state.layout.tables if table.name not in linked]
    if alone and len(state.layout.tables) > 1 and state.declared.foreign_keys is None:
        named = ", ".join(map(repr, alone[:_MOST_NAMED])) + (" and more" if len(alone) > _MOST_NAMED else "")
        yield Notice(
            code="unlinked_tables",
            detail=f"No key was found that links {named} to another table, and a model sees only the tables that are "
            "linked to its root. In the schema, give each parent its `primary_key`, and list `foreign_keys` such as "
            '{"table": "order", "columns": ["user_id"], "references": "user"}. If there are none, `PUT` an empty list.',
        )


def _unfilled_warning(table: str) -> Notice:
    return Notice(
        code="unfilled_table",
        detail=f"Table {table!r} is declared but has no file yet. Models do not see it until one is uploaded.",
    )


def _describe_column(said: ColumnSchema, column: Column, stats: ColumnStats) -> ColumnSchema:
    """A column's declaration, with the kind and spelling that were learnt. A guess carries its reason."""
    spelling = column.spelling
    shown: dict[str, Any] = {"kind": column.kind, "format": spelling.format, "reason": None}
    if spelling.decimal != "." or spelling.styled:
        shown["decimal"] = spelling.decimal
    if spelling.missing:
        shown["missing"] = list(spelling.missing)
    declared = said.kind or said.levels or said.format or said.decimal
    if column.kind == inferred_kind(stats) and not declared:
        usual = "Its values are not all numbers, times or booleans." if stats.filled else "It has no values yet."
        shown["reason"] = stats.reason or _REASONS.get(column.kind, usual)
    return said.model_copy(update=shown)
