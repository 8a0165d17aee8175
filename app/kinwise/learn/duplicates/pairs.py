"""How likely two rows are to be one record.

    similarity = (agreement − background) / (1 − background) × 1 / (1 + odds of a coincidence)

The agreement is the share of the two rows' bits on which they agree. Fellegi and Sunter's weights alone take columns
to be independent, and so find copies wherever a town goes with its postcode. The background corrects that: it is the
agreement that these rows also have with several others.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from kinwise.engine.arrays import Floats, Indices, blocks, expand, offsets_of
from kinwise.engine.threads import parallel_map
from kinwise.learn.duplicates.blocking import candidates
from kinwise.learn.duplicates.columns import MOST_COPIES, Column
from kinwise.learn.duplicates.words import Words

FAINTEST = 0.1  # Pairs with a lower similarity are not kept.
_BACKGROUND = 6  # The rank of the partner that sets a row's background. Those before it may be spellings of it.
_PRIOR = 0.1  # The share of rows that are thought to have a copy, before any is seen.
_MISSING = 0.1  # A value that only one of the rows has counts against them by this share of its bits.
_SWAPPED = 0.9  # The nearness of values that stand in each other's columns.
_PAIRED = 10  # Of equal rows, each is paired with the first this many.
_BLOCK = 2**20  # Pairs of values that are compared at once.
_ROUNDS = 50


@dataclass(frozen=True)
class Pairs:
    """Rows a[p] < b[p], the likeliest pair first."""

    a: Indices
    b: Indices
    similarity: Floats


def find_pairs(columns: Sequence[Column], count: int) -> Pairs:
    """The pairs among `count` rows. Equal rows are compared as one record, so that they hide no other."""
    if not (columns := [column for column in columns if len(column.bits)]):
        return Pairs(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))
    members, offsets = _records(columns)
    rows, sizes = members[offsets[:-1]], np.diff(offsets)
    first, second = candidates(columns, rows)
    others, repeated = len(first), np.flatnonzero(sizes > 1)
    first, second = np.append(first, repeated), np.append(second, repeated)
    parts = parallel_map(
        lambda block: _compare(columns, rows[first[block]], rows[second[block]]),
        blocks(len(first), _BLOCK // (len(columns) + 8)) or [slice(0)],
    )
    compared = np.hstack(parts)
    backgrounds = _backgrounds(first[:others], second[:others], compared[0, :others], len(rows))
    background = np.maximum(backgrounds[first], backgrounds[second])
    kept = np.flatnonzero(compared[0] - background > FAINTEST * (1 - background))
    first, second, background, (agreement, evidence) = first[kept], second[kept], background[kept], compared[:, kept]
    lead = (agreement - background) / (1 - background)
    # So many rows reach the background. Each bit beyond it halves the number that chance takes further.
    rivals = _BACKGROUND / 2 * np.exp2(-evidence * (1 - background / agreement))
    # Where many records come many times, that is the table's nature.
    odds = (rivals + np.mean(sizes > MOST_COPIES)) / _PRIOR
    standing = np.where(first == second, sizes[first] - 1, 1) * (lead > 0.5)
    odds += np.exp2(-evidence) / _share_of_copies(evidence, odds, standing, count)
    similarity = lead / (1 + odds)
    kept = np.flatnonzero(similarity >= FAINTEST)
    a, b, pair = _of_rows(first[kept], second[kept], members, offsets)
    similarity, evidence = similarity[kept][pair], evidence[kept][pair]
    order = np.lexsort((b, a, -evidence, -similarity))
    return Pairs(a[order], b[order], similarity[order])


def _records(columns: Sequence[Column]) -> tuple[Indices, Indices]:
    """The rows, with equal ones side by side in their order; and the offsets of those groups."""
    codes = np.array([column.codes for column in columns])
    order = np.lexsort(codes)
    return order, np.flatnonzero(np.concatenate([[True], np.diff(codes[:, order]).any(axis=0), [True]]))


def _compare(columns: Sequence[Column], a: Indices, b: Indices) -> Floats:
    """Each pair's agreement; and its evidence, which is the bits of all that agrees."""
    agreed, stakes, evidence = np.zeros((3, len(a)))
    # No column outvotes the others by more than it takes to pick out one row.
    most = np.log2(len(columns[0].codes)) + 2
    for column, near in zip(columns, _nearness(columns, a, b), strict=True):
        x, y = column.codes[a], column.codes[b]
        bits = np.append(np.minimum(column.bits, most), 0)
        stake = (bits[x] + bits[y]) * np.where((x < 0) | (y < 0), _MISSING, 0.5)
        agreed += near * stake
        stakes += stake
        near_bits = column.near_bits
        evidence += near * np.where(x == y, column.bits[x], np.minimum(near_bits[x], near_bits[y]))
    return np.array([agreed / np.maximum(stakes, 1e-9), evidence])


