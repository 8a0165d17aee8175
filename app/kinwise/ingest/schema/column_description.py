"""A column as a description shows it."""

from typing import Any

from kinwise.ingest.columns.kinds import inferred_kind
from kinwise.tables.column_stats import Profile
from kinwise.tables.layout import Column
from kinwise_schemas.datasets import ColumnSchema

_REASONS = {
    "numeric": "Every value is a number.",
    "datetime": "Every value is a date or time.",
    "boolean": "Every value is true or false.",
}


def describe_column(said: ColumnSchema, column: Column, profile: Profile) -> ColumnSchema:
    """What was declared, with the kind and spelling that were learnt. A guess carries its reason."""
    spelling = column.spelling
    shown: dict[str, Any] = {"kind": column.kind, "format": spelling.format, "reason": None}
    if spelling.decimal != "." or spelling.styled:
        shown["decimal"] = spelling.decimal
    if spelling.missing:
        shown["missing"] = list(spelling.missing)
    declared = said.kind or said.levels or said.format or said.decimal
    if column.kind == inferred_kind(profile) and not declared:
        usual = "Its values are not all numbers, times or booleans." if profile.filled else "It has no values yet."
        shown["reason"] = profile.reason or _REASONS.get(column.kind, usual)
    return said.model_copy(update=shown)
