"""Profiles: a set's summaries, as numeric attributes of its parent row."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kinwise.engine.arrays import Floats, Indices
from kinwise.engine.data.forest import Forest, Sets
from kinwise.engine.data.levels import Ignoring, merged_levels, pairs_of, what_to_ignore
from kinwise.engine.data.shape import Attribute, Node
from kinwise.engine.features import tallies
from kinwise.engine.kernels.summaries import MOMENTS, moments

LATEST = "latest"  # The window of the rows that tie for a set's latest time.
BELOW_ZERO = "share_below_zero"  # A summary that only the full profile has.
WINDOW_DAYS = {"1h": 1 / 24, "1d": 1.0, "7d": 7.0, "30d": 30.0, "90d": 90.0, "365d": 365.0, "1825d": 1825.0}


@dataclass(frozen=True)
class Own:
    """One of the node's fields."""

    field: int


@dataclass(frozen=True)
class Summary:
    """A summary of the node's set at position `set`: over all its rows, a recent `window`, or the `LATEST` time."""

    set: int
    op: str
    of: "Own | Summary | None" = None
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
        whole = _describe_within(node, Own(self.field))
        return replace(whole, name=f"{whole.name}={self.level}", kind="boolean", level=self.level)


@dataclass(frozen=True)
class MissingIndicator(Derived):
    """Whether a numeric field is missing, so that being missing can have a weight of its own."""

    field: int

    def values(self, forest: Forest, rows: Indices) -> Floats:
        return np.isnan(forest.numbers(self.field, rows)).astype(np.float64)

    def attribute(self, node: Node) -> Attribute:
        whole = _describe_within(node, Own(self.field))
        return replace(whole, name=f"missing({whole.name})", kind="boolean", summary="missing")


Feature = Own | Summary | Derived


@dataclass(frozen=True)
class Detail:
    """How much a profile holds. Where all attributes weigh the same, each weak one blurs the strong ones.

    `horizon` is the days that a question about the future looks ahead.
    """

    moments: tuple[str, ...]
    max_levels: int
    recent_levels: bool
    signs: bool
    horizon: float | None = None


BRIEF = Detail(("mean", "min", "max", "spread"), max_levels=12, recent_levels=False, signs=False)
FULL = Detail(MOMENTS, max_levels=32, recent_levels=True, signs=True)


def values_of(forest: Forest, feature: Feature, rows: Indices) -> Floats:
    """A numeric feature of these rows. NaN is missing."""
    if isinstance(feature, Own):
        return forest.numbers(feature.field, rows)
    if isinstance(feature, Derived):
        return feature.values(forest, rows)
    return by_set(forest, feature)[forest.set_of(feature.set, rows)]


def by_set(forest: Forest, summary: Summary) -> Floats:
    """A summary's value for each set."""
    sets, inner = forest.sets[summary.set], summary.of
    starts = forest.remember(("starts", summary.set, summary.window), lambda: _starts(sets, summary.window))
    stops = sets.offsets[1:]
    if inner is None:
        return forest.remember(summary, lambda: (stops - starts).astype(np.float64))
    if (level := summary.level) is not None:
        assert isinstance(inner, Own)
        return forest.remember(summary, lambda: tallies.share(sets, inner.field, level, summary.ignoring, starts))

    if summary.op == BELOW_ZERO:
        assert isinstance(inner, Own)
        return forest.remember(summary, lambda: tallies.negatives(sets, inner.field) / np.maximum(sets.sizes, 1))

    def compute() -> Floats:
        rows = sets.rows
        if isinstance(inner, Own):
            return tallies.moments_of(sets, rows.columns[inner.field], starts)
        column = by_set(rows, inner)[rows.sets[inner.set].index]
        return (
            tallies.moments_of(sets, column, starts) if inner.set in rows.by_stored else moments(column, starts, stops)
        )

    return forest.remember(("moments", summary.set, inner, summary.window), compute)[MOMENTS.index(summary.op)]


def _starts(sets: Sets[Forest], window: str | None) -> Indices:
    if window is None or sets.rows.ages is None:
        return sets.offsets[:-1]
    return tallies.recent_starts(sets, None if window == LATEST else WINDOW_DAYS[window])


def summaries(
    forest: Forest, position: int, held: Indices, inner: Sequence[Own | Summary], detail: Detail
) -> list[Summary]:
    """The profile of one set, given the sets that training examples hold and the features of its rows."""
    sets = forest.sets[position]
    found = [Summary(position, "count")]
    windows = _windows(sets, held, detail.horizon)
    found += [Summary(position, "count", window=window) for window in windows if window != LATEST]
    for feature in inner:
        if isinstance(feature, Summary):
            found += [Summary(position, op, feature) for op in _outer_ops(feature)]
            continue
        field = sets.rows.node.fields[feature.field]
        if field.kind in ("nominal", "boolean", "text"):
            levels, ignoring = _frequent_levels(sets, feature.field, held, detail)
            for window in (None, *(windows if detail.recent_levels else ())):
                found += [Summary(position, "share", feature, level, window, ignoring) for level in levels]
            continue
        found += [Summary(position, op, feature) for op in detail.moments if not (op == "sum" and field.is_age)]
        if detail.signs and field.kind == "numeric" and _is_seldom_negative(sets, feature.field, held):
            found.append(Summary(position, BELOW_ZERO, feature))
        for window in () if field.is_age else windows:
            ops = ("mean",) if window == LATEST else detail.moments
            found += [Summary(position, op, feature, window=window) for op in ops]
    return found


