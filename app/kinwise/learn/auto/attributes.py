"""The attributes that `auto` reads: many candidates, screened on a sample, so that cost follows what is kept."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from kinwise.engine.arrays import Floats
from kinwise.engine.features.candidates import calendar_parts, set_summaries
from kinwise.engine.features.derived import Calendar, Comparison, Indicator, MissingIndicator
from kinwise.engine.features.encoder import Encoder, Recipe, learn_own_columns
from kinwise.engine.features.scales import LevelScale, NumberScale
from kinwise.engine.features.scores import Score
from kinwise.engine.features.summaries import Feature, Own, Summary, describe, values_of
from kinwise.engine.kernels.trees import bin_by_rank
from kinwise.engine.measures.landmarks import Nearest
from kinwise.engine.threads import checkpoint
from kinwise.learn.auto.boosting import Binned, Booster, Size, everyone
from kinwise.learn.auto.losses import goals_of
from kinwise.learn.auto.validation import Task, Validation
from kinwise.learn.protocol import Training
from kinwise.learn.validation.samples import balanced

_SAMPLE = 5000  # The examples that candidates are worked out for.
_KEPT = 128  # The candidates that are kept at least.
_KEPT_VALUES = 300_000  # Few examples keep more: as many as make this many values.
_BINS = 32
_TREES = 60
_RATE = 0.12
# A nominal column with at most this many levels is replaced by an indicator for each. Any other has this many besides.
SEPARATE_LEVELS = 12
_WITNESS_SHARE = (
    0.5  # A witness starts with this share of all the weight, since it has passed a test that no other has.
)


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
    return encoder.with_features(forest, rows, _screened(task.training, task.validation, encoder))


def _screened(training: Training, validation: Validation, certain: Encoder) -> list[Feature]:
    """The summaries that add most to the `certain` attributes."""
    if not training.forest.sets:
        return []
    room = max(_KEPT, _KEPT_VALUES // len(training.served))
    chosen = np.arange(len(training))
    if len(training) > _SAMPLE:
        chosen = balanced(training, validation.splits[0].train, _SAMPLE, training.rng("screening"))
    some = training.take(chosen)
    given = certain.encode(some.forest, some.rows).values.astype(np.float64).T
    if 2 * len(some) < some.forest.size:
        some = replace(some, forest=some.forest.take(some.rows), rows=np.arange(len(some)))
    found = dict(_distinct_candidates(some))
    if len(found) <= room:
        return list(found)
    values = np.array([*map(_binned, given), *found.values()])
    learnt = np.flatnonzero(np.isin(chosen, validation.splits[0].train))
    binned, split = Binned(values, _BINS, np.ones(len(values), np.float32)), replace(everyone(0), train=learnt)
    gains, size = np.zeros(len(values)), replace(Size.suiting(len(learnt), 1), rate=_RATE)
    for goal in (goals := [goal for goal in goals_of(some) if not goal.random_cuts]):
        booster = Booster(binned, goal, split, size, training.rng("screening trees"))
        booster.add_trees(_TREES // len(goals))
        gains += booster.gains()
    features, gains = list(found), gains[len(given) :]
    return [features[k] for k in np.sort(np.argsort(-gains, kind="stable")[:room]) if gains[k] > 0]


def _distinct_candidates(training: Training) -> Iterator[tuple[Feature, np.ndarray]]:
    """The candidates that vary and repeat no other, with their bins. Those that a weight of 0 covers are left out."""
    forest, seen = training.forest, set()
    for feature in set_summaries(forest, training.rows, training.horizon):
        checkpoint()
        bins = _binned(values_of(forest, feature, training.rows))
        is_barred = training.rules and training.bars(describe(forest.node, feature))
        if (key := bins.tobytes()) not in seen and bins.min() < bins.max() and not is_barred:
            seen.add(key)
            yield feature, bins


def _binned(values: Floats) -> np.ndarray:
    bins = np.empty(len(values), np.uint8)
    bin_by_rank(np.ascontiguousarray(values), _BINS, bins)
    return bins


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
