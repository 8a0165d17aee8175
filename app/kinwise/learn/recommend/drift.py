"""Histograms of the rows that a recommender serves: of their histories, and of their own columns."""

from dataclasses import dataclass, replace

import numpy as np

from kinwise.engine.arrays import Floats, Indices, indices
from kinwise.engine.sparse import Sparse
from kinwise.learn.drift import Tally, edges_of
from kinwise.learn.recommend.habits import Habits

# Of a row's habits. Those that add up over its whole history grow as time passes.
STEADY = ("recent events", "recent items", "recent repeats", "since last", "items in a visit", "mainstream")
GROWING = ("events", "items")
_MOST_LEVELS = 30
_LEVEL_ROWS = 5  # A level with fewer rows shares a bin, and is not kept: it might name one.

Levels = tuple[Sparse, list[str]]


@dataclass(frozen=True)
class Histogram:
    """Of a habit, or of a `column`. Numbers are cut at `edges`. Labels beyond the `levels` share one bin."""

    name: str
    is_column: bool
    edges: Floats | None
    levels: tuple[str, ...]
    tally: Tally

    def tally_of(self, habits: Habits, levels: dict[str, Levels], rows: Indices) -> Tally:
        if self.edges is not None:
            present = _present(habits.past.rows.numbers if self.is_column else habits.of_rows, self.name, rows)
            counts = np.diff([0, *present.searchsorted(self.edges), len(present), len(rows)])
            return Tally(counts, float(present[len(present) // 2]) if len(present) else None)
        found = _counts(levels[self.name], rows)
        own, total = [found.get(level, 0) for level in self.levels], sum(found.values())
        commonest = max(found, key=found.__getitem__, default="")
        typical = commonest if found.get(commonest, 0) >= _LEVEL_ROWS else None
        return Tally(indices([*own, total - sum(own), len(rows) - total]), typical)


def learn_histograms(habits: Habits, levels: dict[str, Levels], rows: Indices, *, is_dated: bool) -> list[Histogram]:
    blank, numbers = Tally(indices([]), None), habits.past.rows.numbers
    names = (*STEADY, *GROWING) if is_dated else ("items", "mainstream")
    found = [Histogram(name, False, edges_of(_present(habits.of_rows, name, rows)), (), blank) for name in names]
    found += [Histogram(name, True, edges_of(_present(numbers, name, rows)), (), blank) for name in numbers if name]
    for name, own in levels.items():
        counts = _counts(own, rows)
        common = sorted((level for level in counts if counts[level] >= _LEVEL_ROWS), key=lambda level: -counts[level])
        found.append(Histogram(name, True, None, tuple(common[:_MOST_LEVELS]), blank))
    return [replace(each, tally=each.tally_of(habits, levels, rows)) for each in found]


def _present(columns: dict[str, Floats], name: str, rows: Indices) -> Floats:
    values = columns[name][rows].astype(float)
    return np.sort(values[np.isfinite(values)])


def _counts(levels: Levels, rows: Indices) -> dict[str, int]:
    held, labels = levels
    counts = np.bincount(held[rows].indices, minlength=len(labels)).tolist()
    return {label: count for label, count in zip(labels, counts, strict=True) if count}
