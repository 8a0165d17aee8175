"""Habits: the few summaries that say how a row behaves. How lately, how often, how much, and of what."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

import inflection
import numpy as np

from kinwise.engine.arrays import Floats, Indices
from kinwise.engine.data.forest import Forest, Sets
from kinwise.engine.data.shape import Path
from kinwise.engine.features.derived import Key
from kinwise.engine.features.profiles import frequent_levels
from kinwise.engine.features.summaries import DISTINCT, Own, Summary, by_set
from kinwise.engine.features.windows import window_of
from kinwise.engine.threads import checkpoint

Aspect = Literal["recency", "tenure", "frequency", "totals", "sizes", "mix"]

_OWN = 0.5  # A set is its holder's own if, on average, at most two hold each of its rows.
_FULL = 3  # Sets of this many rows say all that a history can. Smaller and emptier ones count for less.
_LEVELS = 12  # The levels of a column that have a share.
_RAREST = 0.01  # The mean share that a level needs.
_WINDOW_DAYS = (1 / 24, 1, 7, 30, 90, 365, 1825)
_RECENT = 0.4  # The recent rows are those of the longest window within this part of a long history.
_LAPSE = 0.1  # Recency counts in full where it varies by this part of a long history. Less is only the calendar.
_UNMIXED = 0.2  # The strength of a column that has one level in each set, as a billing country does. It is a flag.
_AMOUNT = re.compile(
    r"(^|_)(amount|amt|total|subtotal|spend|spent|revenue|sales?|cost|price|value|paid|payment|fee|charge|quantity|qty"
    r"|units|points|duration|minutes)s?(_|$)"
)
_RATE = re.compile(r"(^|_)(unit|per|rate|rating|score|stars|rank|position|percent|pct|number|year|age|avg|mean)(_|$)")
# How a nested set's summary is summed up over the rows above it.
_OUTER: dict[Aspect, tuple[tuple[str, Aspect], ...]] = {
    "recency": (("min", "recency"),),
    "tenure": (("max", "tenure"),),
    "frequency": (("sum", "frequency"), ("mean", "sizes")),
    "totals": (("sum", "totals"), ("mean", "sizes")),
    "sizes": (("mean", "sizes"),),
    "mix": (("mean", "mix"),),
}


@dataclass(frozen=True)
class Habit:
    """`strength`, from 0 to 1, is how much the summary counts beside the others of its aspect."""

    summary: Summary
    aspect: Aspect
    strength: float


def is_own(forest: Forest, position: int) -> bool:
    """Whether a set's rows belong to the row that holds it, and not to a parent that many such rows look up."""
    sets = forest.sets[position]
    if len(sets.rows.node.path) == len(forest.node.path) + 1:
        return True
    held, index = forest.held_by(position, forest.some_rows())
    sizes = sets.sizes[held]
    starts = (sets.offsets if sets.rows.ranges is None else sets.rows.ranges.starts)[held]
    order = np.argsort(starts)
    stops = np.maximum.accumulate((starts + sizes)[order])
    stored = (stops - np.maximum(starts[order], np.append(0, stops[:-1]))).sum()
    return bool(stored >= _OWN * sizes[index].sum())


def fullness(forest: Forest, position: int, rows: Indices) -> float:
    """From 0 if all these rows' sets are empty, to 1 if each has several rows."""
    sizes = forest.sets[position].sizes[forest.set_of(position, rows)]
    return float(np.log1p(np.minimum(sizes, _FULL)).sum() / (np.log1p(_FULL) * max(len(rows), 1)))


def habits_in(forest: Forest, position: int, rows: Indices, is_wanted: Callable[[Path], bool]) -> Iterator[Habit]:
    """Of these rows' sets at one position, and of the sets below that are their own or that are wanted anyway."""
    checkpoint()
    sets, held = forest.sets[position], forest.held_by(position, rows)[0]
    if not (strength := fullness(forest, position, rows)):
        return
    reached, node = sets.some_members(held), sets.rows.node
    found = [*_rhythm(forest, position, held), *_numbers(sets, position, reached), *_mix(forest, position, held)]
    for below, child in enumerate(node.sets):
        if is_own(sets.rows, below) or is_wanted(child.path):
            for inner in habits_in(sets.rows, below, reached, is_wanted):
                outer = _OUTER[inner.aspect] if inner.summary.op != DISTINCT and not inner.summary.window else ()
                found += [Habit(Summary(position, op, inner.summary), aspect, inner.strength) for op, aspect in outer]
        elif describes(sets.rows, below):
            kinds = _mix(sets.rows, below, sets.rows.held_by(below, reached)[0])
            found += [replace(each, summary=Summary(position, "mean", each.summary)) for each in kinds]
    yield from (replace(each, strength=strength * each.strength) for each in found if each.strength)


