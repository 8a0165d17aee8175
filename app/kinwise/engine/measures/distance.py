"""The relational distance, between all of one list of rows and all of another.

    d(a, b) = Σ_k w_k · d_k(a, b) / (number of attributes)

An *anchor* is on the prototype's side: its weights are used, and `ribl` starts from its set at equal sizes.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kinwise.engine.arrays import Indices, Singles, blocks, chunks
from kinwise.engine.data.forest import Sets
from kinwise.engine.data.rows import Rows
from kinwise.engine.features.encoder import Encoder
from kinwise.engine.kernels.rows import square_distances, weighted_distances
from kinwise.engine.kernels.sets import CHAMFER, HAUSDORFF, MODES, SINGLE, add_gathered, reduce_sets, text_distances
from kinwise.engine.threads import parallel_map

# Attribute comparisons in one piece of work: about a millisecond, so that handing it to a thread pays.
_PIECE = 2**24
_SQUARE = 1024  # So many rows are measured against themselves in one piece, by half of the pairs.
_PAIRS = 2**18  # Pairs of child rows matched at once. Their distances stay in cache until they are reduced.
_ANCHOR_ROWS = 256  # A piece may have this many rows of anchors, so that transposing the other side pays.
# These give the same bits both ways round, so sets that are measured against themselves take half the work.
_SYMMETRIC = (CHAMFER, HAUSDORFF, SINGLE)
# Pairs in one block of a matrix that is too large to hold.
BLOCK_PAIRS = 2**21


@dataclass(frozen=True)
class Side:
    """Some of the `rows`. For anchors, `owners` says which row of weights each one uses; by default the first."""

    rows: Rows
    chosen: Indices
    owners: Indices | None = None

    @classmethod
    def of(cls, rows: Rows, owners: Indices | None = None) -> "Side":
        return cls(rows, np.arange(len(rows)), owners)

    @classmethod
    def owning(cls, rows: Rows) -> "Side":
        """All the rows, each with the row of weights at its own position."""
        return cls.of(rows, np.arange(len(rows)))

    def __len__(self) -> int:
        return len(self.chosen)

    def __getitem__(self, part: slice | Indices) -> "Side":
        return Side(self.rows, self.chosen[part], None if self.owners is None else self.owners[part])

    def owner_rows(self) -> Indices:
        return np.zeros(len(self), np.int64) if self.owners is None else self.owners


def distances(encoder: Encoder, anchors: Side, others: Side, weights: Singles) -> Singles:
    """The (anchors, others) distances. `weights` is one vector for all nodes, or a row of them for each owner."""
    weights = np.atleast_2d(weights)
    own = weights[:, encoder.span] / np.float32(max(encoder.width, 1))
    owners = anchors.owner_rows()
    out = _flat_distances(anchors, others, own, owners)
    for attribute, share, matrix, rows, columns in _structured(encoder, anchors, others, weights):
        add_gathered(out, matrix, rows, columns, own[owners, attribute] * np.float32(share))
    return out


def structured_distances(encoder: Encoder, anchors: Side, others: Side, weights: Singles) -> list[Singles]:
    """The (anchors, others) matrix of d_k for each attribute after the flat ones: texts, then sets."""
    flat = len(encoder.features)
    found = [np.zeros((len(anchors), len(others)), np.float32) for _ in range(flat, encoder.width)]
    for attribute, share, matrix, rows, columns in _structured(encoder, anchors, others, np.atleast_2d(weights)):
        add_gathered(found[attribute - flat], matrix, rows, columns, np.full(len(rows), share, np.float32))
    return found


def _flat_distances(anchors: Side, others: Side, weights: Singles, owners: Indices) -> Singles:
    a, b, width = anchors.rows, others.rows, len(others)
    if anchors is others and len(weights) == 1 and width <= _SQUARE:
        return square_distances(a.values[anchors.chosen], a.guarded, weights)
    out = np.empty((len(anchors), width), np.float32)
    if out.size == 0:
        return out
    guarded, cells = a.guarded | b.guarded, out.reshape(-1)

    def measure(piece: tuple[slice, slice]) -> None:
        i, j = piece
        corner = cells[i.start * width + j.start :]
        weighted_distances(
            a.values, anchors.chosen[i], b.values, others.chosen[j], guarded, weights, owners[i], corner, width
        )

    pairs = _PIECE // (a.values.shape[1] + 8)
    if out.size <= pairs:
        measure((slice(0, None), slice(0, None)))
    else:
        columns = min(width, max(512, pairs // len(anchors)))
        parallel_map(
            measure, itertools.product(blocks(len(anchors), max(256, pairs // columns)), blocks(width, columns))
        )
    return out


def _structured(
    encoder: Encoder, anchors: Side, others: Side, weights: Singles
) -> Iterator[tuple[int, float, Singles, Indices, Indices]]:
    """For each text and set: its attribute, its share of that, and its distances as matrix[rows][:, columns]."""
    for number, (a, b) in enumerate(zip(anchors.rows.texts, others.rows.texts, strict=True)):
        matrix = text_distances(a.words, a.offsets, anchors.chosen, b.words, b.offsets, others.chosen)
        yield len(encoder.features) + number, 1.0, matrix, np.arange(len(anchors)), np.arange(len(others))
    for matched, a_sets, b_sets in zip(encoder.sets, anchors.rows.sets, others.rows.sets, strict=True):
        a_held, owners, rows = owned_sets(a_sets, anchors)
        b_held, columns = b_sets.held_by(others.chosen)
        matrix = _set_distances(matched.encoder, a_sets, a_held, owners, b_sets, b_held, weights)
        yield matched.attribute, matched.share, matrix, rows, columns


def owned_sets(sets: Sets[Rows], anchors: Side) -> tuple[Indices, Indices, Indices]:
    """The distinct pairs of a set and an owner among the anchors: their sets, their owners, and each anchor's pair."""
    count = len(sets.offsets)
    owned, index = np.unique(anchors.owner_rows() * count + sets.index[anchors.chosen], return_inverse=True)
    return owned % count, owned // count, index


