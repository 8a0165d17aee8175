"""A map: examples in a plane, by landmark multidimensional scaling of a model's own distance."""

from dataclasses import dataclass

import numpy as np

from kinwise.engine.arrays import Floats, Indices, sample
from kinwise.engine.measures.measure import Measure
from kinwise.learn.protocol import Training

_EXAMPLES = 2000  # More points than this only cover each other on a screen.
_BUDGET = 1e9  # Attribute comparisons for measuring them against the landmarks. It sets the landmarks' number.
_FEWEST = 12  # A plane needs three landmarks, and more to depend little on which were drawn.
_MOST = 200  # The most landmarks, since their decomposition costs the cube of this.


@dataclass(frozen=True)
class Map:
    """The training examples at the sorted `positions` lie at `points`."""

    positions: Indices
    points: Floats


def draw_map(measure: Measure, training: Training, prototypes: Indices) -> Map:
    """Place the examples, or a sample of them, and all the prototypes in a plane."""
    rng = training.rng("map")
    positions = np.union1d(sample(np.arange(len(training)), _EXAMPLES, rng), prototypes)
    side = measure.anchor(measure.encoder.encode(training.forest, training.rows[positions]))
    count = int(np.clip(_BUDGET / (len(side) * sum(training.pair_work([measure.encoder]))), _FEWEST, _MOST))
    landmarks = sample(np.arange(len(side)), count, rng)
    matrix = measure.between(side[landmarks], side).astype(np.float64)
    if side.owners is not None or measure.encoder.recipe.set_distance == "ribl":
        matrix = (matrix + measure.between(side, side[landmarks]).T) / 2
    return Map(positions, _scale(matrix**2, landmarks))


def _scale(squares: Floats, landmarks: Indices) -> Floats:
    """Classical scaling of the landmarks. Each example is then placed by its squared distances to them."""
    centred = squares - squares[:, landmarks].mean(axis=1, keepdims=True)
    products = (centred.mean(axis=0) - centred) / 2
    values, vectors = np.linalg.eigh(products[:, landmarks])
    points = np.zeros((squares.shape[1], 2))
    for axis, (value, vector) in enumerate(zip(values[::-1][:2], vectors.T[::-1], strict=False)):
        if value > 1e-6 * values[-1] > 0:
            along = vector @ products / np.sqrt(value)
            # The sign of an eigenvector is arbitrary.
            points[:, axis] = along * np.sign(along[np.abs(along).argmax()])
    return points
