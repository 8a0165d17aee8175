"""The end of a learning curve: what the last doubling of the examples gained."""

from dataclasses import dataclass

import numpy as np

from kinwise.engine.arrays import Floats, Indices
from kinwise.learn.fitting import fit
from kinwise.learn.held_out import hold_out
from kinwise.learn.protocol import Params, Training
from kinwise.learn.validation.copies import originals
from kinwise.learn.validation.splits import Split, held_out

# A curve is flat if a doubling gains less than this share of all that the model gains over a constant. Where the loss
# that more examples could remove falls with the root of their number, all of those would gain 2.4 times as much.
_FLAT = 0.01


@dataclass(frozen=True)
class Doubling:
    """Held-out log loss or squared error: of a `constant`, of a fit to so many `examples`, and of one to `half`."""

    examples: int
    constant: float
    half: float
    loss: float
    is_flat: bool


def last_doubling(algorithm: str, training: Training, params: Params, draws: Floats) -> Doubling | None:
    """Fit a split's training part, and the half of it with the lower `draws`. None if the examples have no split.

    The gain must be small by a standard error, so a curve that is too noisy to tell is not flat. Nor is that of a
    model which has found nothing yet.
    """
    if not (splits := held_out(training, originals(training))[1]):
        return None
    train, test = splits[-1].train, training.take(splits[-1].test)

    def losses(estimates: Floats) -> Floats:
        if training.classes:
            return -np.log(np.maximum(estimates[np.arange(len(test)), test.labels], 1e-15))
        return (estimates[:, 0] - test.targets) ** 2

    def held(learnt: Indices) -> tuple[Floats, Floats]:
        predictor = fit(algorithm, training.take(learnt), params).predictor
        found = hold_out(predictor, training, Split(learnt, splits[-1].test))
        return losses(found.estimates.values), losses(found.baseline)

    (half, _), (whole, constant) = held(train[draws[train] <= np.median(draws[train])]), held(train)
    gains = half - whole
    is_flat = max(gains.mean() + gains.std() / np.sqrt(len(gains)), 0) < _FLAT * (constant - whole).mean()
    return Doubling(len(train), float(constant.mean()), float(half.mean()), float(whole.mean()), bool(is_flat))
