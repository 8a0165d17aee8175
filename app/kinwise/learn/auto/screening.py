"""Screening: quick trees choose among thousands of summaries on a sample, so that cost follows what is kept."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kinwise.engine.arrays import Floats, blocks, indices
from kinwise.engine.features.candidates import set_summaries
from kinwise.engine.features.derived import Comparison, Where
from kinwise.engine.features.encoder import Encoder
from kinwise.engine.features.summaries import Feature, Own, Summary, describe, values_of
from kinwise.engine.kernels.growing import bin_by_rank
from kinwise.engine.kernels.trees import Bins
from kinwise.engine.threads import checkpoint
from kinwise.learn.auto.boosting import Binned, Booster, Size
from kinwise.learn.auto.losses import losses_of
from kinwise.learn.auto.validation import Task
from kinwise.learn.protocol import Training
from kinwise.learn.validation.samples import balanced
from kinwise.learn.validation.splits import Split

_PER_FIELD = 40  # About how many candidates a field of a set gives.
_SAMPLED_VALUES = 4e7  # The sample is as large as gives this many values of candidates,
_SAMPLE = (2000, 8000)  # within these bounds.
_REMEMBERED_VALUES = 8e6  # A forest with at most this many keeps them all, for the other folds.
_KEPT = 192  # The most candidates that are kept,
_KEPT_VALUES = 300_000  # unless more would still make no more than this many values.
_BINS = 32
_AT_ONCE = 64  # Candidates that are binned together.
_SIZE = Size(trees=100, patience=0, leaves=10, least=10, rate=0.05)


def screened(task: Task, certain: Encoder) -> list[Feature]:
    """The summaries that add most to the `certain` attributes."""
    training, learnt = task.training, task.validation.splits[0].train
    expected = _PER_FIELD * sum(1 + len(sets.rows.columns) for sets in training.forest.walk())
    if not expected:
        return []
    count, chosen = int(np.clip(_SAMPLED_VALUES / expected, *_SAMPLE)), np.arange(len(training))
    if len(training) > count:
        chosen = balanced(training, learnt, count, training.rng("screening"))
    some = training.take(chosen)
    found = dict(_distinct_candidates(some, shared=expected * training.forest.size <= _REMEMBERED_VALUES))
    if len(found) <= (room := max(_KEPT, _KEPT_VALUES // len(training.served))):
        return list(found)
    given = task.examples.take(chosen).encoded(certain).values.T.astype(np.float64, order="C")
    values = np.array([*bin_by_rank(given, _BINS), *found.values()])
    gains = _gains(some, values, Split(np.flatnonzero(np.isin(chosen, learnt)), indices([])))[len(given) :]
    features = list(found)
    return [features[k] for k in np.sort(np.argsort(-gains, kind="stable")[:room]) if gains[k] > 0]


def _gains(training: Training, values: Bins, split: Split) -> Floats:
    binned, gains = Binned(values, _BINS, np.ones(len(values), np.float32)), np.zeros(len(values))
    goals, size = losses_of(training), replace(_SIZE, least=min(_SIZE.least, Size.suiting(len(split.train), 1).least))
    for goal in goals:
        booster = Booster(binned, goal, split, size, training.rng("screening trees"))
        booster.add_trees(size.trees // len(goals))
        gains += booster.gains()
    return gains


def _distinct_candidates(training: Training, *, shared: bool) -> Iterator[tuple[Feature, Bins]]:
    """The candidates that vary and repeat no other, with their bins. Those that a weight of 0 covers are left out."""
    seen, node = set(), training.forest.node
    for position in range(len(training.forest.sets)):
        forest, rows = training.forest, training.rows
        if not shared:
            # What is worked out goes when this forest does, so only one set's values are held at a time.
            forest, rows = forest.take(rows, only=position), np.arange(len(rows))
        features = set_summaries(forest, position, rows, training.horizon)
        for block in blocks(len(features), _AT_ONCE):
            checkpoint()
            binned = bin_by_rank(np.array([values_of(forest, each, rows) for each in features[block]], float), _BINS)
            for feature, bins, varies in zip(features[block], binned, np.ptp(binned, axis=1).tolist(), strict=True):
                is_barred = training.rules and any(training.bars(describe(node, each)) for each in _parts(feature))
                if varies and not is_barred and (key := hash(bins.tobytes())) not in seen:
                    seen.add(key)
                    yield feature, bins


def _parts(feature: Summary | Comparison) -> list[Summary]:
    """A summary of each column that it reads."""
    if isinstance(feature, Comparison):
        return [*_parts(feature.first), *_parts(feature.second)]
    return [feature, replace(feature, of=Own(feature.of.by))] if isinstance(feature.of, Where) else [feature]
