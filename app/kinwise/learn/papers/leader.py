"""LEADER 2: one pass picks the leaders, then each example goes to its most similar one.

It guarantees that
  1. a member's similarity to its leader is at least s0,
  2. any two leaders are under s0,
  3. duplicates have the same leader, and
  4. no leader is more similar to a member than its own.

A row's similarity to itself can be under s0, so leaders and their copies are exempt from 1 and 4.
"""

from collections.abc import Callable

import numpy as np

from kinwise.engine.arrays import Indices, Singles, blocks, indices
from kinwise.engine.measures.distance import BLOCK_PAIRS
from kinwise.engine.threads import checkpoint, parallel_map

# The (a, b) similarities of the examples at two lists of positions.
Similarities = Callable[[Indices, Indices], Singles]
_BLOCK = 256  # Examples that are measured against the leaders in one call. It changes no result.


def visiting_order(identities: Indices, rng: np.random.Generator) -> Indices:
    """The first of each group of duplicates, shuffled."""
    return rng.permutation(np.sort(np.unique(identities, return_index=True)[1]))


def pick_leaders(similarities: Similarities, order: Indices, s0: float, limit: int) -> Indices | None:
    """Those in `order` that are under s0 from every leader before them, sorted. None if there are over `limit`."""
    leaders: list[int] = []
    for block in blocks(len(order), _BLOCK):
        checkpoint()
        waiting = order[block]
        if leaders:
            waiting = waiting[similarities(indices(leaders), waiting).max(axis=0) < np.float64(s0)]
        far = similarities(waiting, waiting) < np.float64(s0)
        free = np.ones(len(waiting), bool)
        for position, example in enumerate(waiting):
            if free[position]:
                leaders.append(example)
                free &= far[position]
        if len(leaders) > limit:
            return None
    return np.sort(leaders)


def follow(similarities: Similarities, leaders: Indices, identities: Indices) -> Indices:
    """For each example, the position among `leaders` of its own."""
    _, first, copy_of = np.unique(identities, return_index=True, return_inverse=True)
    pieces = blocks(len(first), BLOCK_PAIRS // len(leaders))
    regions = np.concatenate(parallel_map(lambda piece: similarities(leaders, first[piece]).argmax(axis=0), pieces))
    regions[copy_of[leaders]] = np.arange(len(leaders))
    return regions[copy_of]
