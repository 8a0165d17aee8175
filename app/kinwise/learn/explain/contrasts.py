"""One attribute's values in each region beside those of all other examples, for all regions at once."""

from dataclasses import dataclass

import numpy as np

from kinwise.engine.arrays import Floats, Indices, ranks

_RIVALS = 16  # The others' commonest level is sought among this many of the commonest.
_FEWEST_HOLDERS = 3  # A level that fewer rows have names them, and describes no group.


@dataclass(frozen=True)
class Contrast:
    """For each region: its members' `value`, the others' `typical` one, and the `share` of members that agree.

    `strength` is the chance that a member is on the value's side of another example, less the chance of the reverse:
    from 0 to 1. `gap` is how far apart the two values look, from 0 to 1. `ranks` are the examples' own, by which
    attributes that tell the same are found. NaN is missing.
    """

    strength: Floats
    value: Floats
    typical: Floats
    share: Floats
    gap: Floats
    ranks: Floats


def of_numbers(numbers: Floats, regions: Indices, count: int, *, missing_tells: bool) -> Contrast:
    """Medians of the known values. Where most of one side has none, that is the contrast, if `missing_tells`.

    >>> found = of_numbers(np.array([1.0, 2, 3, 7, 8, 9]), np.array([0, 0, 0, 1, 1, 1]), 2, missing_tells=False)
    >>> found.value.tolist(), found.typical.tolist(), found.strength.tolist()
    ([2.0, 8.0], [8.0, 2.0], [1.0, 1.0])
    """
    sizes, known = np.bincount(regions, minlength=count), np.flatnonzero(np.isfinite(numbers))
    order = known[np.argsort(numbers[known])]
    ordered, owners = numbers[order], regions[order]
    ours = np.bincount(owners, minlength=count)
    theirs = len(known) - ours
    filled, filled_elsewhere = _over(ours, sizes), _over(theirs, len(numbers) - sizes)
    value, typical = _medians(ordered, owners, ours)
    value[filled < 0.5], typical[filled_elsewhere < 0.5] = np.nan, np.nan

    ranked = np.full(len(numbers), (len(known) + 1) / 2)
    ranked[order] = ranks(ordered)
    # Mann and Whitney's U, which counts the pairs in which the member has the greater value.
    wins = np.bincount(owners, ranked[order], count) - ours * (ours + 1) / 2
    side = (value > typical).astype(np.float64) - (value < typical)
    strength = side * (2 * _over(wins, ours * theirs) - 1) * filled
    beyond = np.where(side[owners] > 0, ordered > typical[owners], ordered < typical[owners])
    share = _over(np.bincount(owners, beyond, count), sizes)
    if missing_tells:
        lacking = np.isnan(value) != np.isnan(typical)
        strength = np.where(lacking, abs(filled - filled_elsewhere), strength)
        share = np.where(lacking, np.where(np.isnan(value), 1 - filled, filled), share)
    return Contrast(strength, value, typical, share, _gaps(value, typical, ordered), ranked)


def _gaps(value: Floats, typical: Floats, ordered: Floats) -> Floats:
    """Two numbers' difference over the larger one or, if that is less, over the range of the middle four fifths."""
    if not len(ordered):
        return np.ones(len(value))
    # Halves, because the difference of two finite numbers can overflow.
    tail = len(ordered) // 10
    scale = np.minimum(np.maximum(abs(value), abs(typical)) / 2, ordered[-1 - tail] / 2 - ordered[tail] / 2)
    gap = abs(value / 2 - typical / 2)
    return np.divide(gap, scale, out=np.ones(len(gap)), where=gap < scale)


def _medians(ordered: Floats, owners: Indices, sizes: Indices) -> tuple[Floats, Floats]:
    """The median of each region's sorted values, and of all the rest. Of two in the middle, it is the greater."""
    places, starts = np.argsort(owners, kind="stable"), np.cumsum(sizes) - sizes
    grouped, middle = owners[places], (len(ordered) - sizes) // 2
    others_before = places - (np.arange(len(places)) - starts[grouped])
    # The others' middle value lies one place further for each member that comes before it.
    skipped = np.bincount(grouped[others_before <= middle[grouped]], minlength=len(sizes))
    return np.append(ordered[places], np.nan)[starts + sizes // 2], np.append(ordered, np.nan)[middle + skipped]


def of_levels(codes: Indices, regions: Indices, count: int) -> Contrast:
    """The commonest code of each side. Ties go to the lower one."""
    sizes, totals = np.bincount(regions, minlength=count), np.bincount(codes)
    pairs, holders = np.unique(regions * len(totals) + codes, return_counts=True)
    owners, levels = np.divmod(pairs, len(totals))
    order = np.lexsort((-holders, owners))
    tops = order[np.unique(owners[order], return_index=True)[1]]
    value, ours = np.zeros(count, np.int64), np.zeros(count)
    value[owners[tops]], ours[owners[tops]] = levels[tops], holders[tops]

    rivals = np.sort(np.argsort(-totals, kind="stable")[:_RIVALS])
    elsewhere = [totals[code] - np.bincount(regions[codes == code], minlength=count) for code in rivals]
    typical, share = rivals[np.argmax(elsewhere, axis=0)], _over(ours, sizes)
    excess = share - _over(totals[value] - ours, len(codes) - sizes)
    strength = np.where((value != typical) & (totals[value] >= _FEWEST_HOLDERS), excess, 0)
    return Contrast(strength, value.astype(np.float64), typical.astype(np.float64), share, np.ones(count), ranks(codes))


def _over(part: Floats | Indices, whole: Indices) -> Floats:
    return part / np.maximum(whole, 1)
