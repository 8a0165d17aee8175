"""Every way in which an analyst might describe a row and its history. No target is read: a learner chooses."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice, pairwise, product

import numpy as np

from kinwise.engine.arrays import Indices
from kinwise.engine.data.forest import Forest
from kinwise.engine.data.ranges import Dated
from kinwise.engine.features import tallies
from kinwise.engine.features.derived import CYCLES, Calendar, Comparison, Key, Where, days_of
from kinwise.engine.features.profiles import frequent_levels, outer_ops
from kinwise.engine.features.summaries import BELOW_ZERO, DISTINCT, GAP, KNOWN_SHARE, SINCE, TREND, Own, Summary, by_set
from kinwise.engine.features.windows import LATEST, starts_of, window_of
from kinwise.engine.kernels.summaries import MOMENTS

_WINDOW_DAYS = (1 / 24, 1, 7, 30, 90, 365, 1095)
_HORIZONS = (1, 2, 4)  # Windows of these multiples of the horizon hold the same row's earlier outcomes.
_WINDOW_ROWS = (1, 3, 10)
_GROWTH = 1.15  # A window must hold this many times the rows of the next shorter one, or it says the same.
_FEWEST_FILLED = 0.05  # A window must have rows in this share of the sets.
_LEVELS = 32  # The levels of a column that have a share of all rows.
_WORDS = 12  # The words of a text that do. Scores read all its words.
_RECENT_LEVELS = 4  # The levels that have a share of each window.
_KINDS = 8  # A column with at most this many common levels parts the rows into kinds, such as payments and refunds.
_MOST_PARTED = 32  # The most pairs of a number and a kind of row in one set.
_USUAL = 0.3  # The share of the sets that must have a kind.
_LONG = 3  # The mean rows of a set that has parts and proportions.
_COMPARED = 3  # The numbers of a set, and its longest windows, that have proportions.


def calendar_parts(forest: Forest, rows: Indices) -> Iterator[Calendar]:
    """The parts of these rows' times that come round at least twice. Any other would only say when it was."""
    fields: list[int | None] = [n for n, field in enumerate(forest.node.fields) if field.kind == "datetime"]
    for field in [*fields, *([] if forest.node.as_of is None else [None])]:
        days = forest.numbers_in(days_of(forest, field), rows)
        days = np.unique(days[np.isfinite(days)])
        for part, cycle in CYCLES.items():
            # Among a few times, a part would only say which of them it was.
            if len(days) >= min(2 * cycle, 24) and np.ptp(days) >= 2 * cycle:
                yield Calendar(field, part)


def set_summaries(forest: Forest, position: int, rows: Indices, horizon: float | None) -> list[Summary | Comparison]:
    """Of these rows' sets at one position. `horizon` is the days that the question looks ahead."""
    history = _History(forest, position, forest.held_by(position, rows)[0])
    history.choose_windows(horizon)
    return [*history.whole(), *history.recent()]


