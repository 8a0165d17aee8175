"""The range of a column's values, without the few that lie far from all others."""

from kinwise.engine.arrays import Floats
from kinwise.engine.kernels.scales import inner_range

# At each end, this share of the distinct values may be outliers.
_TAIL = 0.1
_MOST_ROWS = 0.05  # Outliers are at most this share of the rows. More are a group of their own.
_MOST_PLACEHOLDERS = 0.4  # One value such as 99999 may stand for "unknown" in this larger share.
_LEAST_GAP = 2.0  # The gap before an outlier, in ranges of the values inside it. A long tail has none so wide.
_GAP_BY_ROWS = 300.0  # The gap is also at least this over the number of rows, since chance leaves gaps among few.


def robust_range(present: Floats) -> tuple[float, float]:
    """The least and greatest of sorted values, less those beyond a gap that is several times the range of the rest.

    A long tail has no such gap, and stays. Among few values it takes a far wider one, since chance leaves gaps there.

    >>> import numpy as np
    >>> robust_range(np.append(np.arange(100.0), 99999)), robust_range(np.array([0.0, 1, 2, 100]))
    ((0.0, 99.0), (0.0, 100.0))
    """
    gap = max(_LEAST_GAP, _GAP_BY_ROWS / len(present))
    return inner_range(present.astype(float, copy=False), _TAIL, gap, _MOST_ROWS, _MOST_PLACEHOLDERS)
