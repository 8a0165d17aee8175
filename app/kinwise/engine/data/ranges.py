"""Sets as ranges over rows that are stored once, however many examples see them and at whatever times."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kinwise.engine.arrays import Floats, Indices, indices
from kinwise.engine.kernels.summaries import ranges_of


@dataclass(frozen=True)
class Ranges:
    """Set s is the rows from offsets[s] to offsets[s + 1], which are the stored rows from starts[s] on.

    It is seen at the time as_of[s]. Where some stored rows are copies, `source` gives each one's original.
    """

    starts: Indices
    offsets: Indices
    as_of: Indices | None = None
    source: Indices | None = None

    @cached_property
    def shifts(self) -> Indices:
        """For each set, what is added to its rows' positions to give those of the stored rows."""
        return self.starts - self.offsets[:-1]

    def locate(self, rows: Indices) -> tuple[Indices, Indices]:
        """Each row's stored row, and its set."""
        sets = ranges_of(self.offsets, indices(rows))
        return rows + self.shifts[sets], sets

    def originals(self, rows: Indices) -> tuple[Indices, Indices | None]:
        """Each row's position among those that were read, and the time at which it is seen."""
        stored, sets = self.locate(rows)
        return stored if self.source is None else self.source[stored], None if self.as_of is None else self.as_of[sets]


@dataclass(frozen=True)
class Dated:
    """A stored column whose values depend on when they are seen.

    A value is missing before `known_from`. `values` are numbers; or the codes of `names`; or, with the length of a
    `day`, times that are seen as ages.
    """

    values: Floats | Indices
    known_from: Indices | None = None
    names: list[str] | None = None
    day: int | None = None

    @property
    def is_always_known(self) -> bool:
        return self.known_from is None

    def at(self, ranges: Ranges, stored: Indices, sets: Indices) -> np.ndarray:
        """The values of these stored rows, each as its set sees it."""
        assert ranges.as_of is not None
        as_of, missing = ranges.as_of[sets], np.nan if self.names is None else -1
        values = self.values[stored] if self.day is None else (as_of - self.values[stored]) / self.day
        if self.known_from is not None:
            values[self.known_from[stored] > as_of] = missing
        return values
