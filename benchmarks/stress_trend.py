"""Whether memory keeps growing: a line through its readings, with the uncertainty of its slope."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

# Bytes a minute. Allocators' free lists and the catalog's list of jobs may grow by less.
MOST_GROWTH = 0.25e6
# Caches fill and code is loaded in this first share of a run.
_WARM_UP = 1 / 3
# A reading is much like the one before it, which would make a line through them all seem surer than it is. So the line
# goes through the medians of this many stretches.
_STRETCHES = 8
FEWEST_READINGS = 3 * _STRETCHES


@dataclass(frozen=True)
class Trend:
    """In bytes a minute, with a 95 % interval. `level` is the median of the readings that were fitted."""

    slope: float
    low: float
    high: float
    level: float

    @property
    def is_leak(self) -> bool:
        return self.low > MOST_GROWTH


def fit_trend(readings: Sequence[tuple[float, int]]) -> Trend | None:
    """Of bytes at times in seconds. None if there are too few to tell."""
    if len(readings) < FEWEST_READINGS:
        return None
    warm = np.array(readings)[int(_WARM_UP * len(readings)) :]
    seconds, sizes = np.transpose([np.median(stretch, axis=0) for stretch in np.array_split(warm, _STRETCHES)])
    line = stats.linregress(seconds / 60, sizes)
    margin = stats.t.ppf(0.975, _STRETCHES - 2) * np.nan_to_num(line.stderr)
    return Trend(line.slope, line.slope - margin, line.slope + margin, float(np.median(warm[:, 1])))
