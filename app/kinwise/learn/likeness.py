"""What makes two examples alike when there is no target to say."""

from kinwise.engine.measures.measure import Measure
from kinwise.learn.fitting import plain_measure
from kinwise.learn.protocol import Params, Training


def own_measure(algorithm: str, training: Training, params: Params) -> Measure:
    """The measure of a model with no target."""
    return plain_measure(algorithm, training, params)
