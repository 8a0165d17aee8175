"""What is learnt of one column, and how its values then become numbers for the kernels."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kinwise.engine.arrays import Floats, Indices
from kinwise.engine.forest import Labels
from kinwise.engine.kernels import MISSING

_KNOTS = 64
# Far below the gap that signals a missing value, and far above any real one.
_FARTHEST = 1e15
# Codes are float32, whose whole numbers are exact up to 2²⁴.
_UNSEEN_CODES = 2**23


@dataclass(frozen=True)
class NumberScale:
    """Maps the training range onto [0, 1]: in proportion, or along a curve through (knots, heights).

    If it `fills`, a missing value counts as the typical one.
    """

    low: float
    high: float
    typical: float
    knots: Floats | None = None
    heights: Floats | None = None
    fills: bool = False

    def encode(self, values: Floats) -> Floats:
        if self.fills:
            values = np.where(np.isnan(values), self.typical, values)
        if self.knots is not None and self.heights is not None:
            scaled = np.interp(values, self.knots, self.heights)
        elif self.high > self.low:
            # Halves, because the difference of two finite numbers can overflow.
            with np.errstate(over="ignore"):
                scaled = np.clip((values / 2 - self.low / 2) / (self.high / 2 - self.low / 2), -_FARTHEST, _FARTHEST)
        else:
            scaled = np.zeros(len(values))
        scaled[np.isnan(values)] = MISSING
        return scaled


def learn_numbers(values: Floats, *, ranked: bool, levels: int = 0) -> NumberScale | None:
    """The scale of a column's training values, or None if it is constant.

    An ordinal's range is that of its declared `levels`. `ranked` scales half by rank and half by range, so that
    an outlier does not squeeze all other values together.
    """
    present = np.sort(values[np.isfinite(values)])
    if not len(present) or (present[0] == present[-1] and len(present) == len(values)):
        return None
    low, high = (0.0, levels - 1.0) if levels else (float(present[0]), float(present[-1]))
    typical = float(present[len(present) // 2])
    if not ranked or present[0] == present[-1]:
        return NumberScale(low, high, typical)
    knots = present[np.arange(_KNOTS + 1) * (len(present) - 1) // _KNOTS]
    knots = knots[np.concatenate([[True], knots[1:] != knots[:-1]])]
    ranks = present.searchsorted(knots, "left") + present.searchsorted(knots, "right")
    by_rank = (ranks - ranks[0]) / (ranks[-1] - ranks[0])
    by_range = (knots / 2 - knots[0] / 2) / (knots[-1] / 2 - knots[0] / 2)
    return NumberScale(low, high, typical, knots, (by_rank + by_range) / 2)


@dataclass(frozen=True)
class LevelScale:
    """Maps each level to its position; the most frequent comes first."""

    levels: tuple[str, ...]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {level: position for position, level in enumerate(self.levels)}

    def knows(self, value: str) -> bool:
        """Whether the value matches one of the levels."""
        return self.code(value) < len(self.levels)

    def code(self, value: str) -> int:
        """An unseen value's code comes from its spelling, so it still equals itself in another request."""
        position = self._positions.get(value)
        return len(self.levels) + zlib.crc32(value.encode()) % _UNSEEN_CODES if position is None else position

    def encode(self, labels: Labels, rows: Indices) -> Floats:
        codes = labels.codes[rows]
        table = np.full(len(labels.values) + 1, MISSING)
        needed = np.unique(codes[codes >= 0]) if len(rows) < len(labels.values) else range(len(labels.values))
        table[needed] = [self.code(labels.values[code]) for code in needed]
        return table[codes]


def learn_levels(labels: Labels, rows: Indices, named: Iterable[str] = ()) -> LevelScale | None:
    """The levels of a column's training values and any other `named` ones, or None if it is constant."""
    counts = np.bincount(labels.codes[rows] + 1, minlength=1)
    if np.count_nonzero(counts) < 2:
        return None
    seen = sorted(np.flatnonzero(counts[1:]), key=lambda code: (-counts[code + 1], labels.values[code]))
    return LevelScale(tuple(dict.fromkeys([*(labels.values[code] for code in seen), *named])))
