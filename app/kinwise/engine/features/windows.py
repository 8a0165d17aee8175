"""Windows: the recent rows of a set, by their age ("30d", "1h"), their number ("3 rows") or the `LATEST` time."""

import re

import numpy as np

from kinwise.engine.arrays import Indices
from kinwise.engine.data.forest import Forest, Sets

LATEST = "latest"  # The window of the rows that tie for a set's latest time.
_WINDOW = re.compile(r"([1-9][0-9]{0,6})(h|d| rows)")


def is_window(name: str | None) -> bool:
    return name in (None, LATEST) or bool(_WINDOW.fullmatch(name or ""))


def period_of(window: str | None) -> str | None:
    """The window if it is a length of time. Only such a one can be empty while its set is not."""
    return window if window and window[-1] in "hd" else None


def window_of(days: float) -> str:
    """The window of about this length.

    >>> window_of(0.25), window_of(59.9)
    ('6h', '60d')
    """
    return f"{round(days)}d" if days >= 1 else f"{max(round(24 * days), 1)}h"


def starts_of(forest: Forest, position: int, window: str | None) -> Indices:
    """Where the window begins in each of the sets at this position."""
    return forest.remember(("starts", position, window), lambda: _starts(forest.sets[position], window))


def _starts(sets: Sets[Forest], window: str | None) -> Indices:
    found = _WINDOW.fullmatch(window or "")
    if found and found[2] == " rows":
        return np.maximum(sets.offsets[:-1], sets.offsets[1:] - int(found[1]))
    if window is None or sets.rows.ages is None:
        return sets.offsets[:-1]
    return _recent_starts(sets, int(found[1]) / (24 if found[2] == "h" else 1) if found else None)


def _recent_starts(sets: Sets[Forest], days: float | None) -> Indices:
    """Where the rows of each set begin that are at most so many days old or, with None, tie for the latest."""
    low, high = sets.offsets[:-1].copy(), sets.offsets[1:].copy()
    limits = np.full(len(low), days or 0.0)
    if days is None:
        limits[low < high] = sets.rows.ages_at(high[low < high] - 1)
    while len(unsettled := np.flatnonzero(low < high)):
        middle = (low[unsettled] + high[unsettled]) // 2
        recent = sets.rows.ages_at(middle) <= limits[unsettled]
        high[unsettled[recent]], low[unsettled[~recent]] = middle[recent], middle[~recent] + 1
    return low