class _History:
    """The summaries of one set, given those of its sets that are `held`."""

    def __init__(self, forest: Forest, position: int, held: Indices) -> None:
        self._forest, self._position, self._held = forest, position, held
        self._sets = sets = forest.sets[position]
        self._reached = sets.some_members(held)
        fields = list(enumerate(sets.rows.node.fields))
        self._numbers = [Own(n) for n, f in fields if f.kind in ("numeric", "ordinal", "datetime") and not f.is_age]
        self._ages = [Own(n) for n, field in fields if field.is_age]
        self._levels = {
            Own(n): frequent_levels(sets, n, held) for n, f in fields if f.kind in ("nominal", "boolean", "text")
        }
        self._nested = [each for below in range(len(sets.rows.sets)) for each in self._below(below).whole()]
        # In sets of a row or two, parts and proportions would only be interactions, which trees find by themselves.
        self._is_long = bool(len(held)) and sets.sizes[held].sum() >= _LONG * np.count_nonzero(sets.sizes[held])
        self._periods: list[str] = []
        self._counts: list[str] = []

    def _below(self, position: int) -> "_History":
        return _History(self._sets.rows, position, self._sets.rows.held_by(position, self._reached)[0])

    def _of(self, op: str, inner: Own | Summary | Calendar | Key | Where | None, window: str | None = None) -> Summary:
        return Summary(self._position, op, inner, window=window)

    def choose_windows(self, horizon: float | None) -> None:
        """Windows that hold something, and differ from each other and from the whole history."""
        sizes, stops = self._sets.sizes[self._held], self._sets.offsets[self._held + 1]
        if self._sets.rows.timed and len(sizes):
            self._counts = [f"{count} rows" for count in _WINDOW_ROWS if np.mean(sizes > count) > 4 * _FEWEST_FILLED]
        if self._sets.rows.ages is None or not len(sizes):
            return
        asked, last = [horizon * times for times in _HORIZONS] if horizon else [], 0
        usual = [days for days in _WINDOW_DAYS if all(max(days / each, each / days) > 1.4 for each in asked)]
        for window in dict.fromkeys(map(window_of, sorted([*asked, *usual]))):
            counts = stops - starts_of(self._forest, self._position, window)[self._held]
            if np.mean(counts > 0) >= _FEWEST_FILLED and _GROWTH * last < counts.sum() < sizes.sum() / _GROWTH:
                self._periods.append(window)
                last = counts.sum()

    def whole(self) -> Iterator[Summary]:
        """Summaries of all the rows. They are all that a nested set has."""
        yield self._of("count", None)
        for number in self._numbers:
            is_time = self._sets.rows.node.fields[number.field].kind == "datetime"
            yield from (self._of(op, number) for op in (*MOMENTS[:4], GAP if is_time else "sum"))
            if not is_time and self._is_seldom_negative(number):
                yield self._of(BELOW_ZERO, number)
        for age in self._ages:
            yield from (self._of(op, age) for op in MOMENTS[:4])
        for column in self._levels:
            yield from self._shares(column, _WORDS if self._is_text(column) else _LEVELS, None)
        yield from self._distinct(None)
        for inner in self._nested:
            yield from (self._of(op, inner) for op in outer_ops(inner))

    def recent(self) -> Iterator[Summary | Comparison]:
        """Summaries of windows, with their trends; and all else that only the root's own sets have."""
        windows = [*self._periods, *self._counts]
        totals = [inner for inner in self._nested if inner.op in ("count", "sum")]
        amounts: list[Own | Summary] = [*self._numbers, *totals]
        for part in calendar_parts(self._sets.rows, self._reached[:: len(self._reached) // 2000 + 1]):
            if part.part in ("hour", "weekday"):
                yield self._of("mean", part)
        yield from self._rhythm()
        for window in self._periods:
            yield self._of("count", None, window)
            yield from self._distinct(window)
            yield from (self._of(op, amount, window) for amount in amounts for op in MOMENTS)
        for window in self._counts:
            yield from (self._of(op, amount, window) for amount in amounts for op in MOMENTS[:3])
        for window in [*windows, *([] if self._sets.rows.ages is None else [LATEST])]:
            if window == LATEST:
                yield from (self._of("mean", amount, window) for amount in amounts)
            for column in self._levels:
                yield from self._shares(column, 0 if self._is_text(column) else _RECENT_LEVELS, window)
        for where in self._parts:
            yield from (
                self._of(op, where, window) for window in (None, *self._periods) for op in ("sum", "mean", "max")
            )
        yield from self._proportions() if self._is_long else ()
        for short, long in pairwise([*self._periods, None]):
            yield Comparison(self._of("count", None, short), "ratio", self._of("count", None, long))
            for amount in amounts:
                yield Comparison(self._of("mean", amount, short), "difference", self._of("mean", amount, long))
                yield Comparison(self._of("sum", amount, short), "ratio", self._of("sum", amount, long))

    def _proportions(self) -> Iterator[Comparison]:
        """A number against its own swings, and against the others; and each kind of row's part of its total."""
        numbers = [Own(n) for n in self._own_numbers()[:_COMPARED]]
        for window in (None, *self._periods[-_COMPARED:]):
            for a, b in product(numbers, repeat=2):
                ops = ("mean", "spread") if a == b else ("max", "mean")
                yield Comparison(self._of(ops[0], a, window), "ratio", self._of(ops[1], b, window))
            for where in self._parts:
                yield Comparison(self._of("sum", where, window), "ratio", self._of("sum", Own(where.field), window))
                for other in (number for number in numbers if number.field != where.field):
                    yield Comparison(self._of("max", where, window), "ratio", self._of("mean", other, window))

    def _own_numbers(self) -> list[int]:
        node = self._sets.rows.node
        return [n for n, field in enumerate(node.fields) if field.path == node.path and field.kind == "numeric"]

    def _rhythm(self) -> Iterator[Summary | Comparison]:
        """How often events come, and how long the wait for the next has been by that measure."""
        for column, (levels, ignoring) in self._levels.items() if self._sets.rows.ages is not None else ():
            since = replace(self._of(SINCE, column), ignoring=ignoring)
            yield from (replace(since, level=level) for level in levels[: 0 if self._is_text(column) else _KINDS])
        for number in map(Own, self._own_numbers() if self._sets.rows.ages is not None else ()):
            yield from (self._of(TREND, number, window) for window in (None, *self._periods[-_COMPARED:]))
            if self._is_seldom_negative(number):
                yield self._of(SINCE, number)
        for age in self._own_ages():
            yield self._of(GAP, age)
            yield Comparison(self._of("min", age), "ratio", self._of(GAP, age))
            yield from (self._of("max", age, window) for window in self._counts)
            yield self._of(DISTINCT, Calendar(age.field, "date"))
            yield from (self._of(DISTINCT, Calendar(age.field, "date"), window) for window in self._periods)

    def _own_ages(self) -> Iterator[Own]:
        """The age that the rows are in order of."""
        rows = self._sets.rows
        for age in self._ages:
            column = rows.columns[age.field]
            if rows.node.fields[age.field].path == rows.node.path and not _is_hidden(column):
                yield age

    def _distinct(self, window: str | None) -> Iterator[Summary]:
        node = self._sets.rows.node
        for column, (levels, ignoring) in self._levels.items():
            if len(levels) != 1 and not self._is_text(column):
                yield replace(self._of(DISTINCT, column, window), ignoring=ignoring)
        yield from (
            self._of(DISTINCT, Key(n), window) for n, key in enumerate(node.identifiers) if key.path != node.path
        )

    def _shares(self, column: Own, most: int, window: str | None) -> Iterator[Summary]:
        levels, ignoring = self._levels[column]
        op = KNOWN_SHARE if _is_hidden(self._sets.rows.columns[column.field]) and not self._is_text(column) else "share"
        return (replace(self._of(op, column, window), level=level, ignoring=ignoring) for level in levels[:most])

    @cached_property
    def _parts(self) -> list[Where]:
        return list(islice(self._parted(), _MOST_PARTED))

    def _parted(self) -> Iterator[Where]:
        """The set's own numbers for each kind of row, by the columns with the fewest kinds first."""
        node = self._sets.rows.node
        numbers = self._own_numbers() if self._is_long else []
        for column, (levels, ignoring) in sorted(self._levels.items(), key=lambda each: len(each[1][0])):
            if node.fields[column.field].path == node.path and len(levels) <= _KINDS and not self._is_text(column):
                # Of a kind that most sets lack, a number would mainly say that it is there, as its share does.
                shares = self._shares(column, _KINDS, None)
                usual = [each.level for each in shares if np.mean(by_set(self._forest, each)[self._held] > 0) >= _USUAL]
                yield from (Where(n, column.field, level, ignoring) for level in filter(None, usual) for n in numbers)

    def _is_text(self, column: Own) -> bool:
        return self._sets.rows.node.fields[column.field].kind == "text"

    def _is_seldom_negative(self, number: Own) -> bool:
        """Whether a few values are below zero, as refunds are. The minimum's scale would blur that line."""
        below = tallies.negatives(self._sets, number.field)[self._held].sum()
        return bool(0 < below < 0.1 * self._sets.sizes[self._held].sum())


def _is_hidden(column: object) -> bool:
    return isinstance(column, Dated) and not column.is_always_known
