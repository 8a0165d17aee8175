"""What is learnt of one column, and how its values then become numbers for the kernels."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np

from kinwise.engine.arrays import Floats, Singles
from kinwise.engine.data.forest import Labels
from kinwise.engine.data.levels import Ignoring, level_key, merged_levels, what_to_ignore
from kinwise.engine.features.outliers import robust_range
from kinwise.engine.kernels import MISSING, MISSING_GAP
from kinwise.engine.kernels.scales import along_curve, ranked_curve

_KNOTS = 64  # A ranked scale interpolates between this many quantiles, so that its size does not grow with the rows.
# On a ranked scale, outliers lie this share of the range beyond it.
_OUTLIER_STEP = 0.25
_LONG_TAIL = 8  # A tail is long if it reaches this many times the median size.
_BY_LOG = 0.8  # The part of its scale that goes by the logarithm.
_KNEE = 2  # Below this many times the median, the logarithm gives way to proportion.
# Far below the gap that signals a missing value, and far above any real one.
_FARTHEST = 1e15
# Codes are float32, whose whole numbers are exact up to 2²⁴.
_UNSEEN_CODES = 2**23


@dataclass(frozen=True)
class NumberScale:
    """Maps the training range onto [0, 1]: in proportion, or along a curve through (knots, heights).

    If it `fills`, a missing value counts as the typical one. Two numbers are at min(|x − y|, 1) on this scale.

    >>> NumberScale(low=10, high=18, typical=14, fills=True).encode(np.array([12, 26, np.nan])).tolist()
    [0.25, 2.0, 0.5]
    """

    low: float
    high: float
    typical: float
    knots: Floats | None = None
    heights: Floats | None = None
    fills: bool = False

    def encode(self, values: Floats) -> Floats:
        if self.knots is not None and self.heights is not None:
            values = np.ascontiguousarray(values, np.float64)
            return along_curve(values, self.knots, self.heights, self.typical if self.fills else np.nan)
        if self.fills:
            values = np.where(np.isnan(values), self.typical, values)
        if self.high > self.low:
            # Halves, because the difference of two finite numbers can overflow.
            with np.errstate(over="ignore"):
                scaled = np.clip((values / 2 - self.low / 2) / (self.high / 2 - self.low / 2), -_FARTHEST, _FARTHEST)
        else:
            scaled = np.zeros(len(values))
        scaled[np.isnan(values)] = MISSING
        return scaled

    def decode(self, scaled: Singles) -> Floats:
        """The values that were encoded, to single precision and within a ranked scale's range."""
        if self.knots is not None and self.heights is not None:
            values = np.interp(scaled, self.heights, self.knots)
        else:
            values = self.low + np.minimum(scaled, _FARTHEST).astype(np.float64) * (self.high - self.low)
        return np.where(scaled > MISSING_GAP, np.nan, values)


def learn_numbers(values: Floats, *, ranked: bool, robust: bool = True, levels: int = 0) -> NumberScale | None:
    """The scale of a column's training values, or None if it is constant.

    An ordinal's range is that of its declared `levels`. A `robust` range leaves outliers out, so that they do not
    squeeze all other values together. `ranked` scales half by rank and half by range, which spreads a long tail too.
    """
    present = values[np.isfinite(values)].astype(np.float64, copy=False)
    present.sort()
    if not len(present) or (present[0] == present[-1] and len(present) == len(values)):
        return None
    inner = robust_range(present) if robust and not levels else (float(present[0]), float(present[-1]))
    low, high = (0.0, levels - 1.0) if levels else inner
    typical = float(present[len(present) // 2])
    if not ranked or present[0] == present[-1]:
        return NumberScale(low, high, typical)
    return NumberScale(low, high, typical, *ranked_curve(present, _KNOTS, *inner, _OUTLIER_STEP))


def learn_tailed(values: Floats) -> NumberScale | None:
    """As a ranked scale, but a long tail goes mostly by its logarithm, so that neither it nor the bulk is squeezed."""
    scale = learn_numbers(values, ranked=True)
    if scale is None or scale.knots is None or scale.heights is None or len(scale.knots) < 4:
        return scale
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    with np.errstate(over="ignore"):
        logs = np.arcsinh(np.clip(scale.knots / (_KNEE * np.median(sizes)), -_FARTHEST, _FARTHEST))
    if np.abs(logs).max() < np.arcsinh(_LONG_TAIL / _KNEE) or logs[-2] == logs[1]:
        return scale
    # The outermost knots are single values, which must not set the range.
    places = np.clip((logs - logs[1]) / (logs[-2] - logs[1]), -_OUTLIER_STEP / 2, 1 + _OUTLIER_STEP / 2)
    by_log = (places - places[0]) / (places[-1] - places[0])
    return replace(scale, heights=np.minimum(_BY_LOG * by_log + (1 - _BY_LOG) * scale.heights, 1))


@dataclass(frozen=True)
class LevelScale:
    """Maps each level to its position; the most frequent comes first, and each has its commonest spelling."""

    levels: tuple[str, ...]
    ignoring: Ignoring = "case"

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {level: position for position, level in enumerate(self.levels)}

    @cached_property
    def _positions_by_key(self) -> dict[str, int]:
        return {level_key(level, self.ignoring): position for level, position in reversed(self._positions.items())}

    def knows(self, value: str) -> bool:
        """Whether the value matches one of the levels."""
        return self.code(value) < len(self.levels)

    def code(self, value: str) -> int:
        """A level's position. An unseen value's code comes from its spelling, so it is the same in every request."""
        if (position := self._positions.get(value)) is not None:
            return position
        key = level_key(value, self.ignoring)
        return self._positions_by_key.get(key, len(self.levels) + zlib.crc32(key.encode()) % _UNSEEN_CODES)

    def including(self, labels: Labels) -> "LevelScale":
        """With any further levels that these have, after its own."""
        merged = merged_levels(labels.counts(), self.ignoring)
        return replace(self, levels=(*self.levels, *sorted(level for level in merged if not self.knows(level))))

    def encode(self, labels: Labels) -> Floats:
        codes, count = labels.codes, len(labels.values)
        table = np.full(count + 1, MISSING)
        needed = np.unique(codes[codes >= 0]) if len(codes) < count else range(count)
        table[needed] = [self.code(labels.values[code]) for code in needed]
        return table[codes]


def learn_levels(labels: Labels, pairs: Sequence[tuple[str, str, float]] = ()) -> LevelScale | None:
    """The levels of a column's training values and any others in an expert's `pairs`, or None if it is constant."""
    counts = labels.counts()
    ignoring = what_to_ignore(counts, pairs)
    merged = merged_levels(counts, ignoring)
    if len(merged) + (merged.total() < len(labels.codes)) < 2:
        return None
    levels: dict[str, str] = {}
    for level in chain(sorted(merged, key=lambda level: (-merged[level], level)), *(pair[:2] for pair in pairs)):
        levels.setdefault(level_key(level, ignoring), level)
    return LevelScale(tuple(levels.values()), ignoring)
