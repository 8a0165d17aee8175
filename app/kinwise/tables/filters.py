"""`where` and `sort` as SQL. A client's values are only ever bound parameters."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from kinwise.engine.data.levels import LONGEST_ABBREVIATION, MIXED_CODE, SHORT_WORDS
from kinwise.engine.features.scales import LevelScale
from kinwise.errors import InvalidInput, suggest
from kinwise.storage.sql import literal, literals
from kinwise.tables.layout import Spelling, Storage, Table
from kinwise.tables.spellings import SPACES
from kinwise.tables.values import EXPECTED, stored_value
from kinwise_schemas.common import Condition


@dataclass(frozen=True)
class SqlField:
    """Something to filter or sort by. With `levels`, it is ordered as they are.

    If it `is_nominal`, the spellings of one level are equal.
    """

    sql: str
    storage: Storage
    levels: tuple[str, ...] | None = None
    spelling: Spelling = Spelling()  # noqa: RUF009 (it is frozen)
    is_nominal: bool = False

    @property
    def rank_sql(self) -> str:
        return f"list_position([{literals(self.levels)}], {self.sql})" if self.levels else self.sql


Resolver = Callable[[str], SqlField]


def table_fields(table: Table, alias: str) -> Resolver:
    """Resolve names to the columns of a table that goes by `alias`."""

    def resolve(name: str) -> SqlField:
        column = table.column(name)
        is_nominal = column.kind == "nominal" and name not in table.primary_key
        return SqlField(column.value_sql(alias), column.storage, column.levels, column.spelling, is_nominal)

    return resolve


def where_sql(conditions: Sequence[Condition] | None, resolve: Resolver) -> tuple[str, list[Any]]:
    """A predicate that holds where all conditions do, and its `?` parameters. Only `is_null` matches a gap."""
    tests = [_test(condition, resolve(own_column(condition))) for condition in conditions or ()]
    return " AND ".join(f"({sql})" for sql, _ in tests) or "true", [value for _, values in tests for value in values]


def own_column(condition: Condition) -> str:
    """The column of a condition that has no path. `examples/conditions/` judges the others."""
    if condition.path or condition.column is None:
        raise InvalidInput(
            f"A target's `where` tests the events' own columns, so it cannot follow the path {condition.path!r}. To "
            "choose the root rows by it, put it in the model's own `where`.",
            code="invalid_condition",
            path=condition.path,
        )
    return condition.column


def parted(where: Sequence[Condition]) -> tuple[list[Condition], list[Condition]]:
    """The conditions on a row's own columns, and those that have a path."""
    return [each for each in where if not each.path], [each for each in where if each.path]


def operands(condition: Condition, field: SqlField) -> list[Any]:
    """What a condition compares a field with, as values of its type."""
    values = condition.value if isinstance(condition.value, list) else [condition.value]
    return [] if condition.op == "is_null" else [_operand(condition, field, each) for each in values]


def order_sql(sort: str, resolve: Resolver) -> str:
    """One term of an ORDER BY, for `column` or `-column`. Missing values come last either way."""
    direction = "DESC" if sort.startswith("-") else "ASC"
    return f"{resolve(sort.removeprefix('-')).rank_sql} {direction} NULLS LAST"


def _test(condition: Condition, field: SqlField) -> tuple[str, list[Any]]:
    op, value = condition.op, condition.value
    if op == "is_null":
        if not isinstance(value, bool | None):
            raise _refusal(condition, "'is_null' takes true, false or no value.")
        return f"{field.sql} IS {'NOT ' if value is False else ''}NULL", []
    if isinstance(value, list) != (op == "in"):
        raise _refusal(condition, "'in' takes a list, and the other operators take one value.")
    if isinstance(value, list) or (field.is_nominal and op in ("=", "!=")):
        # DuckDB binds a long list hundreds of times faster as JSON text.
        members = list(map(str, operands(condition, field)))
        compared = level_sql if field.is_nominal else str
        listed = f"SELECT unnest(from_json(?, '[\"VARCHAR\"]'))::{field.storage} AS member"
        test = f"{compared(field.sql)} {'NOT IN' if op == '!=' else 'IN'} (SELECT {compared('member')} FROM ({listed}))"
        return test, [json.dumps(members)]
    operand = _operand(condition, field, value)
    if field.levels and op not in ("=", "!="):
        if operand not in field.levels:
            raise _refusal(condition, f"{value!r} is not one of its levels. {suggest(operand, field.levels)}")
        return f"{field.rank_sql} {op} ?", [field.levels.index(operand) + 1]
    return f"{field.sql} {op} ?", [operand]


def level_sql(text: str) -> str:
    """SQL for a level's canonical spelling: trimmed, and in lower case unless it may be a code."""
    bare = f"trim({text}, {literal(SPACES)})"
    is_short = f"length({bare}) <= {LONGEST_ABBREVIATION} AND lower({bare}) NOT IN ({literals(SHORT_WORDS)})"
    is_code = f"({is_short}) OR regexp_full_match({bare}, {literal(MIXED_CODE)})"
    return f"(CASE WHEN {is_code} THEN {bare} ELSE lower({bare}) END)"


def _operand(condition: Condition, field: SqlField, value: Any) -> Any:
    if value is None:
        raise _refusal(condition, "a value is needed. To find missing values, use the operator 'is_null'.")
    operand = stored_value(value, field.storage, field.spelling)
    if operand is None:
        raise _refusal(condition, f"{value!r} is not {EXPECTED[field.storage]}.")
    if field.levels and isinstance(operand, str) and (scale := LevelScale(field.levels)).knows(operand):
        return field.levels[scale.code(operand)]
    return operand


def _refusal(condition: Condition, reason: str) -> InvalidInput:
    return InvalidInput(
        f"In the condition on column {condition.column!r}, {reason}",
        code="invalid_condition",
        column=condition.column,
        value=condition.value,
    )
