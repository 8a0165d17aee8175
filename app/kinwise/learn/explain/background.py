"""The sample of training examples that shows what is typical, and which attributes tell the same thing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kinwise.engine.arrays import Indices, sample
from kinwise.engine.data.rows import Rows
from kinwise.engine.features.derived import Comparison
from kinwise.engine.features.encoder import Encoder, Recipe, learn_encoder
from kinwise.engine.features.summaries import Feature, Summary, describe
from kinwise.engine.features.windows import period_of
from kinwise.learn.explain.column_groups import is_landmark
from kinwise.learn.fitting import Predictor
from kinwise.learn.protocol import Training
from kinwise.learn.validation.samples import stratified_sample

_EXAMPLES = 200  # They give a correlation to within about 0.07.
_DESCRIBED = 5000  # The examples that give the medians of the summaries that scoring does not read.


@dataclass(frozen=True)
class Background:
    """Some training examples, in order of target, as each of a predictor's encoders reads them.

    One more encoder may follow those, with summaries that no score depends on. They only put effects into words.
    """

    encoders: tuple[Encoder, ...]
    rows: tuple[Rows, ...]
    positions: Indices
    seed: int


def learn_background(predictor: Predictor, training: Training) -> Background:
    encoders, forest = predictor.encoders, training.forest
    rows, read = sample(training.rows, _DESCRIBED, training.rng("described")), set[Feature]()
    read.update(*(encoder.features for encoder in encoders))
    wanted = dict.fromkeys(_describing(encoders, training, rows))
    more = [each for each in wanted if each not in read and not training.bars(describe(forest.node, each))]
    if (
        described := Encoder(forest.node, Recipe(ranked=True), (), (), (), (), 0).with_features(forest, rows, more)
    ).width:
        encoders = (*encoders, described)
    positions = stratified_sample(training, _EXAMPLES, "background")
    examples = training.take(positions).examples()
    return Background(encoders, tuple(map(examples.encoded, encoders)), positions, training.seed)


def _describing(encoders: Sequence[Encoder], training: Training, rows: Indices) -> Iterator[Summary]:
    """The count of each set and period that a summary covers, and the profile of each set that is read whole."""
    whole = {matched.position for encoder in encoders for matched in encoder.sets}
    for feature in (feature for encoder in encoders for feature in encoder.features):
        if is_landmark(feature):
            whole.add(feature.landmarks.trail[0])
        elif isinstance(summary := feature.first if isinstance(feature, Comparison) else feature, Summary):
            yield from (Summary(summary.set, "count", window=window) for window in (None, period_of(summary.window)))
    profile = learn_encoder(training.forest, rows, Recipe(seed=training.seed)).features if whole else ()
    yield from (each for each in profile if isinstance(each, Summary) and each.set in whole)
