"""Finding attributes that, alone, all but give the target."""

import numpy as np

from kinwise.engine.arrays import Floats, sample
from kinwise.engine.data.shape import Attribute
from kinwise.engine.features.encoder import Encoder
from kinwise.engine.features.scales import NumberScale
from kinwise.learn.protocol import Training

_TELLING = 0.9  # An honest attribute seldom explains this share of the target's variance alone.
_FEWEST = 20  # Among fewer examples, one of many attributes can do so by chance.
_SAMPLE = 4000  # So strong a link shows in a sample, which keeps a preview quick.


def telling_attributes(training: Training, encoder: Encoder) -> list[tuple[Attribute, float]]:
    """The flat attributes that explain 90 % of the target's variance, with that share; the most telling first."""
    some = training.take(sample(np.arange(len(training)), _SAMPLE, training.rng("leaks")))
    outputs = some.outputs()
    outputs = outputs - outputs.mean(axis=0)
    if len(some) < _FEWEST or not outputs.any():
        return []
    columns = encoder.encode(some.forest, some.rows).values.T.astype(np.float64)
    found = [
        (attribute, _explained(column, outputs, ordered=isinstance(scale, NumberScale)))
        for attribute, scale, column in zip(encoder.attributes, encoder.scales, columns, strict=False)
    ]
    return sorted((each for each in found if each[1] >= _TELLING), key=lambda each: -each[1])


def _explained(column: Floats, outputs: Floats, *, ordered: bool) -> float:
    """The R² of predicting each row from the others with its value or, if it has none, from the adjacent values."""
    _, group, sizes = np.unique(column, return_inverse=True, return_counts=True)
    sums = np.zeros((len(sizes) + 2, outputs.shape[1]))
    np.add.at(sums, group + 1, outputs)
    counts = np.pad(sizes, 1)
    others, number = sums[group + 1] - outputs, counts[group + 1] - 1
    if ordered:
        alone = number == 0
        others[alone] = (sums[group] + sums[group + 2])[alone]
        number[alone] = (counts[group] + counts[group + 2])[alone]
    return float(1 - np.sum((outputs - others / np.maximum(number, 1)[:, None]) ** 2) / np.sum(outputs**2))
