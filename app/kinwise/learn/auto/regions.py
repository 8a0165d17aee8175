"""The regions of a large model: each example joins its nearest centre, and each region gets a dense network."""

import numpy as np

from kinwise.engine.arrays import Floats, Indices, Singles, offsets_of, sample
from kinwise.engine.distance import Side
from kinwise.engine.groups import Groups
from kinwise.engine.measures import nearest
from kinwise.engine.rows import Rows
from kinwise.engine.threads import parallel_map
from kinwise.learn.auto.dense import solve_somehow
from kinwise.learn.auto.network import Neurons, Regional
from kinwise.learn.ridge import Layer

_REGION, _LARGEST_REGION = 500, 1200


def fit_regions(
    neurons: Neurons, rows: Rows, targets: Floats, penalty: float, rng: np.random.Generator
) -> tuple[Regional, Floats]:
    """The local networks, and their out-of-sample errors on all the rows."""
    everyone = Side.of(rows)
    centres = sample(everyone.chosen, len(everyone) // _REGION, rng)
    regions = nearest(neurons.measure.between, everyone[centres], everyone, 1)[0][:, 0]
    groups = Groups.of(regions, len(centres), rng.permutation(len(everyone)), len(everyone))
    errors = np.empty_like(targets)

    def fit_region(region: int) -> tuple[Indices, Floats]:
        members = groups.members[groups.offsets[region] : groups.offsets[region + 1]]
        kept, others = members[:_LARGEST_REGION], members[_LARGEST_REGION:]
        if not len(kept):
            return kept, targets[kept]
        outputs: Singles = np.ascontiguousarray(neurons.outputs(everyone[kept], everyone[kept]).T)
        solution = solve_somehow(outputs, targets[kept], penalty)
        layer = Layer(solution.weights, np.zeros(targets.shape[1]))
        errors[kept] = solution.errors
        errors[others] = targets[others] - neurons.apply(layer, everyone[kept], everyone[others])
        return kept, solution.weights

    members, weights = zip(*parallel_map(fit_region, range(len(centres))), strict=True)
    offsets = offsets_of(list(map(len, members)))
    return Regional(neurons, rows, centres, np.concatenate(members), offsets, np.concatenate(weights)), errors
