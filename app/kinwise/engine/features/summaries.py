"""Features: a row's own fields, the summaries of its sets, and what is derived from those. Their values and names."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from kinwise.engine.arrays import Floats, Indices
from kinwise.engine.data.forest import Forest, Labels
from kinwise.engine.data.levels import Ignoring
from kinwise.engine.data.ranges import Dated
from kinwise.engine.data.shape import Attribute, Node
from kinwise.engine.features import tallies
from kinwise.engine.features.windows import LATEST, starts_of
from kinwise.engine.kernels.summaries import MOMENTS, moments

BELOW_ZERO = "share_below_zero"
DISTINCT = "distinct"
# The mean distance from one value to the next. Of times, that is how often something happens.
GAP = "gap"
# A level's share of the rows that have any, for a column that is hidden until its time.
KNOWN_SHARE = "known_share"
SINCE = "days_since"  # The age of the latest row that has a level or, with none given, is below zero.
TREND = "trend"  # The slope of the line through a number's values, per day.
_FEW_SETS = 2**14  # Of more sets than this, only the moments that were asked for are remembered.


@dataclass(frozen=True)
class Own:
    """One of the node's fields."""

    field: int


@dataclass(frozen=True)
class Summary:
    """A summary of the node's set at position `set`: over all its rows, or those of a `window`."""

    set: int
    op: str
    of: "Own | Summary | RowValue | None" = None
    level: str | None = None
    window: str | None = None
    ignoring: Ignoring = "nothing"


class Derived(ABC):
    """A numeric feature that computes and names itself."""

    @abstractmethod
    def values(self, forest: Forest, rows: Indices) -> Floats: ...

    @abstractmethod
    def attribute(self, node: Node) -> Attribute:
        """Describe it, with a name that starts at this node."""


class RowValue(Derived):
    """A number that follows from a stored row alone, so that sets can summarise it as they do a field."""

    @abstractmethod
    def column(self, forest: Forest) -> Floats | Dated: ...

    def values(self, forest: Forest, rows: Indices) -> Floats:
        return forest.numbers_in(self.column(forest), rows)

    def numbered(self, forest: Forest) -> tuple[Floats, Floats | Dated]:
        """Its distinct values, and its column with their positions in their place."""
        return forest.remember(("numbered", self), lambda: tallies.numbered(self.column(forest)))


Feature = Own | Summary | Derived


def values_of(forest: Forest, feature: Feature, rows: Indices) -> Floats:
    """A numeric feature of these rows. NaN is missing."""
    if isinstance(feature, Own):
        return forest.numbers(feature.field, rows)
    if isinstance(feature, Derived):
        return feature.values(forest, rows)
    return by_set(forest, feature)[forest.set_of(feature.set, rows)]


def by_set(forest: Forest, summary: Summary) -> Floats:
    """A summary's value for each set."""
    if summary.op in MOMENTS:
        return forest.remember(summary, lambda: _moments(forest, summary)[MOMENTS.index(summary.op)].copy())
    return forest.remember(summary, lambda: _tally(forest, summary))


def _column(forest: Forest, feature: Own | RowValue) -> Floats | Labels | Dated:
    return forest.columns[feature.field] if isinstance(feature, Own) else feature.column(forest)


def _moments(forest: Forest, summary: Summary) -> Floats:
    def compute() -> Floats:
        sets, inner, starts = forest.sets[summary.set], summary.of, starts_of(forest, summary.set, summary.window)
        assert inner is not None
        if not isinstance(inner, Summary):
            return tallies.moments_of(sets, _column(sets.rows, inner), starts)
        column = by_set(sets.rows, inner)[sets.rows.sets[inner.set].index]
        if inner.set in sets.rows.by_stored:
            return tallies.moments_of(sets, column, starts)
        return moments(column, starts, sets.offsets[1:])

    key = ("moments", summary.set, summary.of, summary.window)
    if len(forest.sets[summary.set].sizes) <= _FEW_SETS:
        return forest.remember(key, compute)
    # A column's moments are asked for one after another, so it is enough to hold the latest.
    slot: list[tuple[object, Floats]] = forest.remember("latest moments", list)
    if (found := next((held for name, held in slot[:] if name == key), None)) is None:
        slot[:] = [(key, found := compute())]
    return found


def _tally(forest: Forest, summary: Summary) -> Floats:
    sets, inner, starts = forest.sets[summary.set], summary.of, starts_of(forest, summary.set, summary.window)
    counts = (sets.offsets[1:] - starts).astype(np.float64)
    if inner is None:
        return counts
    if summary.op == GAP:
        _, least, most, _, _ = _moments(forest, summary)
        return (most - least) / np.where(counts > 1, counts - 1, np.nan)
    assert not isinstance(inner, Summary)
    if summary.op == TREND:
        return tallies.slopes(sets, _column(sets.rows, inner), starts)
    if isinstance(inner, RowValue):
        values, codes = inner.numbered(sets.rows)
        return tallies.distinct_values(sets, codes, len(values), starts)
    if summary.op == DISTINCT:
        return tallies.distinct_levels(sets, inner.field, summary.ignoring, starts)
    if summary.op == SINCE:
        return tallies.days_since(sets, inner.field, summary.level, summary.ignoring)
    if summary.level is None:
        return tallies.negatives(sets, inner.field) / np.maximum(sets.sizes, 1)
    found = tallies.occurrences(sets, inner.field, summary.level, summary.ignoring, starts)
    if summary.op != KNOWN_SHARE:
        return found / np.maximum(counts, 1)
    known = counts - tallies.occurrences(sets, inner.field, None, "nothing", starts)
    return found / np.where(known > 0, known, np.nan)


def describe(node: Node, feature: Feature) -> Attribute:
    """Name a feature, as in `account.trans.min(balance, last 90d)`."""
    attribute = describe_within(node, feature)
    return replace(attribute, name=".".join([*node.path, attribute.name]))


def describe_within(node: Node, feature: Feature) -> Attribute:
    """As `describe`, with a name that starts at this node."""
    if isinstance(feature, Own):
        field = node.fields[feature.field]
        term = f"age({field.column})" if field.is_age else field.column
        return Attribute(".".join([*field.path[len(node.path) :], term]), field.kind, field.path, field.column)
    if isinstance(feature, Derived):
        return feature.attribute(node)
    child = node.sets[feature.set]
    inner = Attribute("", "set", child.path, None) if feature.of is None else describe_within(child, feature.of)
    op, window = feature.op, feature.window
    if window == LATEST:
        op, window = LATEST, None
    subject = inner.name
    if feature.level is not None:
        subject += f" has {feature.level}" if inner.kind == "text" else f"={feature.level}"
    elif op == SINCE:
        subject += " below zero"
    arguments = ", ".join(filter(None, [subject, window and f"last {window}"]))
    return replace(
        inner,
        name=".".join([*child.path[len(node.path) :], f"{op}({arguments})"]),
        kind="numeric",
        summary=f"{op}({inner.summary})" if inner.summary else op,
        level=inner.level if feature.level is None else feature.level,
        window=window or inner.window,
    )
