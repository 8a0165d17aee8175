"""How held-out predictions fare at each threshold."""

import numpy as np

from kinwise.engine.arrays import Floats, Indices, indices

POINTS = 300  # The thresholds in a curve: about one for every two pixels of a chart.


def from_the_top(scores: Floats, outcomes: Floats) -> tuple[Floats, Indices, Floats]:
    """Thresholds from the highest down, how many rows reach each, and the sum of their outcomes.

    At most about `POINTS` are kept: half spread evenly over the rows, and half over the outcomes, so that a rare
    class keeps its detail.
    """
    values, tie, sizes = np.unique(-scores, return_inverse=True, return_counts=True)
    counts, sums = np.cumsum(sizes), np.bincount(tie, outcomes)
    kept = np.arange(len(values))
    if len(values) > POINTS:
        steps = np.linspace(0, 1, POINTS // 2)
        totals = counts, np.cumsum(np.abs(sums))
        kept = np.unique([np.searchsorted(total, steps * total[-1]) for total in totals])
    return -values[kept], indices(counts[kept]), np.cumsum(sums, dtype=np.float64)[kept]
