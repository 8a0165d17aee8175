"""Blending: each member's share, from its scores for examples that it did not learn from."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax, softmax

from kinwise.engine.arrays import Floats
from kinwise.engine.deferred import Deferred
from kinwise.learn.auto.network import Network
from kinwise.learn.auto.validation import Task
from kinwise.learn.calibration import calibrate
from kinwise.learn.protocol import Training

optimize = Deferred("scipy.optimize")

_AS_GOOD = 0.25  # Members with at most this much more squared error than the best start equal: it is noise.
_SHARPNESS = 10.0  # Beyond it, shares fall with this power, so that a clearly worse member drops out.
_USUAL_EXAMPLES = 400  # With more examples than these, errors are known more precisely, and both tighten.
# With fewer, down to this part of those, they loosen for classes, where a few rare examples decide the error.
_FEW_CLASS_ERRORS = 0.2
_FLOOR = 0.02  # Every member starts with this much, since one that is worse may still know what no other does.

_PULL = 60.0  # The nats of held-out loss that it takes to move the shares far from where they start.
_NEGLIGIBLE = 0.04  # A member with a smaller share is not worth its time.
# Least squares on two classes gives nearly probabilities, so the slope that calibrates them varies little. This is
# its value for equal classes; a rarer class needs a steeper one.
_SLOPE = 3.25


@dataclass(frozen=True)
class Member:
    """Its `scores` are for the validation's examples, and offset + scale · score is an estimate or a class's score.

    `build` fits its networks, whose scores add up, on all examples. With `least_squares`, it estimates each class's
    indicator. `in_leaves` is the part of what it knows that lies in the leaves of its last network.
    """

    name: str
    scores: Floats
    build: Callable[[], tuple[Network, ...]]
    offset: Floats | float = 0.0
    scale: float = 1.0
    least_squares: bool = False
    in_leaves: float = 0.0


@dataclass(frozen=True)
class Mix:
    """centre + Σ factor · member's scores, which gives `scores` and `errors` on the validation's examples."""

    shares: Floats
    factors: Floats
    centre: Floats
    scores: Floats
    errors: Floats


def mix(members: list[Member], task: Task) -> Mix:
    """Classes are blended as calibrated log odds."""
    scored, usual = task.scored, task.training.outputs().mean(axis=0)
    lines = [_calibrated(member, scored, usual) for member in members]
    estimates = np.array([slope * member.scores + bias for member, (slope, bias) in zip(members, lines, strict=True)])
    errors = np.array([_errors(each, scored) for each in estimates])
    count = _telling(errors.mean(axis=0))
    shares = _fitted_shares(estimates, scored, _first_shares(errors, scored, count), count)
    shares[shares < min(_NEGLIGIBLE, shares.max())] = 0
    shares /= shares.sum()
    slopes, biases = (np.array(each) for each in zip(*lines, strict=True))
    scores = np.tensordot(shares, estimates, 1)
    return Mix(shares, shares * slopes, shares @ biases, scores, _errors(scores, scored))


def _calibrated(member: Member, scored: Training, usual: Floats) -> tuple[float, Floats]:
    """The slope and biases that make a member's scores estimates, or log probabilities up to a constant."""
    offset = np.broadcast_to(member.offset, usual.shape)
    if not scored.classes:
        return member.scale, offset
    expected: float | None = 1.0
    if member.least_squares:
        expected = _SLOPE / (4 * usual.prod()) ** 0.75 if scored.classes == 2 and usual.all() else None
    head = calibrate(offset + member.scale * member.scores, scored.labels, expected)
    return head.slope * member.scale, head.slope * offset + head.biases


def _errors(estimates: Floats, scored: Training) -> Floats:
    return scored.outputs() - (softmax(estimates, axis=1) if scored.classes else estimates)


def _telling(errors: Floats) -> float:
    """How many normal errors would tell as much. Where a few make up most of the loss, only those few count."""
    squares = ((errors / (np.abs(errors).max() or 1)) ** 2).sum(axis=1)
    return float(min(3 * squares.sum() ** 2 / (np.sum(squares**2) or 1), len(errors)))


def _first_shares(errors: Floats, scored: Training, count: float) -> Floats:
    """Equal, unless a member is clearly worse than the best, or finds under half its signal."""
    variance = float(scored.outputs().var(axis=0).mean()) or 1.0
    losses = np.array([np.mean(each**2) for each in errors]) / variance + 1e-12
    signals = np.maximum(1 / losses - 1, 0.01)
    precision = np.sqrt(max(count / _USUAL_EXAMPLES, _FEW_CLASS_ERRORS if scored.classes else 1))
    near = np.minimum((1 + _AS_GOOD / precision) * losses.min() / losses, 1) ** (_SHARPNESS * precision)
    shares = near * np.minimum(2 * signals / signals.max(), 1) ** 2 + _FLOOR
    return shares / shares.sum()


def _fitted_shares(estimates: Floats, scored: Training, first: Floats, count: float) -> Floats:
    """The shares with the least loss, held towards the `first`. Left free, they would chase the errors' noise."""
    outputs, flat = scored.outputs(), estimates.reshape(len(estimates), -1)

    def objective(point: Floats) -> tuple[float, Floats]:
        shares = softmax(point)
        blended = (shares @ flat).reshape(outputs.shape)
        if scored.classes:
            logs = log_softmax(blended, axis=1)
            loss, slopes = -np.vdot(logs, outputs), np.exp(logs) - outputs
        else:
            squares = np.sum((blended - outputs) ** 2) + 1e-300
            loss, slopes = count * np.log(squares) / 2, count * (blended - outputs) / squares
        by_share = flat @ slopes.ravel()
        gradient = shares * (by_share - shares @ by_share) + _PULL * (shares - first)
        return loss - _PULL * first @ log_softmax(point), gradient

    return softmax(optimize.minimize(objective, np.log(first), jac=True, method="L-BFGS-B", options={"maxfun": 30}).x)
