"""The range of a column's values, without the few that lie far from all others."""

import numpy as np

from kinwise.engine.arrays import Floats

# At each end, this share of the distinct values may be outliers.
_TAIL = 0.1
_MOST_ROWS = 0.05  # Outliers are at most this share of the rows. More are a group of their own.
_MOST_PLACEHOLDERS = 0.4  # One value such as 99999 may stand for "unknown" in this larger share.
_LEAST_GAP = 2.0  # The gap before an outlier, in ranges of the values inside it. A long tail has none so wide.
_GAP_BY_ROWS = 300.0  # The gap is also at least this over the number of rows, since chance leaves gaps among few.


def robust_range(present: Floats) -> tuple[float, float]:
    """The least and greatest of sorted values, less those beyond a gap that is several times the range of the rest.

    A long tail has no such gap, and stays. Among few values it takes a far wider one, since chance leaves gaps there.

    >>> robust_range(np.append(np.arange(100.0), 99999)), robust_range(np.array([0.0, 1, 2, 100]))
    ((0.0, 99.0), (0.0, 100.0))
    """
    distinct = present[np.concatenate([[True], present[1:] != present[:-1]])]
    if len(distinct) < 3:
        return float(distinct[0]), float(distinct[-1])
    tail = max(int(_TAIL * len(distinct)), 1)
    # One end's outliers must not hide the other's, so the range is first measured from inside the tails.
    low, high = distinct[[tail, -tail - 1] if len(distinct) > 3 else [0, -1]]
    if len(distinct) > 3 and (distinct[-1] / 2 - distinct[0] / 2) / (1 + _LEAST_GAP) <= high / 2 - low / 2:
        # Most columns have no room for such a gap, and searching thousands of them would double a fit's time.
        return float(distinct[0]), float(distinct[-1])
    for _ in range(2):
        low, high = -_greatest(-distinct[::-1], -present[::-1], tail, -high), _greatest(distinct, present, tail, low)
    return low, high


def _greatest(distinct: Floats, present: Floats, tail: int, low: float) -> float:
    # Halves, because the difference of two finite numbers can overflow.
    halves = distinct[-tail - 1 :] / 2
    widths = halves[:-1] - low / 2
    wide = (widths > 0) & (np.diff(halves) / max(_LEAST_GAP, _GAP_BY_ROWS / len(present)) > widths)
    for last in distinct[-tail - 1 : -1][wide]:
        beyond = len(present) - present.searchsorted(last, "right")
        share = _MOST_PLACEHOLDERS if last == distinct[-2] and len(distinct) > 3 else _MOST_ROWS
        if beyond <= max(share * len(present), 1):
            return float(last)
    return float(distinct[-1])
