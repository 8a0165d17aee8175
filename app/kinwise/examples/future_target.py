"""A question about the future: which events make its target, checked against a layout."""

from dataclasses import dataclass
from typing import Any

from kinwise.errors import InvalidInput
from kinwise.examples.clauses import dating_link
from kinwise.examples.places import Link, follow
from kinwise.tables.filters import own_column, table_fields, where_sql
from kinwise.tables.layout import Column, Layout, Table
from kinwise_schemas.common import Condition
from kinwise_schemas.models import EventTarget

Where = tuple[tuple[str, str, Any], ...]


def frozen(conditions: list[Condition]) -> Where:
    return tuple(
        (own_column(each), each.op, tuple(v) if isinstance(v := each.value, list) else v) for each in conditions
    )


def conditions_of(where: Where) -> list[Condition]:
    return [
        Condition.model_validate({"column": name, "op": op, "value": list(value) if op == "in" else value})
        for name, op, value in where
    ]


@dataclass(frozen=True)
class Future:
    """The events are the rows at the end of `links`. Column `time` of the table after link `timed` dates them."""

    links: tuple[Link, ...]
    timed: int
    time: str
    aggregate: str
    column: str | None
    where: Where
    within: str
    above: float | None
    below: float | None

    @property
    def has_classes(self) -> bool:
        return self.above is not None or self.below is not None

    @property
    def picks_value(self) -> bool:
        """Whether the target is one of the column's values."""
        return self.aggregate in ("first", "mode") and not self.has_classes

    @property
    def conditions(self) -> list[Condition]:
        return conditions_of(self.where)

    @property
    def name(self) -> str:
        """For people, as in `trans.min(balance) within 90d below 0`."""
        path = ".".join(link.name for link in self.links)
        bound = "".join(f" {word} {at:g}" for word in ("above", "below") if (at := getattr(self, word)) is not None)
        return f"{path}.{self.aggregate}({self.column or ''}) within {self.within}{bound}"

    def misfit(self, then: Layout, now: Layout) -> str | None:
        """Why the events cannot be read from tables that are laid out as `now`, or None if they can."""
        if any(link.key not in now.foreign_keys for link in self.links):
            return "a key on the target's path is gone or has changed"
        read = [(self.links[-1].table, name) for name in (self.column, *(each[0] for each in self.where)) if name]
        for table, name in (*read, (self.links[self.timed].table, self.time)):
            if (name, then.table(table).column(name).kind) not in ((c.name, c.kind) for c in now.table(table).columns):
                return f"column {name!r} of table {table!r} is gone, or has another kind"
        return None


def make_future(layout: Layout, root: str, target: EventTarget) -> Future:
    links = follow(layout, root, target.path)
    tables = [layout.table(link.table) for link in links]
    timed = dating_step(links, tables, target.path)
    _check_column(tables[-1], target)
    where_sql(target.where, table_fields(tables[-1], "t"))
    where = frozen(target.where)
    time = tables[timed].time_column
    assert time is not None
    return Future(links, timed, time, target.aggregate, target.column, where, target.within, target.above, target.below)


def dating_step(links: tuple[Link, ...], tables: list[Table], path: list[str]) -> int:
    """Which link dates the events: the last set with a time, else the first look-up from a set with one."""
    if not any(link.is_set for link in links):
        raise InvalidInput(
            f"The target's path {path!r} only looks up one row, so nothing happens along it. End it in a set of "
            "events, such as a customer's invoices.",
            code="invalid_target",
            path=path,
        )
    if (timed := dating_link(links, [table.time_column for table in tables])) is not None:
        return timed
    last = tables[-1]
    times = [column.name for column in last.columns if column.kind == "datetime"]
    remedy = f"Declare one of {times!r} as" if times else "Extend the path to a table that has one, or give"
    raise InvalidInput(
        f"The target's path {path!r} has no time, so its rows cannot be placed before or after a cut-off. "
        f"{remedy} the `time_column` of table {last.name!r}.",
        code="untimed_target",
        table=last.name,
        path=path,
    )


def _check_column(table: Table, target: EventTarget) -> None:
    column = None if target.column is None else table.column(target.column)
    if target.aggregate == "count" or (column and column.kind in ("numeric", "boolean")):
        return
    if target.aggregate in ("first", "mode"):
        _check_class(table, column, target)
        return
    numbers = [each.name for each in table.columns if each.kind == "numeric"]
    fault = "none is given" if column is None else f"{column.name!r} is {column.kind}"
    raise InvalidInput(
        f"The target's {target.aggregate!r} needs a numeric `column` of table {table.name!r}, and {fault}. "
        f"{f'Choose one of {numbers!r}, or' if numbers else 'It has none, so'} `count` the rows that pass a `where`.",
        code="invalid_target",
        table=table.name,
        column=target.column,
    )


def _check_class(table: Table, column: Column | None, target: EventTarget) -> None:
    if column is None or column.storage == "TIMESTAMP":
        choices = [each.name for each in table.columns if each.storage != "TIMESTAMP"]
        fault = f"needs a `column` of table {table.name!r} that holds no times. Choose one of {choices!r}."
    elif target.above is not None or target.below is not None:
        fault = f"of {column.name!r} is a class, since that column is {column.kind}. Leave out `above` and `below`."
    else:
        return
    detail = f"The target's {target.aggregate!r} {fault}"
    raise InvalidInput(detail, code="invalid_target", table=table.name, column=target.column)
