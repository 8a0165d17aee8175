"""The distance of an `auto` model, by which it finds neighbours, precedents and prototypes."""

from dataclasses import replace

import numpy as np

from kinwise.engine.arrays import Floats
from kinwise.engine.features.scales import NumberScale
from kinwise.engine.features.scores import Score
from kinwise.engine.measures.measure import Weighted
from kinwise.engine.measures.trees import Likeness
from kinwise.learn.auto.network import Boosted, Network
from kinwise.learn.auto.validation import Task

_TREES = 48  # The first trees learn the most, and every search for neighbours pays for each.
_MOST_LEAF_SHARE = 0.75  # The rest of the distance tells apart the rows that share all leaves.
_LIKELY_CLASSES = 3  # The classes that are in question for one row.
_BELOW_PEAK = 0.02  # The part of a score's scale that keeps its lower values in order.


def distance_of(task: Task, measure: Weighted, strongest: Network, share: float) -> Weighted:
    """The network's `measure`, and the trees' likeness in the `share` that they have of the predictions.

    Of many classes, most are out of the question for a row, and how far out must not decide which rows are near. So
    a class's score counts only among its highest values.
    """
    encoder, feet = measure.encoder, _feet(task, measure)
    if feet:
        scales = tuple(
            _peaked_scale(scale, feet[k]) if k in feet and isinstance(scale, NumberScale) else scale
            for k, scale in enumerate(encoder.scales)
        )
        encoder = replace(encoder, scales=scales)
    if not (share and isinstance(strongest, Boosted)):
        return Weighted(encoder, measure.weights)
    trees = strongest.trees.first(_TREES)
    thresholds, factors = trees.thresholds.copy(), np.ones(len(encoder.features), np.float32)
    for k, foot in feet.items():
        thresholds[trees.columns == k] = _peaked(thresholds[trees.columns == k].astype(np.float64), foot)
    trees = replace(trees, thresholds=thresholds)
    return Likeness(encoder, measure.weights, trees, min(share, _MOST_LEAF_SHARE), factors)


def _feet(task: Task, measure: Weighted) -> dict[int, float]:
    """For each attribute that is a class's score, the encoded value from which the class is in question."""
    if task.training.classes <= _LIKELY_CLASSES:
        return {}
    values, below = task.examples.encoded(measure.encoder).values, 1 - _LIKELY_CLASSES / task.training.classes
    scores = (k for k, feature in enumerate(measure.encoder.features) if isinstance(feature, Score))
    return {k: foot for k in scores if (foot := float(np.quantile(values[:, k], below))) < 1}


def _peaked(heights: Floats, foot: float) -> Floats:
    """
    >>> _peaked(np.array([0, 0.5, 0.75, 1]), foot=0.5).round(3).tolist()
    [0.0, 0.01, 0.505, 1.0]
    """
    return _BELOW_PEAK * heights + (1 - _BELOW_PEAK) * np.clip((heights - foot) / (1 - foot), 0, 1)


def _peaked_scale(scale: NumberScale, foot: float) -> NumberScale:
    if scale.knots is None or scale.heights is None:
        return scale
    knots = np.union1d(scale.knots, np.interp(foot, scale.heights, scale.knots))
    return replace(scale, knots=knots, heights=np.minimum(_peaked(scale.encode(knots), foot), 1))
