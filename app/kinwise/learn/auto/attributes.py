"""The attributes that `auto` reads: the root's own columns, its scores, and the summaries that pass screening."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kinwise.engine.arrays import Floats
from kinwise.engine.features.candidates import calendar_parts
from kinwise.engine.features.derived import Calendar, Comparison, Indicator, MissingIndicator
from kinwise.engine.features.encoder import Encoder, Recipe, learn_own_columns
from kinwise.engine.features.scales import LevelScale, NumberScale
from kinwise.engine.features.scores import Score
from kinwise.engine.features.summaries import Feature, Own, Summary
from kinwise.engine.measures.landmarks import Nearest
from kinwise.learn.auto.screening import screened
from kinwise.learn.auto.validation import Task

# A nominal column with at most this many levels is replaced by an indicator for each. Any other has this many besides.
SEPARATE_LEVELS = 12
# A witness starts with this share of all the weight, since it has passed a test that no other has.
_WITNESS_SHARE = 0.5


def learn_attributes(task: Task, recipe: Recipe, scores: Sequence[Score]) -> Encoder:
    """The root's own columns, the `scores`, and the candidates that quick trees find most use for."""
    forest, rows = task.training.forest, task.training.rows
    own = learn_own_columns(forest, rows, recipe)
    levels = [
        (feature, scale.levels)
        for feature, scale in zip(own.features, own.scales, strict=True)
        if isinstance(feature, Own) and isinstance(scale, LevelScale) and len(scale.levels) > 2
    ]
    # One level may stand apart while the others are alike, which equal-or-not cannot say.
    indicators = [Indicator(feature.field, level) for feature, names in levels for level in names[:SEPARATE_LEVELS]]
    replaced = {feature for feature, names in levels if len(names) <= SEPARATE_LEVELS}
    numbers = [f for f, scale in zip(own.features, own.scales, strict=True) if isinstance(scale, NumberScale)]
    gaps = [MissingIndicator(feature.field) for feature in numbers if isinstance(feature, Own)]
    encoder = filling(own.keeping([feature not in replaced for feature in own.features]), (Own,))
    encoder = encoder.with_features(forest, rows, [*indicators, *gaps, *calendar_parts(forest, rows), *scores])
    # Trees know no weights but 0.
    encoder = encoder.keeping([not task.training.bars(each) for each in encoder.attributes])
    return encoder.with_features(forest, rows, screened(task, encoder))


def filling(encoder: Encoder, kinds: tuple[type, ...]) -> Encoder:
    """The encoder in which a missing number of these kinds of feature counts as the typical one."""
    scales = tuple(
        replace(scale, fills=True) if isinstance(scale, NumberScale) and isinstance(feature, kinds) else scale
        for feature, scale in zip(encoder.features, encoder.scales, strict=True)
    )
    return replace(encoder, scales=scales)


def emphasis_of(encoder: Encoder) -> Floats:
    """Each attribute's weight before the targets have spoken."""

    def of(feature: Feature) -> float:
        match feature:
            case Nearest():
                return max(_WITNESS_SHARE * encoder.width, 1)
            case Indicator():
                # Two different levels differ in two indicators.
                return 0.5
            case MissingIndicator() | Calendar() | Comparison():
                # Most gaps are accidents, and most days alike.
                return 0.2
            case Summary(window=str()):
                # It mostly repeats the summary of all rows, and one column has many shares.
                return 0.5 if feature.level is None else 0.25
        return 1.0

    return np.array([*map(of, encoder.features), *[1.0] * len(encoder.texts)])
