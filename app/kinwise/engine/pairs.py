"""The distance of given pairs of rows, taken apart: by attribute, and down through the rows that matched."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kinwise.engine.arrays import Floats, Indices, Singles, blocks
from kinwise.engine.distance import BLOCK_PAIRS, Side, distances
from kinwise.engine.encoder import Encoder
from kinwise.engine.forest import Sets
from kinwise.engine.kernels.rows import add_rows, paired_distances
from kinwise.engine.kernels.sets import MODES, match_sets, paired_text_distances, reduce_sets
from kinwise.engine.rows import Rows
from kinwise.engine.threads import checkpoint


@dataclass(frozen=True)
class Pairs:
    """Pairs of rows of one node. Pair p lies below the examples' pair `top[p]`.

    `parts[p, k]` is d_k, unweighted, and `stake[p]` is how much of the pair's distance reaches its examples'.
    """

    encoder: Encoder
    anchors: Side
    others: Side
    top: Indices
    stake: Floats
    parts: Singles


def attribute_distances(encoder: Encoder, anchors: Side, others: Side, weights: Singles) -> Singles:
    """d_k of each pair (anchors[p], others[p]), for the root's attributes. `weights` serve the matching of sets."""
    out = np.empty((len(anchors), encoder.width), np.float32)
    for pairs in walk_pairs(encoder, anchors, others, weights, nested=False):
        out[pairs.top] = pairs.parts
    return out


def mean_distances(encoder: Encoder, anchors: Side, others: Side, weights: Singles) -> tuple[Floats, Floats]:
    """For every attribute of every node: the sum of d_k over the pairs, and how many pairs that covers.

    In a set's node, a pair's d_k is the mean over its matched rows; a pair with none is not covered.
    """
    sums, covered = np.zeros(len(weights)), np.zeros(len(weights))
    nodes = {node.node.path: (np.zeros((len(anchors), node.width)), np.zeros(len(anchors))) for node in encoder.walk()}
    for pairs in walk_pairs(encoder, anchors, others, weights):
        totals, counts = nodes[pairs.encoder.node.path]
        add_rows(totals, pairs.top, pairs.parts)
        counts += np.bincount(pairs.top, minlength=len(counts))
    for node in encoder.walk():
        totals, counts = nodes[node.node.path]
        sums[node.span] = (1 / np.maximum(counts, 1)) @ totals
        covered[node.span] = np.count_nonzero(counts)
    return sums, covered


def walk_pairs(encoder: Encoder, anchors: Side, others: Side, weights: Singles, nested: bool = True) -> Iterator[Pairs]:
    """The pairs (anchors[p], others[p]) and, if `nested`, the rows that they match, in pieces of bounded size.

    Sets are matched as all the distinct anchors against all the distinct others, so keep one side to few rows.
    """
    count = len(anchors)
    yield from _walk(encoder, anchors, others, np.arange(count), np.ones(count), weights, nested)


def _walk(
    encoder: Encoder, anchors: Side, others: Side, top: Indices, stake: Floats, weights: Singles, nested: bool
) -> Iterator[Pairs]:
    for block in blocks(len(top), BLOCK_PAIRS // max(encoder.width, 1)):
        checkpoint()
        a, b = anchors[block], others[block]
        parts = _flat_parts(encoder, a, b)
        for matched, a_sets, b_sets in zip(encoder.sets, a.rows.sets, b.rows.sets, strict=True):
            reach = matched.share * weights[encoder.first + matched.attribute] / encoder.width
            pieces = _match(
                matched.encoder, a_sets, a_sets.index[a.chosen], b_sets, b_sets.index[b.chosen], weights, nested
            )
            for piece, set_distances, below in pieces:
                parts[piece, matched.attribute] += matched.share * set_distances
                if below is not None:
                    which, a_rows, b_rows, shares = below
                    stakes = stake[block][piece[which]] * shares * reach
                    yield from _walk(matched.encoder, a_rows, b_rows, top[block][piece[which]], stakes, weights, nested)
        yield Pairs(encoder, a, b, top[block], stake[block], parts)


def _flat_parts(encoder: Encoder, a: Side, b: Side) -> Singles:
    flat = len(encoder.features)
    parts = (np.zeros if encoder.sets else np.empty)((len(a), encoder.width), np.float32)
    paired_distances(a.rows.values, a.chosen, b.rows.values, b.chosen, parts)
    for number, (x, y) in enumerate(zip(a.rows.texts, b.rows.texts, strict=True)):
        parts[:, flat + number] = paired_text_distances(x.words, x.offsets, a.chosen, y.words, y.offsets, b.chosen)
    return parts


def _match(
    encoder: Encoder, a: Sets[Rows], a_sets: Indices, b: Sets[Rows], b_sets: Indices, weights: Singles, nested: bool
) -> Iterator[tuple[Indices, Singles, tuple[Indices, Side, Side, Floats] | None]]:
    """In pieces: which pairs of sets, their distances and, if `nested`, their matched rows."""
    mode = MODES[encoder.recipe.set_distance]
    pending = [np.arange(len(a_sets))]
    while pending:
        piece = pending.pop()
        a_held, a_index = np.unique(a_sets[piece], return_inverse=True)
        b_held, b_index = np.unique(b_sets[piece], return_inverse=True)
        (a_rows, a_offsets), (b_rows, b_offsets) = a.members(a_held), b.members(b_held)
        if (len(a_rows) + len(a_held)) * (len(b_rows) + len(b_held)) > BLOCK_PAIRS and len(piece) > 1:
            pending += np.array_split(piece, 2)
            continue
        anchors, others = Side(a.rows, a_rows), Side(b.rows, b_rows)
        pairs = distances(encoder, anchors, others, weights)
        below = None
        if nested:
            which, i, j, shares = match_sets(pairs, a_offsets, b_offsets, a_index, b_index, mode)
            below = which, anchors[i], others[j], shares
        yield piece, reduce_sets(pairs, a_offsets, b_offsets, mode)[a_index, b_index], below
