"""Intervals for a numeric target, learnt from the errors of estimates that are out of sample.

    interval = estimate ± radius(estimate) · Π factor_k [attribute k is over its threshold]

The radius is the error that 90 % of similar estimates stayed within. The factors come from the few attributes that
tell large errors from small ones beyond that.
"""

from dataclasses import dataclass, replace

import numpy as np

from kinwise.engine.arrays import Floats, Indices, Singles, indices, ranks
from kinwise.engine.deferred import Deferred

tree = Deferred("sklearn.tree")

COVERAGE = 0.9  # The share of targets that an interval is to hold. A higher one needs far more errors to learn.
# With fewer errors, their 90th percentile is too uncertain to have a radius or a factor of its own.
_FEWEST = 60
# The middle of the estimates is cut into about this many bands. Towards each end they halve, as errors change fastest.
_BANDS = 10
_MOST_FACTORS = 4  # Each takes a search of all attributes, and is fitted to the same errors as the last.
# A factor's z² must pass this, which chance seldom does over all attributes and thresholds.
_SIGNIFICANT = 25.0
# No attribute changes a width by more than this, since errors of exactly 0 would make it endless.
_LARGEST_FACTOR = 20.0
# Factors are sought in at most this many encoded values.
_MOST_VALUES = 1_000_000


@dataclass(frozen=True)
class Widening:
    """An interval is `factors[k]` times as wide where the flat attribute at `columns[k]` is over `thresholds[k]`."""

    columns: Indices
    thresholds: Floats
    factors: Floats

    def of(self, values: Singles) -> Floats:
        return np.where(values[:, self.columns] > self.thresholds, self.factors, 1.0).prod(axis=1)


EVEN = Widening(indices([]), np.zeros(0), np.zeros(0))


@dataclass(frozen=True)
class Intervals:
    """The `radii` belong to the rising `estimates`, and are interpolated between them.

    `sign` is 1 if no training target is negative, −1 if none is positive, and else 0. Answers then keep that sign.
    """

    estimates: Floats
    radii: Floats
    widening: Widening
    sign: int

    def around(self, estimates: Floats, values: Singles) -> Floats:
        """The (examples, 2) bounds. `values` are the examples' flat attributes, as the model's measure encodes them."""
        radii = np.interp(estimates, self.estimates, self.radii) * self.widening.of(values)
        return keep_sign(np.column_stack([estimates - radii, estimates + radii]), self.sign)


def sign_of(targets: Floats) -> int:
    return 1 if targets.min() >= 0 else -1 if targets.max() <= 0 else 0


def keep_sign(values: Floats, sign: int) -> Floats:
    return np.where(values * sign < 0, 0.0, values)


def learn_intervals(estimates: Floats, targets: Floats, values: Singles, sign: int) -> Intervals:
    errors = np.abs(estimates - targets)
    found = Intervals(*_radii(estimates, errors), EVEN, sign)
    for _ in range(_MOST_FACTORS):
        widths = np.interp(estimates, found.estimates, found.radii) * found.widening.of(values)
        if (widening := _widened(found.widening, values, errors / np.maximum(widths, 1e-300))) is None:
            break
        found = Intervals(*_radii(estimates, errors / widening.of(values)), widening, sign)
    return found


def _radius(errors: Floats) -> float:
    """The conformal quantile: a new error stays within it with probability `COVERAGE` at least."""
    return float(np.sort(errors)[min(int(np.ceil(COVERAGE * (len(errors) + 1))), len(errors)) - 1])


def _radii(estimates: Floats, errors: Floats) -> tuple[Floats, Floats]:
    """The median estimate of each band of estimates, and its radius. Equal estimates share a band."""
    count = len(errors)
    ends = _FEWEST * (2 ** np.arange(1, max(count // (_BANDS * _FEWEST), 1).bit_length()) - 1)
    margin = ends.max(initial=0)
    middle = np.linspace(margin, count - margin, np.clip(count // _FEWEST, 1, _BANDS) + 1)[1:-1]
    edges = np.unique(np.sort(estimates)[indices(np.concatenate([ends, middle, count - ends]))])
    bands = np.searchsorted(edges, estimates, "right")
    members = [bands == band for band in np.unique(bands)]
    return np.array([np.median(estimates[m]) for m in members]), np.array([_radius(errors[m]) for m in members])


def _widened(widening: Widening, values: Singles, errors: Floats) -> Widening | None:
    """With one more factor: that of the threshold which best parts the large errors from the small."""
    if not values.size or len(errors) < 2 * _FEWEST:
        return None
    some = slice(None, None, -(-values.size // _MOST_VALUES))
    ranked = ranks(errors[some])
    stump = tree.DecisionTreeRegressor(max_depth=1, min_samples_leaf=_FEWEST, random_state=0).fit(values[some], ranked)
    if stump.tree_.node_count == 1 or len(ranked) * stump.score(values[some], ranked) < _SIGNIFICANT:
        return None
    column, threshold = stump.tree_.feature[0], stump.tree_.threshold[0]
    over = values[:, column] > threshold
    factor = np.clip(_radius(errors[over]) / max(_radius(errors[~over]), 1e-300), 1 / _LARGEST_FACTOR, _LARGEST_FACTOR)
    return replace(
        widening,
        columns=np.append(widening.columns, column),
        thresholds=np.append(widening.thresholds, threshold),
        factors=np.append(widening.factors, factor),
    )
