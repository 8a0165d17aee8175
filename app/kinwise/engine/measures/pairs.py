"""The distance of given pairs of rows, taken apart: by attribute, and down through the rows that matched."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kinwise.engine.arrays import Floats, Indices, Singles, blocks
from kinwise.engine.features.encoder import Encoder
from kinwise.engine.kernels.rows import add_rows, paired_distances
from kinwise.engine.kernels.sets import MODES, match_sets, paired_text_distances, reduce_sets
from kinwise.engine.measures.distance import BLOCK_PAIRS, Side, distances, owned_sets
from kinwise.engine.threads import checkpoint

# Pairs of child rows in one piece. A larger one measures more pairs that nobody asked for.
_MATCHED_AT_ONCE = 2**16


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
    """For each owner and every attribute of every node: the sum of d_k over its pairs, and how many that covers.

    In a set's node, a pair's d_k is the mean over its matched rows; a pair with none is not covered.
    """
    sums, covered, owners = np.zeros(weights.shape), np.zeros(weights.shape), anchors.owner_rows()
    nodes = {node: (np.zeros((len(anchors), node.width)), np.zeros(len(anchors))) for node in encoder.walk()}
    for pairs in walk_pairs(encoder, anchors, others, weights):
        totals, counts = nodes[pairs.encoder]
        add_rows(totals, pairs.top, pairs.parts)
        counts += np.bincount(pairs.top, minlength=len(counts))
    for node, (totals, counts) in nodes.items():
        by_owner = np.zeros((len(weights), node.width))
        add_rows(by_owner, owners, (totals / np.maximum(counts, 1)[:, None]).astype(np.float32))
        sums[:, node.span], covered[:, node.span] = by_owner, np.bincount(owners, counts > 0, len(weights))[:, None]
    return sums, covered


def walk_pairs(encoder: Encoder, anchors: Side, others: Side, weights: Singles, nested: bool = True) -> Iterator[Pairs]:
    """The pairs (anchors[p], others[p]) and, if `nested`, the rows that they match, in pieces of bounded size.

    Sets are matched as a piece's distinct anchors against its distinct others, so keep pairs in order of anchor.
    """
    count = len(anchors)
    yield from _walk(encoder, anchors, others, np.arange(count), np.ones(count), np.atleast_2d(weights), nested)


def _walk(
    encoder: Encoder, anchors: Side, others: Side, top: Indices, stake: Floats, weights: Singles, nested: bool
) -> Iterator[Pairs]:
    for block in blocks(len(top), BLOCK_PAIRS // max(encoder.width, 1)):
        checkpoint()
        a, b = anchors[block], others[block]
        parts = _flat_parts(encoder, a, b)
        for number, matched in enumerate(encoder.sets):
            reach = (
                stake[block]
                * matched.share
                * weights[a.owner_rows(), encoder.first + matched.attribute]
                / encoder.width
            )
            for piece, set_distances, below in _match(matched.encoder, number, a, b, weights, nested):
                parts[piece, matched.attribute] += matched.share * set_distances
                if below is not None:
                    which, a_rows, b_rows, shares = below
                    above = piece[which]
                    yield from _walk(
                        matched.encoder, a_rows, b_rows, top[block][above], reach[above] * shares, weights, nested
                    )
        yield Pairs(encoder, a, b, top[block], stake[block], parts)


def _flat_parts(encoder: Encoder, a: Side, b: Side) -> Singles:
    flat = len(encoder.features)
    parts = (np.zeros if encoder.sets else np.empty)((len(a), encoder.width), np.float32)
    paired_distances(a.rows.values, a.chosen, b.rows.values, b.chosen, parts)
    for number, (x, y) in enumerate(zip(a.rows.texts, b.rows.texts, strict=True)):
        parts[:, flat + number] = paired_text_distances(x.words, x.offsets, a.chosen, y.words, y.offsets, b.chosen)
    return parts


def _match(
    encoder: Encoder, number: int, a: Side, b: Side, weights: Singles, nested: bool
) -> Iterator[tuple[Indices, Singles, tuple[Indices, Side, Side, Floats] | None]]:
    """For the pairs' set `number`, in pieces: which pairs, their distances and, if `nested`, their matched rows."""
    mode, a_sets, b_sets = MODES[encoder.recipe.set_distance], a.rows.sets[number], b.rows.sets[number]
    pending = [np.arange(len(a))]
    while pending:
        piece = pending.pop()
        a_held, owners, a_index = owned_sets(a_sets, a[piece])
        b_held, b_index = b_sets.held_by(b.chosen[piece])
        (a_rows, a_offsets), (b_rows, b_offsets) = a_sets.members(a_held), b_sets.members(b_held)
        if (len(a_rows) + len(a_held)) * (len(b_rows) + len(b_held)) > _MATCHED_AT_ONCE and len(piece) > 1:
            pending += np.array_split(piece, 2)
            continue
        anchors, others = Side(a_sets.rows, a_rows, np.repeat(owners, np.diff(a_offsets))), Side(b_sets.rows, b_rows)
        pairs = distances(encoder, anchors, others, weights)
        below = None
        if nested:
            which, i, j, shares = match_sets(pairs, a_offsets, b_offsets, a_index, b_index, mode)
            below = which, anchors[i], others[j], shares
        yield piece, reduce_sets(pairs, a_offsets, b_offsets, mode)[a_index, b_index], below
