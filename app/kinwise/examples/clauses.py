"""A `where` list, checked against a layout and frozen, so that a model can store it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from kinwise.errors import InvalidInput
from kinwise.examples.places import Link, follow
from kinwise.tables.filters import SqlField, table_fields, where_sql
from kinwise.tables.layout import Layout, Table
from kinwise_schemas.common import Condition

MOST_RELATED = 20  # The conditions with a path in one list, inner ones included. Each may be a pass over a table.
_KINDS = {"sum": ("numeric", "boolean"), "mean": ("numeric", "boolean")} | dict.fromkeys(
    ("min", "max"), ("numeric", "datetime")
)


@dataclass(frozen=True)
class Clause:
    """A test of a `column` of the row that `links` lead to; or of an `aggregate` of the rows, if one link is a set."""

    links: tuple[Link, ...]
    column: str | None
    op: str
    value: Any
    aggregate: str | None = None
    last: str | None = None
    where: tuple["Clause", ...] = ()

    @property
    def path(self) -> list[str]:
        return [link.name for link in self.links]

    @property
    def first_set(self) -> int:
        return next(n for n, link in enumerate(self.links) if link.is_set)

    @property
    def test(self) -> Condition:
        """Its comparison alone, on a column that goes by the name of what is compared."""
        name = ".".join([*self.path, f"{self.aggregate}({self.column or ''})" if self.aggregate else self.column or ""])
        value = list(self.value) if isinstance(self.value, tuple) else self.value
        return Condition.model_validate({"column": name, "op": self.op, "value": value})

    @property
    def condition(self) -> Condition:
        """As a request gives it."""
        fields = {"path": self.path, "column": self.column, "aggregate": self.aggregate, "last": self.last}
        return Condition.model_validate(dict(self.test) | fields | {"where": [each.condition for each in self.where]})

    def table(self, layout: Layout, start: str) -> Table:
        return layout.table(self.links[-1].table if self.links else start)

    def field(self, table: Table, alias: str) -> SqlField:
        """What is compared, where `table` is the path's last."""
        if self.aggregate in ("count", "sum", "mean"):
            return SqlField(alias, "DOUBLE")
        return table_fields(table, alias)(self.column or "")


def clauses_of(layout: Layout, start: str, where: Sequence[Condition]) -> tuple[Clause, ...]:
    """Check conditions on the rows of table `start`."""
    if sum(bool(each.path) for outer in where for each in (outer, *outer.where)) > MOST_RELATED:
        detail = f"A `where` has at most {MOST_RELATED} conditions with a `path`. Join some with the operator 'in'."
        raise InvalidInput(detail, code="invalid_condition")
    return tuple(_clause(layout, start, each) for each in where)


def _clause(layout: Layout, start: str, condition: Condition) -> Clause:
    links, value = follow(layout, start, condition.path), condition.value
    clause = Clause(links, condition.column, condition.op, tuple(value) if isinstance(value, list) else value)
    table = clause.table(layout, start)
    if any(link.is_set for link in links):
        clause = replace(clause, aggregate=_aggregate(table, condition), last=condition.last)
        clause = replace(clause, where=tuple(_inner(layout, table, each) for each in condition.where))
        if clause.last and dating_link(links, [layout.table(link.table).time_column for link in links]) is None:
            fault = f"`last` needs a time, and no table on it has one. Declare the `time_column` of {table.name!r}."
            raise refusal(condition.path, fault)
    elif condition.aggregate or condition.last or condition.where or condition.column is None:
        raise refusal(
            condition.path, "there is only one row, so give a `column`, and no `aggregate`, `last` or `where`."
        )
    where_sql([clause.test], lambda _: clause.field(table, "t"))
    return clause


def _aggregate(table: Table, condition: Condition) -> str:
    column = None if condition.column is None else table.column(condition.column)
    if condition.aggregate is None and column is not None:
        raise refusal(
            condition.path,
            f"a row has several values of {column.name!r}. Give an `aggregate`; or to ask whether any passes, put the "
            'test in an inner `where`, with "aggregate": "count", "op": ">", "value": 0.',
        )
    aggregate = condition.aggregate or "count"
    if (kinds := _KINDS.get(aggregate)) and (column is None or column.kind not in kinds):
        fit = [each.name for each in table.columns if each.kind in kinds]
        remedy = f"Choose one of {fit!r}." if fit else "It has none, so `count` the rows that pass a `where`."
        fault = f"{aggregate!r} needs a {' or '.join(kinds)} `column` of table {table.name!r}. {remedy}"
        raise refusal(condition.path, fault)
    return aggregate


def _inner(layout: Layout, table: Table, condition: Condition) -> Clause:
    if any(link.is_set for link in follow(layout, table.name, condition.path)):
        fault = "there is a set, and an inner `where` tests only columns and look-ups. Extend the outer `path` instead."
        raise refusal(condition.path, fault)
    return _clause(layout, table.name, condition)


def dating_link(links: Sequence[Link], times: Sequence[str | None]) -> int | None:
    """Which link dates a path's rows: the last set with a time, else the first look-up from a set with one."""
    sets = [n for n, link in enumerate(links) if link.is_set]
    return next((n for n in (*reversed(sets), *range(sets[0], len(links))) if times[n]), None)


def refusal(path: Sequence[str], fault: str) -> InvalidInput:
    return InvalidInput(f"In the condition on the path {list(path)!r}, {fault}", code="invalid_condition", path=path)


def reads(clauses: Sequence[Clause], above: tuple[Link, ...] = ()) -> Iterator[tuple[tuple[Link, ...], str | None]]:
    """Each path that the clauses follow from their table, with the column that is read at its end, if any."""
    for clause in clauses:
        yield (*above, *clause.links), clause.column
        yield from reads(clause.where, (*above, *clause.links))


def misfit(clauses: Sequence[Clause], root: str, then: Layout, now: Layout) -> str | None:
    """Why the clauses cannot be judged in tables that are laid out as `now`, or None if they can."""
    for links, column in reads(clauses):
        if any(link.key not in now.foreign_keys for link in links):
            return "a key on a path of its `where` is gone or has changed"
        tables = [then.table(name) for name in (root, *(link.table for link in links))]
        times = [(table, name) for table in tables[1:] for name in (table.time_column, table.end_column)]
        for table, name in (*times, (tables[-1], column)):
            if name and _form(table, name) != _form(now.table(table.name), name):
                return f"column {name!r} of table {table.name!r}, which its `where` reads, is gone or has changed"
    try:
        for clause in clauses:
            _check_values(now, root, clause)
    except InvalidInput as error:
        return f"its `where` no longer applies ({error.detail.rstrip('.')})"
    return None


def _form(table: Table, name: str) -> tuple[object, ...] | None:
    return next(((each.kind, each.levels) for each in table.shown_columns if each.name == name), None)


def _check_values(layout: Layout, start: str, clause: Clause) -> None:
    """A key keeps its kind when its numbers become texts, and a column when its times are spelt another way."""
    table = clause.table(layout, start)
    where_sql([clause.test], lambda _: clause.field(table, "t"))
    for each in clause.where:
        _check_values(layout, table.name, each)