def _is_seldom_negative(sets: Sets[Forest], field: int, held: Indices) -> bool:
    """Whether a few values are below zero, as refunds are. The minimum's scale would blur that line."""
    return bool(0 < tallies.negatives(sets, field)[held].sum() < 0.1 * sets.sizes[held].sum())


def _outer_ops(inner: Summary) -> Iterator[str]:
    """How to summarise a nested set's summary. Every way would quadruple a profile at each level, with noise."""
    if inner.op == "count":
        yield from ("mean", "min", "max", "sum")
    elif inner.op in ("min", "max", "sum"):
        yield from (inner.op, "mean")
    else:
        yield from ("mean", "max")


def _windows(sets: Sets[Forest], held: Indices, horizon: float | None) -> tuple[str, ...]:
    """`LATEST`, and the two longest windows that are well short of a usual history, or three around the `horizon`."""
    filled = held[sets.sizes[held] > 0]
    if sets.rows.ages is None or not len(filled):
        return ()
    if sets.sizes[filled].mean() < 4:
        return (LATEST,)
    if horizon:
        nearest = int(np.abs(np.log(np.array(list(WINDOW_DAYS.values())) / horizon)).argmin())
        return (LATEST, *list(WINDOW_DAYS)[max(nearest - 1, 0) : nearest + 2])
    history = np.median(sets.rows.ages_at(sets.offsets[filled]))
    return (LATEST, *[name for name, days in WINDOW_DAYS.items() if days < 0.6 * history][-2:])


def _frequent_levels(sets: Sets[Forest], field: int, held: Indices, detail: Detail) -> tuple[list[str], Ignoring]:
    """The levels that most sets have, and how spellings are matched. One that few rows have may be among them."""
    holders, uses, names = tallies.holders(sets, field, held, "nothing")
    ignoring: Ignoring = "nothing"
    if (column := sets.rows.node.fields[field]).kind != "text":
        counts = {names[code]: int(uses[code]) for code in np.flatnonzero(uses)}
        ignoring = what_to_ignore(counts, pairs_of(column))
        if len(merged := merged_levels(counts, ignoring)) < len(counts):
            holders, uses, _ = tallies.holders(sets, field, held, ignoring)
            levels = sets.rows.levels(field, ignoring)
            codes, names = [*map(levels.code, merged)], list(merged)
            holders, uses = holders[codes], uses[codes]
    total = sets.sizes[held].sum()
    common = holders >= max(min(2, len(held)), 0.01 * len(held))
    ranked = sorted(np.flatnonzero(common), key=lambda code: (-holders[code], -uses[code], names[code]))
    if len(ranked) == 2 and uses[ranked].sum() == total and column.kind != "text":
        # One share gives the other. The rarer level's also tells a set that has none of it from an empty one.
        ranked = ranked[1:]
    return [names[code] for code in ranked[: detail.max_levels]], ignoring


def describe(node: Node, feature: Feature) -> Attribute:
    """Name a feature, as in `account.trans.min(balance, last 90d)`."""
    attribute = _describe_within(node, feature)
    return replace(attribute, name=".".join([*node.path, attribute.name]))


def _describe_within(node: Node, feature: Feature) -> Attribute:
    """As `describe`, with a name that starts at this node."""
    if isinstance(feature, Own):
        field = node.fields[feature.field]
        term = f"age({field.column})" if field.is_age else field.column
        return Attribute(".".join([*field.path[len(node.path) :], term]), field.kind, field.path, field.column)
    if isinstance(feature, Derived):
        return feature.attribute(node)
    child = node.sets[feature.set]
    inner = Attribute("", "set", child.path, None) if feature.of is None else _describe_within(child, feature.of)
    op, window = (LATEST, None) if feature.window == LATEST else (feature.op, feature.window)
    subject = inner.name
    if feature.level is not None:
        subject += f" has {feature.level}" if inner.kind == "text" else f"={feature.level}"
    arguments = ", ".join(filter(None, [subject, window and f"last {window}"]))
    return replace(
        inner,
        name=".".join([*child.path[len(node.path) :], f"{op}({arguments})"]),
        kind="numeric",
        summary=f"{op}({inner.summary})" if inner.summary else op,
        level=inner.level if feature.level is None else feature.level,
        window=window or inner.window,
    )
