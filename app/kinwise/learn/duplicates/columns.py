"""One column as record linkage reads it: how rare each value is, in bits, and how near two values are."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import OSA
from rapidfuzz.process import cpdist

from kinwise.engine.arrays import Floats, Indices

Strings = NDArray[np.object_]

MOST_COPIES = 5  # A value that more rows share is taken to be a common one, and no sign of copies alone.
FEWEST_DIGITS = 6  # Shorter numbers are often one digit apart by chance.
_CLOSE_BITS = 7.0  # Numbers are as good as equal if only one row in 2⁷ lies between them.
_FAR_BITS = 2.0  # They have nothing in common if one in 2² does.
_CLOSE = 0.95
_MISTYPED = 0.7
_SMOOTHED = 8  # Over this many rows, ranks grow in proportion to the values.
_BINS = (8, 64)  # Quantiles that stand for a number in the search: a coarse one, and a fine one.


class Column(Protocol):
    @property
    def codes(self) -> Indices:
        """Each row's value, or −1 if it is missing."""

    @property
    def bits(self) -> Floats:
        """For each value: −log₂ of the chance that another row has it too."""

    @property
    def near_bits(self) -> Floats:
        """The same, for having nearly that value."""

    def nearness(self, a: Indices, b: Indices) -> Floats:
        """For pairs of different values: from 0, nothing in common, to under 1."""

    def tokens(self) -> tuple[Indices, Floats]:
        """What a search can find each value by, as (values, some) numbers with −1 for none; and each one's bits."""


def rarity(counts: Indices) -> tuple[Floats, float]:
    """The bits of sharing each value that has these counts; and those that a repeat adds where repeats are few.

    One of the rows that share a value is the row itself. The second is Good and Turing's estimate: where a share α
    of the rows have a value that recurs, a value recurs with the chance α.
    """
    rows = max(int(counts.sum()), 1)
    recurring = min(max(int(counts[counts > 1].sum()), 2), rows) / rows
    return np.log2(rows / np.maximum(counts - 1, 1)), float(-np.log2(recurring))


def edits(a: Strings, b: Strings) -> Indices:
    """For each pair, the characters that are added, dropped, changed or swapped with the next."""
    return np.asarray(cpdist(a, b, scorer=OSA.distance, dtype=np.int32), np.int64)


@dataclass(frozen=True)
class Levels:
    """Values that are equal or have nothing in common, such as the keys of another table."""

    codes: Indices
    bits: Floats

    @classmethod
    def of(cls, codes: Indices) -> "Levels":
        counts = np.bincount(codes[codes >= 0])
        bits, more = rarity(counts)
        return cls(codes, bits + more * (counts <= MOST_COPIES))

    @property
    def near_bits(self) -> Floats:
        return self.bits

    def nearness(self, a: Indices, b: Indices) -> Floats:
        return np.zeros(len(a))

    def tokens(self) -> tuple[Indices, Floats]:
        return np.arange(len(self.bits))[:, None], self.bits


@dataclass(frozen=True)
class Numbers:
    """Numbers or times, whose codes are in their order. Two are near if few rows would lie between them by chance.

    `places` are the values on a smooth scale of ranks, from 0 to 1, and `shares` are those of the rows that have each.
    Long numbers are also near if one of their `digits` was mistyped.
    """

    codes: Indices
    bits: Floats
    places: Floats
    shares: Floats
    digits: Strings
    lengths: Indices

    @classmethod
    def of(cls, codes: Indices, values: Floats, spellings: list[str]) -> "Numbers":
        counts = np.bincount(codes[codes >= 0])
        shares = counts / max(counts.sum(), 1)
        places = np.cumsum(shares) - shares / 2
        if len(values) > 1:
            stretches = np.unique(np.cumsum(counts) // _SMOOTHED, return_index=True)[1]
            knots = np.union1d(stretches, len(values) - 1)
            # Halves, because the difference of two finite numbers can overflow.
            places = np.interp(values / 2, values[knots] / 2, places[knots]).clip(0, places[-1])
        digits = ["".join(filter(str.isdigit, spelling)) for spelling in spellings]
        lengths = np.array([len(each.strip("0")) for each in digits], np.int64)
        return cls(codes, Levels.of(codes).bits, places, shares, np.array(digits, object), lengths)

    @property
    def near_bits(self) -> Floats:
        return np.minimum(self.bits, _CLOSE_BITS)

    def nearness(self, a: Indices, b: Indices) -> Floats:
        # Twice the gap, because another row could as well have lain on the other side.
        between = np.maximum(2 * np.abs(self.places[a] - self.places[b]), 2**-_CLOSE_BITS)
        near = _CLOSE * np.maximum((-np.log2(between) - _FAR_BITS) / (_CLOSE_BITS - _FAR_BITS), 0)
        long = np.minimum(self.lengths[a], self.lengths[b]) >= FEWEST_DIGITS
        asked = np.flatnonzero(long & (np.minimum(self.bits[a], self.bits[b]) > _CLOSE_BITS) & (near < _MISTYPED))
        near[asked[edits(self.digits[a[asked]], self.digits[b[asked]]) <= 1]] = _MISTYPED
        return near

    def tokens(self) -> tuple[Indices, Floats]:
        starts = np.append(0, np.cumsum(_BINS))
        bins = (self.places[:, None] * _BINS).astype(np.int64) + starts[:-1]
        shares = np.bincount(bins.ravel(), np.repeat(self.shares, len(_BINS)), starts[-1])
        return bins, -np.log2(np.maximum(shares, 1e-9))
