"""The regions of a large model: each example joins its nearest centre, and each region gets a dense network."""

from itertools import chain

import numpy as np

from kinwise.engine.arrays import Floats, Indices, Singles, blocks, chunks, offsets_of, sample
from kinwise.engine.data.rows import Rows
from kinwise.engine.executors import distribute
from kinwise.engine.measures.distance import Side
from kinwise.engine.measures.groups import Groups
from kinwise.engine.measures.measure import Weighted, nearest
from kinwise.engine.threads import parallel_map
from kinwise.learn.auto.dense import solve_with_jitter
from kinwise.learn.auto.network import Neurons, Regional
from kinwise.learn.ridge import Layer

_REGION = 500  # The examples in a usual region. Its network costs the cube of this.
_LARGEST_REGION = 1200  # Regions are uneven, so only this many of one's examples become neurons.
_ASSIGNED = 32_768  # Examples that one task assigns to regions, so that sending it to a worker pays.
_FITTED = 8192  # Examples whose regions one task fits. They are fewer, since each costs more.
# With fewer examples, sending them to a cluster is not worth its time.
DISTRIBUTE_FROM = 50_000


def fit_regions(
    neurons: Neurons, rows: Rows, targets: Floats, penalty: float, rng: np.random.Generator
) -> tuple[Regional, Floats]:
    """The local networks, and their out-of-sample errors on all the rows."""
    everyone, large = np.arange(len(rows)), len(rows) >= DISTRIBUTE_FROM
    centres = sample(everyone, max(len(rows) // _REGION, 1), rng)
    parts = [everyone[block] for block in blocks(len(rows), _ASSIGNED)]
    regions = distribute(_assign, (neurons.measure, rows.take(centres)), parts, large=large, cut=rows.take)
    groups = Groups.of(np.concatenate(regions), len(centres), rng.permutation(len(rows)), len(rows))
    members = np.split(groups.members, groups.offsets[1:-1])

    def cut(chunk: slice) -> list[tuple[Rows, Floats]]:
        return [(rows.take(region), targets[region]) for region in members[chunk]]

    fitted = distribute(_fit_several, (neurons, penalty), list(chunks(groups.sizes, _FITTED)), large=large, cut=cut)
    weights, residuals = zip(*chain.from_iterable(fitted), strict=True)
    errors = np.empty_like(targets)
    errors[groups.members] = np.concatenate(residuals)
    kept = np.concatenate([region[: len(layer)] for region, layer in zip(members, weights, strict=True)])
    return Regional(neurons, rows, centres, kept, offsets_of(list(map(len, weights))), np.concatenate(weights)), errors


def _assign(shared: tuple[Weighted, Rows], rows: Rows) -> Indices:
    measure, centres = shared
    return nearest(measure.between, Side.of(centres), Side.of(rows), 1)[0][:, 0]


def _fit_several(shared: tuple[Neurons, float], regions: list[tuple[Rows, Floats]]) -> list[tuple[Floats, Floats]]:
    return parallel_map(lambda region: _fit_region(*shared, *region), regions)


def _fit_region(neurons: Neurons, penalty: float, rows: Rows, targets: Floats) -> tuple[Floats, Floats]:
    """The weights of the first rows, which are its neurons, and the errors on all its rows."""
    if not len(rows):
        return targets, targets
    kept, others = Side.of(rows)[:_LARGEST_REGION], Side.of(rows)[_LARGEST_REGION:]
    outputs: Singles = np.ascontiguousarray(neurons.outputs(kept, kept).T)
    solution = solve_with_jitter(outputs, targets[kept.chosen], penalty)
    layer = Layer(solution.weights, np.zeros(targets.shape[1]))
    residuals = targets[others.chosen] - neurons.apply(layer, kept, others)
    return solution.weights, np.concatenate([solution.errors, residuals])