def describes(forest: Forest, position: int) -> bool:
    """Whether a set says what a looked-up row is, as a film's genres do, and not what happened to it."""
    rows = forest.sets[position].rows
    return len(rows.node.path) == len(forest.node.path) + 2 and not rows.timed


def _rhythm(forest: Forest, position: int, held: Indices) -> Iterator[Habit]:
    sets = forest.sets[position]
    node = sets.rows.node
    yield Habit(Summary(position, "count"), "frequency", 1)
    for n, key in enumerate(node.identifiers):
        if key.path[:-1] == node.path:
            yield Habit(Summary(position, DISTINCT, Key(n)), "frequency", 1)

    def known(op: str, age: Own) -> Floats:
        values = by_set(forest, Summary(position, op, age))[held]
        return values[~np.isnan(values)]

    ages = [Own(n) for n, field in enumerate(node.fields) if field.is_age]
    # Rows with no time of their own happened when the row that they look up did, as a line does with its invoice.
    ages = [age for age in ages if node.fields[age.field].path == node.path] or ages
    age = max(ages, key=lambda age: len(np.unique(known("mean", age))), default=None)
    if age is None or not len(firsts := known("max", age)):
        return
    long = float(np.quantile(np.abs(firsts), 0.9)) or 1
    yield Habit(Summary(position, "min", age), "recency", min(float(known("min", age).std()) / (_LAPSE * long), 1))
    yield Habit(Summary(position, "max", age), "tenure", min(float(firsts.std()) / (_LAPSE * long), 1))
    for days in [days for days in _WINDOW_DAYS if days < _RECENT * long and sets.rows.ages is not None][-1:]:
        yield Habit(Summary(position, "count", window=window_of(days)), "frequency", 0.5)


def _numbers(sets: Sets[Forest], position: int, reached: Indices) -> Iterator[Habit]:
    """Each number's mean. Those that are named as amounts have a total or, if none is, all that are not rates."""
    node, names = sets.rows.node, {}
    for n, field in enumerate(node.fields):
        steps = len(field.path) - len(node.path)
        if field.kind in ("numeric", "ordinal") and steps <= 1:
            values = sets.rows.numbers(n, reached)
            is_flag = bool(((values == 0) | (values == 1) | np.isnan(values)).all())
            if is_flag or steps or field.kind == "ordinal":
                yield Habit(Summary(position, "mean", Own(n)), "mix", 0.5**steps)
            else:
                names[Own(n)] = re.sub(r"\W+", "_", inflection.underscore(field.column))
    summed = [number for number, name in names.items() if not _RATE.search(name)]
    amounts = [number for number in summed if _AMOUNT.search(names[number])]
    yield from (Habit(Summary(position, "sum", each), "totals", 1 if amounts else 0.5) for each in amounts or summed)
    yield from (Habit(Summary(position, "mean", number), "sizes", 1) for number in names)


def _mix(forest: Forest, position: int, held: Indices) -> Iterator[Habit]:
    """The shares of each column's commonest levels. Of very many levels, those say little."""
    sets = forest.sets[position]
    node, several = sets.rows.node, held[sets.sizes[held] > 1]
    for n, field in enumerate(node.fields):
        steps = len(field.path) - len(node.path)
        if field.kind not in ("nominal", "boolean") and (field.kind != "text" or steps):
            continue
        levels, ignoring = frequent_levels(sets, n, held)
        listed = (Summary(position, "share", Own(n), level, None, ignoring) for level in levels[:_LEVELS])
        means = {each: by_set(forest, each)[held[sets.sizes[held] > 0]].mean() for each in listed}
        shares = [each for each, mean in means.items() if mean >= _RAREST]
        strength = 0.5 ** max(steps - 1, 0) * (min(sum(means.values()), 1) if len(levels) > _LEVELS else 1)
        if len(several) and not any((by_set(forest, each)[several] % 1).any() for each in shares):
            strength *= _UNMIXED
        yield from (Habit(each, "mix", strength / len(shares) ** 0.5) for each in shares)
