"""Features that are worked out from a row's fields, or from two summaries."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from kinwise.engine.arrays import Floats, Indices
from kinwise.engine.data.forest import Forest, Labels
from kinwise.engine.data.levels import Ignoring
from kinwise.engine.data.ranges import Dated
from kinwise.engine.data.shape import Attribute, Node
from kinwise.engine.features.summaries import Derived, Own, RowValue, Summary, describe_within, values_of

CalendarPart = Literal["hour", "weekday", "day", "month", "date"]
# The days after which a part comes round again.
CYCLES: dict[CalendarPart, float] = {"hour": 1, "weekday": 7, "day": 31, "month": 365}
_SECONDS = 86_400


@dataclass(frozen=True)
class Indicator(Derived):
    """Whether a nominal field has one level, so that the level can have a weight of its own."""

    field: int
    level: str
    ignoring: Ignoring = "nothing"

    def values(self, forest: Forest, rows: Indices) -> Floats:
        levels = forest.levels(self.field, self.ignoring)
        return (levels.of(forest.labels(self.field, rows).codes) == levels.code(self.level)).astype(np.float64)

    def attribute(self, node: Node) -> Attribute:
        whole = describe_within(node, Own(self.field))
        return replace(whole, name=f"{whole.name}={self.level}", kind="boolean", level=self.level)


@dataclass(frozen=True)
class MissingIndicator(Derived):
    """Whether a numeric field is missing, so that being missing can have a weight of its own."""

    field: int

    def values(self, forest: Forest, rows: Indices) -> Floats:
        return np.isnan(forest.numbers(self.field, rows)).astype(np.float64)

    def attribute(self, node: Node) -> Attribute:
        whole = describe_within(node, Own(self.field))
        return replace(whole, name=f"missing({whole.name})", kind="boolean", summary="missing")


@dataclass(frozen=True)
class Calendar(RowValue):
    """A part of a time: that of a `field` or, with None, the one that the example is seen as of."""

    field: int | None
    part: CalendarPart

    def column(self, forest: Forest) -> Floats | Dated:
        def compute() -> Floats | Dated:
            times = days_of(forest, self.field)
            if isinstance(times, Dated):
                return Dated(calendar_part(times.values, self.part), times.known_from)
            return calendar_part(times, self.part)

        return forest.remember(self, compute)

    def attribute(self, node: Node) -> Attribute:
        path, column = node.path, node.as_of
        if self.field is not None:
            path, column = node.fields[self.field].path, node.fields[self.field].column
        name = ".".join([*path[len(node.path) :], f"{self.part}({column})"])
        return Attribute(name, "numeric", path, column, self.part)


def days_of(forest: Forest, field: int | None) -> Floats | Dated:
    """A time field, or `as_of`, in days since 1970."""
    column = forest.as_of if field is None else forest.columns[field]
    assert column is not None
    assert not isinstance(column, Labels)
    if isinstance(column, Dated):
        days = column.values / (column.day or 1)
        return days if column.is_always_known else Dated(days, column.known_from)
    return column if field is None or forest.as_of is None else forest.as_of - column


def calendar_part(days: np.ndarray, part: CalendarPart) -> Floats:
    """Hours have fractions, and Monday is 1.

    >>> [float(calendar_part(np.array([19_782.3125]), part)[0]) for part in CYCLES]  # 29 February 2024, 07:30
    [7.5, 4.0, 29.0, 2.0]
    """
    known = np.abs(days) < 1e7
    dates, seconds = np.divmod(np.round(np.where(known, days, 0) * _SECONDS).astype(np.int64), _SECONDS)
    if part in ("day", "month"):
        months = dates.astype("M8[D]").astype("M8[M]")
        found = (dates - months.astype("M8[D]").astype(np.int64) if part == "day" else months.astype(np.int64) % 12) + 1
    else:
        found = seconds / 3600 if part == "hour" else (dates + 3) % 7 + 1 if part == "weekday" else dates
    return np.where(known, found, np.nan)


@dataclass(frozen=True)
class Key(RowValue):
    """One of the node's identifiers. Its values can only be told apart."""

    identifier: int

    def column(self, forest: Forest) -> Floats | Dated:
        return forest.identifiers[self.identifier]

    def attribute(self, node: Node) -> Attribute:
        path = node.identifiers[self.identifier].path
        return Attribute(".".join(path[len(node.path) :]) or node.table, "nominal", path, None)


@dataclass(frozen=True)
class Where(RowValue):
    """A numeric `field` in the rows where the field `by` has one level, such as the amounts of refunds."""

    field: int
    by: int
    level: str
    ignoring: Ignoring = "nothing"

    def column(self, forest: Forest) -> Floats | Dated:
        numbers, labels, levels = (
            forest.columns[self.field],
            forest.columns[self.by],
            forest.levels(self.by, self.ignoring),
        )
        assert not isinstance(numbers, Labels)
        assert not isinstance(labels, np.ndarray)
        codes = labels.codes if isinstance(labels, Labels) else labels.values.astype(np.int64)
        values = numbers.values if isinstance(numbers, Dated) else numbers
        chosen = np.where(levels.of(codes) == levels.code(self.level), values, np.nan)
        times = [
            each.known_from for each in (numbers, labels) if isinstance(each, Dated) and each.known_from is not None
        ]
        return Dated(chosen, np.max(times, axis=0)) if times else chosen

    def attribute(self, node: Node) -> Attribute:
        number, label = (describe_within(node, Own(field)) for field in (self.field, self.by))
        return replace(number, name=f"{number.name} where {label.name}={self.level}", level=self.level)


@dataclass(frozen=True)
class Comparison(Derived):
    """One summary against another of the same set, such as the last month's orders over the last year's."""

    first: Summary
    op: Literal["difference", "ratio"]
    second: Summary

    def values(self, forest: Forest, rows: Indices) -> Floats:
        first, second = values_of(forest, self.first, rows), values_of(forest, self.second, rows)
        with np.errstate(all="ignore"):
            found = first - second if self.op == "difference" else first / second
        return np.where(np.isfinite(found), found, np.nan)

    def attribute(self, node: Node) -> Attribute:
        first, second = describe_within(node, self.first), describe_within(node, self.second)
        prefix = ".".join([*node.sets[self.first.set].path[len(node.path) :], ""])
        name = f"{first.name} {'−' if self.op == 'difference' else '/'} {second.name.removeprefix(prefix)}"
        return replace(first, name=name, summary=f"{self.op}({first.summary})")
