"""All that a recommender may know at one time. Nothing later is in it, so nothing later can leak."""

from dataclasses import dataclass

import numpy as np

from kinwise.engine.arrays import Flags, Floats, Indices
from kinwise.engine.sparse import Sparse


@dataclass(frozen=True)
class Party:
    """The rows, or the items, in order of key. Only those that are `known` to exist count in any statistic.

    Each of the `traits` has a column for each level or word, and 1 where a member has it.
    """

    known: Flags
    numbers: dict[str, Floats]
    traits: dict[str, Sparse]

    def __len__(self) -> int:
        return len(self.known)


@dataclass(frozen=True)
class Past:
    """In event e, row `who[e]` chose item `what[e]`, `ages[e]` days ago. With no times, every age is 0.

    The events are in order of row, item and time. If the items `are_rows`, both parties are one table.
    """

    rows: Party
    items: Party
    who: Indices
    what: Indices
    ages: Floats
    numbers: dict[str, Floats]
    are_rows: bool


@dataclass(frozen=True)
class Pace:
    """The days that a question looks ahead, and the `unit` of days in which "recent" is measured."""

    window: float
    unit: float

    @classmethod
    def of(cls, past: Past, window: float) -> "Pace":
        """The unit is the window or, if that is longer, the usual time between two of a row's events."""
        order = np.lexsort((past.ages, past.who))
        gaps = np.diff(past.ages[order])[np.diff(past.who[order]) == 0]
        gaps = gaps[gaps > 0]
        return cls(window, max(window, float(np.median(gaps)) if len(gaps) else 0))
