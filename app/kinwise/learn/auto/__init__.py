"""`auto`: several networks of real examples, each on its own view of them, averaged."""

from collections.abc import Callable

import numpy as np

from kinwise.engine.arrays import Floats
from kinwise.engine.threads import parallel_map
from kinwise.learn.auto.fits import DENSE, Fitted
from kinwise.learn.auto.network import Blend
from kinwise.learn.auto.views import LeftOut, ViewLearner
from kinwise.learn.protocol import Candidate, Params, Training

_AS_GOOD = 0.25  # Views with at most this much more squared error than the best share equally: it is noise.
_SHARPNESS = 10.0  # Beyond it, shares fall with this power, so that a clearly worse view drops out.
_USUAL_EXAMPLES = 400  # With more examples than these, errors are known more precisely, and both tighten.
# A view with less than this part of the best one's share is not worth its time.
_NEGLIGIBLE = 0.03
# Outputs for two classes are close to probabilities already, so the slope that calibrates them varies little. This
# is its value for equal classes; a rarer class needs a steeper one.
_SLOPE = 3.25


def candidates(training: Training, params: Params) -> list[Candidate]:
    """One blend, scored by leave-one-out or on the inner split."""
    outputs = training.outputs()
    centre, unit = outputs.mean(axis=0), float(outputs.std(axis=0).max()) or 1.0
    targets = (outputs - centre) / unit
    views = ViewLearner(training, targets, params)
    methods = {"learnt": views.learnt, "plain": views.plain, "matched": views.matched, "landmarks": views.landmarks}
    attempts = dict(zip(methods, parallel_map(_attempt, methods.items()), strict=True))
    fitted = {name: attempt for name, attempt in attempts.items() if isinstance(attempt, Fitted)}
    learnt = fitted["learnt"]
    variance = float(np.mean(targets[learnt.scored] ** 2))
    shares = dict(zip(fitted, _shares([view.errors for view in fitted.values()], variance).tolist(), strict=True))
    used = [
        (network, unit * shares[name]) for name, view in fitted.items() if shares[name] for network in view.networks
    ]
    networks, factors = zip(*used, strict=True)
    blend = Blend(learnt.networks[0].neurons.measure, networks, np.array(factors), centre)
    errors = unit * sum(shares[name] * view.errors for name, view in fitted.items())
    described = tuple(
        {"name": name, "share": shares.get(name, 0.0), "left_out": attempt if isinstance(attempt, str) else None}
        for name, attempt in attempts.items()
        if attempt is not None
    )
    slope = _SLOPE / (4 * centre.prod()) ** 0.75 if training.classes == 2 and centre.all() else None
    if training.times is not None and len(training.served) > DENSE:
        # A common class may have been thinned, and there are examples enough to learn the slope from.
        slope = None
    return [Candidate({}, learnt.scored, outputs[learnt.scored] - errors, lambda: blend, described, slope)]


def _attempt(named: tuple[str, Callable[[], Fitted | None]]) -> Fitted | str | None:
    name, view = named
    try:
        return view()
    except LeftOut as reason:
        return f"The {name} view was left out: {reason}"


def _shares(errors: list[Floats], variance: float) -> Floats:
    """Equal, unless a view is clearly worse than the best, or finds under half its signal.

    Shares fitted to the errors would chase their noise, and favour the view that has fitted most.
    """
    losses = np.array([np.mean(each**2) for each in errors]) + 1e-12
    signals = np.maximum(variance / losses - 1, 0.01)
    precision = np.sqrt(max(len(errors[0]) / _USUAL_EXAMPLES, 1))
    near = np.minimum((1 + _AS_GOOD / precision) * losses.min() / losses, 1) ** (_SHARPNESS * precision)
    shares = near * np.minimum(2 * signals / signals.max(), 1) ** 2
    shares[shares < _NEGLIGIBLE] = 0
    return shares / shares.sum()