def _set_distances(
    encoder: Encoder, a: Sets[Rows], a_held: Indices, owners: Indices, b: Sets[Rows], b_held: Indices, weights: Singles
) -> Singles:
    out = np.empty((len(a_held), len(b_held)), np.float32)
    mode = MODES[encoder.recipe.set_distance]
    a_sizes, b_sizes = a.offsets[a_held + 1] - a.offsets[a_held], b.offsets[b_held + 1] - b.offsets[b_held]

    def match(piece: tuple[slice, slice]) -> None:
        i, j = piece
        a_rows, a_offsets = a.members(a_held[i])
        b_rows, b_offsets = b.members(b_held[j])
        pairs = distances(
            encoder, Side(a.rows, a_rows, np.repeat(owners[i], a_sizes[i])), Side(b.rows, b_rows), weights
        )
        out[i, j] = reduce_sets(pairs, a_offsets, b_offsets, mode)

    def match_both_ways(piece: tuple[slice, slice]) -> None:
        match(piece)
        out[piece[::-1]] = out[piece].T

    # One more than its size, so that a chunk of empty sets is bounded too.
    if mode in _SYMMETRIC and a is b and np.array_equal(a_held, b_held) and (owners == owners[:1]).all():
        parallel_map(
            match_both_ways, itertools.combinations_with_replacement(chunks(a_sizes + 1, math.isqrt(_PAIRS)), 2)
        )
        return out
    a_budget = max(_ANCHOR_ROWS, _PAIRS // max(int(b_sizes.sum()) + len(b_sizes), 1))
    b_budget = _PAIRS // max(min(a_budget, int(a_sizes.sum()) + len(a_sizes)), 1)
    parallel_map(match, itertools.product(chunks(a_sizes + 1, a_budget), chunks(b_sizes + 1, b_budget)))
    return out
