"""About how much work scoring takes, in attribute comparisons. Budgets count this, not time, so that results repeat."""

from collections.abc import Sequence

from kinwise.engine.features.encoder import Encoder, matching_work
from kinwise.learn.fitting import Predictor
from kinwise.learn.knn import Neighbours
from kinwise.learn.protocol import Training

# What is done with a distance, once it is known, costs about as much as this many attributes.
_READ_OUT = 100
# Only nearest neighbours compare an example with many more rows than this.
_MOST_NEURONS = 1000


def pair_work(encoders: Sequence[Encoder], training: Training) -> tuple[float, float]:
    """The work of comparing two examples: by their flat attributes, and by matching their sets."""
    sizes = [encoder.recipe.max_set_size for encoder in encoders if encoder.sets]
    matching = sum(matching_work(training.forest, training.rows, size) for size in sizes)
    return sum(encoder.width + _READ_OUT for encoder in encoders), matching


def scoring_work(predictor: Predictor, encoders: Sequence[Encoder], training: Training) -> tuple[float, float]:
    """The work of scoring one more mixed row, and of matching one more example's sets."""
    anchors = len(training) if isinstance(predictor.scorer, Neighbours) else min(len(training), _MOST_NEURONS)
    flat, matching = pair_work(encoders, training)
    return anchors * flat, anchors * matching
