"""Distances within groups of rows, where each group has its own weights.

Rows with only flat attributes take one compiled pass over all groups.
"""

from dataclasses import dataclass

import numpy as np

from kinwise.engine.arrays import Floats, Indices, Singles, chunks, expand
from kinwise.engine.data.rows import Rows
from kinwise.engine.features.encoder import Encoder
from kinwise.engine.kernels.rows import distances_within, summed_distances
from kinwise.engine.measures.distance import Side, distances
from kinwise.engine.measures.pairs import mean_distances

# Small groups are measured together up to this many members, which costs less than a call for each.
_TOGETHER = 48


@dataclass(frozen=True)
class Groups:
    """Group g has the rows members[offsets[g]:offsets[g + 1]]."""

    members: Indices
    offsets: Indices

    @classmethod
    def of(cls, owners: Indices, count: int, order: Indices, most: int) -> "Groups":
        """Row i is in group owners[i], or in none if that is −1. Each keeps the `most` that come first in `order`."""
        ranked = order[np.argsort(owners[order].astype(np.min_scalar_type(-count)), kind="stable")]
        edges = np.searchsorted(owners[ranked], np.arange(count + 1))
        positions, offsets = expand(edges[:-1], np.minimum(edges[1:], edges[:-1] + most))
        return cls(ranked[positions], offsets)

    @property
    def sizes(self) -> Indices:
        return np.diff(self.offsets)

    @property
    def owners(self) -> Indices:
        """Each member's group."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)


def group_medoids(encoder: Encoder, rows: Rows, groups: Groups, weights: Singles) -> Indices:
    """For each group, the member from which all its members are nearest; the earlier of equals, and −1 if empty."""
    owners = groups.owners
    if rows.texts or rows.sets:
        totals, members = np.zeros(len(owners)), Side(rows, groups.members, owners)
        for chunk in chunks(groups.sizes, _TOGETHER):
            part = slice(groups.offsets[chunk.start], groups.offsets[chunk.stop])
            matrix = distances(encoder, members[part], members[part], weights)
            totals[part] = (matrix * (owners[part, None] == owners[part])).sum(axis=1, dtype=np.float64)
    else:
        totals = distances_within(rows.values, groups.members, groups.offsets, rows.guarded, weights)
    ranked = groups.members[np.lexsort((groups.members, totals, owners))]
    return np.where(groups.sizes > 0, np.append(ranked, -1)[groups.offsets[:-1]], -1)


def group_sums(
    encoder: Encoder, rows: Rows, centres: Indices, groups: Groups, weights: Singles
) -> tuple[Floats, Floats]:
    """For each group and every attribute of every node: Σ d_k from its centre, and over how many members that is."""
    if rows.texts or rows.sets:
        return mean_distances(
            encoder, Side(rows, centres[groups.owners], groups.owners), Side(rows, groups.members), weights
        )
    sums = summed_distances(rows.values, centres, groups.members, groups.offsets)
    return sums, np.broadcast_to(groups.sizes[:, None], sums.shape)
