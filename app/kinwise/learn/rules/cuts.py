"""The few cuts of each attribute's bins that explain most of the target's variance, for many attributes at once."""

from dataclasses import dataclass

import numpy as np

from kinwise.engine.arrays import Flags, Floats, Indices

# Every cut but the first must explain this many rows' worth of variance. The best of pure noise seldom does.
_WORTH = 8.0
# A level's place in the order is drawn to the middle as if it had this many more rows, all average.
_SHRINK = 3.0


@dataclass(frozen=True)
class Histograms:
    """`counts` is (attributes, bins) rows, and `sums` (outputs, attributes, bins) their centred outputs.

    The outputs' variances add up to 1. The last bin is of missing values. A `nominal` attribute's bins have no order.
    """

    counts: Floats
    sums: Floats
    nominal: Flags

    @classmethod
    def of(cls, bins: Indices, width: int, nominal: Flags, targets: Floats, classes: int) -> "Histograms":
        """From the (attributes, rows) `bins`, each under `width`. The targets must not be all the same."""
        cells = bins + width * np.arange(len(bins))[:, None]
        size = width * len(bins)
        if classes:
            labels = targets.astype(np.int64)
            tallies = np.bincount((cells + size * labels).ravel(), minlength=size * classes).reshape(classes, size)
            counts, shares = tallies.sum(axis=0), np.bincount(labels, minlength=classes) / len(labels)
            # Of two classes, one's sums are the other's with the sign changed.
            kept = slice(1 if classes == 2 else 0, None)
            sums = (tallies[kept] - shares[kept, None] * counts) / np.sqrt(shares[kept] @ (1 - shares[kept]))
        else:
            scaled = targets / np.abs(targets).max()
            counts = np.bincount(cells.ravel(), minlength=size)
            sums = np.bincount(cells.ravel(), np.tile((scaled - scaled.mean()) / scaled.std(), len(bins)), size)
        return cls(counts.reshape(-1, width).astype(np.float64), sums.reshape(-1, len(bins), width), nominal)


def best_branches(found: Histograms, most: int, fewest: int) -> tuple[Floats, Indices]:
    """Each attribute's merit, and the branch of each of its bins. An attribute with one branch has the merit −∞.

    There are at most `most` branches of at least `fewest` rows. A number's missing values are one more, or if they
    are too few, join the largest.
    """
    attributes, width = found.counts.shape
    order, every = _order(found), np.arange(attributes)
    counts = np.take_along_axis(found.counts, order, 1)
    sums = np.take_along_axis(found.sums, order[None], 2)
    missing = np.where(found.nominal, 0, counts[:, -1])
    apart = (missing >= fewest) & (counts.sum(axis=1) - missing >= fewest)
    merits = np.where(apart, _explained(sums[..., -1], missing), 0.0)
    counts[~found.nominal, -1], sums[:, ~found.nominal, -1] = 0, 0
    gains, starts = _cut(counts, sums, most - 1, fewest)
    merits += gains + _explained(sums.sum(axis=2), counts.sum(axis=1))
    # Putting levels in order of their targets finds about a row's worth of variance for each, even in noise.
    merits -= np.where(found.nominal, np.maximum((counts > 0).sum(axis=1) - 2, 0), 0)
    places = np.cumsum(starts, axis=1)
    largest = np.stack([(counts * (places == branch)).sum(axis=1) for branch in range(most)]).argmax(axis=0)
    merits[~apart & (places[:, -1] == 0)] = -np.inf
    places[:, -1] = np.where(found.nominal, places[:, -1], np.where(apart, places[:, -1] + 1, largest))
    branches = np.empty((attributes, width), np.int64)
    branches[every[:, None], order] = places
    # A level that no row has goes where most rows go.
    return merits, np.where(found.nominal[:, None] & (found.counts == 0), largest[:, None], branches)


def _order(found: Histograms) -> Indices:
    """A number's bins as they are. Levels by their mean target or, of many classes, by the class that they favour."""
    order = np.tile(np.arange(found.counts.shape[1]), (len(found.counts), 1))
    means = found.sums[:, found.nominal] / (found.counts[found.nominal] + _SHRINK)
    order[found.nominal] = np.lexsort((means.max(axis=0), means.argmax(axis=0)))
    return order


def _cut(counts: Floats, sums: Floats, cuts: int, fewest: int) -> tuple[Floats, Flags]:
    """Cut greedily. Returns the variance that each attribute's cuts explain, and the bins that start a branch."""
    attributes, width = counts.shape
    # Edge e lies before bin e. These are the totals before each edge.
    rows = np.pad(counts.cumsum(axis=1), ((0, 0), (1, 0)))
    totals = np.pad(sums.cumsum(axis=2), ((0, 0), (0, 0), (1, 0)))
    edges, gains = np.arange(width + 1), np.zeros(attributes)
    starts, active = np.zeros((attributes, width + 1), bool), np.arange(attributes)
    for turn in range(cuts):
        own = active[:, None]
        low = np.maximum.accumulate(np.where(starts[active], edges, 0), axis=1)
        high = np.minimum.accumulate(np.where(starts[active], edges, width)[:, ::-1], axis=1)[:, ::-1]
        left, right = rows[active] - rows[own, low], rows[own, high] - rows[active]
        before, after = totals[:, active] - totals[:, own, low], totals[:, own, high] - totals[:, active]
        gain = _explained(before, left) + _explained(after, right) - _explained(before + after, left + right)
        gain[np.minimum(left, right) < fewest] = 0
        taken = gain.max(axis=1) > (_WORTH if turn else 1e-9)
        active, gain = active[taken], gain[taken]
        if not len(active):
            break
        starts[active, gain.argmax(axis=1)] = True
        gains[active] += gain.max(axis=1)
    return gains, starts[:, :-1]


def _explained(sums: Floats, counts: Floats) -> Floats:
    return np.einsum("o...,o...->...", sums, sums) / np.maximum(counts, 1)
