"""What both papers' models read by default: the attributes that `auto` screens, weighted by what trees gain."""

from dataclasses import dataclass, replace

import numpy as np

from kinwise.engine.arrays import Floats, Indices, Singles, indices
from kinwise.engine.data.rows import Rows
from kinwise.engine.features.candidates import calendar_parts
from kinwise.engine.features.encoder import PROFILE, Encoder, Recipe, learn_encoder, learn_own_columns
from kinwise.engine.features.scales import NumberScale
from kinwise.engine.features.summaries import Own
from kinwise.engine.threads import parallel_map
from kinwise.learn.auto.boosting import Binned, Booster, Size
from kinwise.learn.auto.losses import goals_of
from kinwise.learn.auto.screening import screened
from kinwise.learn.auto.sparse import learn_scores
from kinwise.learn.auto.token_weights import Lessons
from kinwise.learn.auto.validation import Task, validation_of
from kinwise.learn.protocol import Params, Training
from kinwise.learn.validation.samples import balanced
from kinwise.learn.validation.splits import Split, splits_of, stratified

_FOLDS = 3  # The most inner folds, since each takes a whole fit.
_TREES = 60  # For one set of weights, shared among the ways to boost.
_RATE = 0.07
_BOOSTED = 10_000  # The most examples that the trees learn from.
_TRUSTED = 400  # With this many examples, the trees' gains count as much as equal weights do.
_KEPT = 32  # The most attributes that have a weight, with one more for each class,
_KEPT_VALUES = 10_000  # unless more would still make no more than this many values.


@dataclass(frozen=True)
class Reading:
    """The training examples as an encoder reads them.

    `weights` are learnt from all of them. Each of the `splits` has its own, from its training part alone.
    """

    encoder: Encoder
    rows: Rows
    weights: Singles
    splits: list[tuple[Split, Singles]]

    @property
    def scored(self) -> Indices:
        return np.concatenate([split.test for split, _ in self.splits])


def is_screened(training: Training, recipe: Recipe) -> bool:
    return not recipe.paper and (recipe.set_distance == PROFILE or not training.forest.sets)


def read(training: Training, recipe: Recipe, params: Params, *, sees_gaps: bool) -> Reading:
    """Summaries are screened and weighed. Where sets are matched, every attribute has the weight that it was given.

    A measure that `sees_gaps` has two missing values nearer each other than to any value.
    """
    task = Task(training, training.examples(), validation_of(training))
    splits = task.validation.splits
    if len(splits) > _FOLDS:
        splits = splits_of(stratified(training, _FOLDS, training.rng("inner folds")))
    if not is_screened(training, recipe):
        encoder = learn_encoder(training.forest, training.rows, recipe)
        given = encoder.weights(training.rules)
        return Reading(encoder, task.examples.encoded(encoder), given, [(split, given) for split in splits])
    encoder = _attributes(task, recipe, params)
    rows = task.examples.encoded(encoder)
    parts = [np.arange(len(training)), *(split.train for split in splits)]
    binned = Binned.of(encoder, rows) if sees_gaps else _without_gaps(encoder, rows, training.rng("gaps"))
    relevance = np.array(parallel_map(lambda part: _relevance(training, binned, part), parts))
    # A column stays without a weight, so that the model still shows it and watches it for drift.
    kept = relevance.any(axis=0) | np.array([isinstance(each, Own) for each in encoder.features], bool)
    encoder = encoder.keeping(kept.tolist())
    rows = replace(rows, values=np.ascontiguousarray(rows.values[:, kept]), guarded=rows.guarded[kept])
    learnt = np.hstack([relevance[:, kept], np.ones((len(parts), len(encoder.texts)))])
    whole, *others = (learnt * encoder.weights(training.rules)).astype(np.float32)
    return Reading(encoder, rows, whole, list(zip(splits, others, strict=True)))


def _attributes(task: Task, recipe: Recipe, params: Params) -> Encoder:
    """The root's columns, their scores and calendar parts, and the summaries that pass screening."""
    training, forest, rows = task.training, task.training.forest, task.training.rows
    own = learn_own_columns(forest, rows, replace(recipe, ranked=True))
    # An ordinal's ranks and an expert's similarity are defined on a plain scale.
    plain = {Own(n) for n, field in enumerate(forest.node.fields) if field.levels or field.expert}
    scales = tuple(
        replace(scale, knots=None, heights=None) if isinstance(scale, NumberScale) and feature in plain else scale
        for feature, scale in zip(own.features, own.scales, strict=True)
    )
    derived = [*calendar_parts(forest, rows), *learn_scores(task, params, Lessons())]
    encoder = replace(own, scales=scales).with_features(forest, rows, derived)
    # Trees know no weights but 0.
    encoder = encoder.keeping([not training.bars(each) for each in encoder.attributes])
    return encoder.with_features(forest, rows, screened(task, encoder))


def _without_gaps(encoder: Encoder, rows: Rows, rng: np.random.Generator) -> Binned:
    """A summary of no rows takes another example's value, so the credit for having such rows goes to their count."""
    binned = Binned.of(encoder, rows)
    counts = np.count_nonzero(binned.values == binned.width - 1, axis=1).tolist()
    for feature, bins, count in zip(encoder.features, binned.values, counts, strict=True):
        if not isinstance(feature, Own) and 0 < count < len(bins):
            gaps = bins == binned.width - 1
            bins[gaps] = rng.choice(bins[~gaps], count)
    return binned


def _relevance(training: Training, binned: Binned, part: Indices) -> Floats:
    """Each flat attribute's weight, by the examples at `part`. Those that are kept have a mean of 1."""
    count, served, rng = len(binned.values), len(training.served), training.rng("relevance")
    if not count:
        return np.zeros(0)
    some = balanced(training, part, _BOOSTED, rng)
    goals, gains = goals_of(training), np.zeros(count)
    size = replace(Size.suiting(len(some), 1), trees=_TREES // len(goals), rate=_RATE)
    for goal in goals:
        booster = Booster(binned, goal, Split(some, indices([])), size, rng)
        booster.add_trees(size.trees)
        gains += booster.gains() / len(goals)
    trust = served / (served + _TRUSTED)
    weights = trust * count * gains + 1 - trust
    kept = np.argsort(-weights, kind="stable")[: max(_KEPT + training.classes, _KEPT_VALUES // served)]
    found = np.zeros(count)
    found[kept] = weights[kept] / weights[kept].mean()
    return found
