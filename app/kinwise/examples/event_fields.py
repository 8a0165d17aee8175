"""Inputs that tell a target's outcomes in earlier windows: the events that pass its `where`, and its classes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from textwrap import shorten
from typing import Any, Literal

from kinwise.examples.future_target import Future, Where, conditions_of
from kinwise.tables.filters import table_fields, where_sql
from kinwise.tables.layout import Table
from kinwise.tables.values import text_of

_LONGEST = 80  # The characters of the conditions in a name. A list may hold thousands of values.


@dataclass(frozen=True)
class EventField:
    """A number for each row: its `column` if it passes `where`, and else missing. With no column, 1 or 0."""

    name: str
    column: str | None
    where: Where

    @property
    def sources(self) -> list[str]:
        """The columns that it is worked out from."""
        return [name for name, _, _ in self.where] + ([] if self.column is None else [self.column])

    def sql(self, table: Table, alias: str) -> tuple[str, list[Any]]:
        """Its value, and the `?` parameters of that."""
        passes, params = where_sql(conditions_of(self.where), table_fields(table, alias))
        value = "1 ELSE 0" if self.column is None else table.column(self.column).value_sql(alias)
        return f"(CASE WHEN {passes} THEN {value} END)::DOUBLE", params


@dataclass(frozen=True)
class Earlier:
    """An input of the root: the last, or the most frequent, earlier value of a target that is a class."""

    name: str
    kind: Literal["last", "mode"]


def earlier_values(future: Future, root: Table, window: str | None) -> Iterator[Earlier]:
    """The most frequent value is that of a whole history, so a model with a `window` has none."""
    found = [Earlier(f"last {future.column}", "last"), Earlier(f"most frequent {future.column}", "mode")]
    return (each for each in found[: 1 if window else 2] if all(each.name != column.name for column in root.columns))


def event_fields(future: Future, table: Table, may_read: Callable[[str], bool]) -> Iterator[EventField]:
    """The fields of the target's events, less any that would show a column which an example may not read."""
    if not future.where:
        return
    where, column = future.where, future.column
    if column is not None and (future.aggregate == "count" or table.column(column).kind not in ("numeric", "boolean")):
        where, column = (*where, (column, "is_null", False)), None
    words = shorten(" and ".join(_in_words(*each) for each in where), _LONGEST, placeholder=" …")
    taken = {each.name for each in table.columns}
    for subject in dict.fromkeys([None, column]):
        field = EventField(f"{subject or 'rows'} where {words}", subject, where)
        if field.name not in taken and all(map(may_read, field.sources)):
            taken.add(field.name)
            yield field


def _in_words(column: str, op: str, value: Any) -> str:
    """One condition.

    >>> _in_words("kind", "in", ("a", "b")), _in_words("total", ">", 5), _in_words("note", "is_null", False)
    ('kind in a, b', 'total > 5', 'note is not null')
    """
    if op == "is_null":
        return f"{column} is {'not ' if value is False else ''}null"
    return f"{column} {op} {', '.join(map(text_of, value if op == 'in' else [value]))}"
