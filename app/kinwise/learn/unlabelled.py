"""Models with no target."""

from dataclasses import replace

from kinwise.engine.features.encoder import learn_encoder
from kinwise.engine.measures.measure import Dissimilarity, Measure, Weighted
from kinwise.learn.papers import snn
from kinwise.learn.protocol import Params, Training


def plain_measure(algorithm: str, training: Training, params: Params) -> Measure:
    """The algorithm's measure, with nothing learnt from a target."""
    recipe = training.recipes(params, matching_budget=0)[0]
    if algorithm == "snn":
        return Dissimilarity(snn.learn_measure(training, recipe, params)[0])
    encoder = learn_encoder(training.forest, training.rows, replace(recipe, ranked=algorithm == "auto"))
    return Weighted(encoder, encoder.weights(training.rules))