def _nearness(columns: Sequence[Column], a: Indices, b: Indices) -> Floats:
    """The (columns, pairs) nearness of the rows' values: 1 if they are equal, and 0 if one is missing."""
    found = np.zeros((len(columns), len(a)))
    for column, near in zip(columns, found, strict=True):
        x, y = column.codes[a], column.codes[b]
        known = (x >= 0) & (y >= 0)
        differing = np.flatnonzero(known & (x != y))
        near[known] = 1
        near[differing] = column.nearness(x[differing], y[differing])
    for k, (left, right) in enumerate(pairwise(columns)):
        if isinstance(left, Words) and isinstance(right, Words):
            at = left.misplaced(right, a, b)
            at = at[right.misplaced(left, a[at], b[at])]
            found[k : k + 2, at] = np.maximum(found[k : k + 2, at], _SWAPPED)
    return found


def _backgrounds(first: Indices, second: Indices, agreement: Floats, count: int) -> Floats:
    """Each record's agreement with its partner of the rank `_BACKGROUND`, or 0 if it has fewer."""
    owners = np.append(first, second)
    # One sort does for both: the agreement is the fraction.
    ranked, sizes = np.sort(2 * owners + 1 - np.tile(agreement, 2)), np.bincount(owners, minlength=count)
    found, enough = np.zeros(count), np.flatnonzero(sizes >= _BACKGROUND)
    found[enough] = 2 * enough + 1 - ranked[offsets_of(sizes)[enough] + _BACKGROUND - 1]
    return np.minimum(found, 0.999)


def _share_of_copies(evidence: Floats, odds: Floats, standing: Indices, count: int) -> float:
    """The share of all pairs that are copies, by expectation and maximisation. A candidate is `standing` pairs.

    It sinks to that of one pair if chance explains as many agreements as there are.
    """
    pairs, chances = max(count * (count - 1) / 2, 1), np.exp2(-evidence)
    share = max(standing.sum(), 1) / pairs
    for _ in range(_ROUNDS):
        share = max((standing / (1 + odds + chances / share)).sum(), 1) / pairs
    return float(share)


def _of_rows(first: Indices, second: Indices, members: Indices, offsets: Indices) -> tuple[Indices, Indices, Indices]:
    """The pairs of rows that these pairs of records stand for, and the place of each among the latter."""
    sizes, is_same = np.diff(offsets), first == second
    ours, theirs = (
        np.minimum(sizes[first], _PAIRED),
        np.where(is_same, sizes[second], np.minimum(sizes[second], _PAIRED)),
    )
    places, _ = expand(np.zeros(len(first), np.int64), ours * theirs)
    pair = np.repeat(np.arange(len(first)), ours * theirs)
    i, j = np.divmod(places, theirs[pair])
    kept = ~is_same[pair] | (i < j)
    a, b = members[offsets[first[pair]] + i][kept], members[offsets[second[pair]] + j][kept]
    return np.minimum(a, b), np.maximum(a, b), pair[kept]
