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
    order = column.argsort()
    values, outputs = column[order], outputs[order]
    is_first = np.concatenate([[True], values[1:] != values[:-1]])
    # There is an empty group at each end.
    starts, group = is_first.nonzero()[0], is_first.cumsum()
    sums, counts = np.zeros((len(starts) + 2, outputs.shape[1])), np.bincount(group, minlength=len(starts) + 2)
    sums[1:-1] = np.add.reduceat(outputs, starts)
    # What a row is predicted from, with itself.
    totals, numbers = sums[1:-1].copy(), counts[1:-1].copy()
    if ordered:
        alone = numbers == 1
        totals += alone[:, None] * (sums[:-2] + sums[2:])
        numbers += alone * (counts[:-2] + counts[2:])
    errors = outputs - (totals[group - 1] - outputs) / np.maximum(numbers - 1, 1)[group - 1, None]
    return float(1 - np.vdot(errors, errors) / np.vdot(outputs, outputs))
