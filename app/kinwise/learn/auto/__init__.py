"""`auto`: several networks of real examples, each on its own view of them, averaged."""

from collections.abc import Callable

import numpy as np

from kinwise.engine.arrays import Floats
from kinwise.engine.threads import parallel_map
from kinwise.learn.auto.fits import DENSE, Fitted
from kinwise.learn.auto.network import Blend
from kinwise.learn.auto.views import LeftOut, Views
from kinwise.learn.protocol import Candidate, Params, Training

# Views with at most this much more squared error than the best share equally. Beyond it, shares fall with this
# power. With more examples than these, errors are known more precisely, and both tighten.
_AS_GOOD, _SHARPNESS, _USUAL_EXAMPLES = 0.25, 10.0, 400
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
    views = Views(training, targets, params)
    methods = {"learnt": views.learnt, "plain": views.plain, "matched": views.matched, "landmarks": views.landmarks}
    outcomes = dict(zip(methods, parallel_map(_attempt, methods.items()), strict=True))
    fitted = {name: outcome for name, outcome in outcomes.items() if isinstance(outcome, Fitted)}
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
        {"name": name, "share": shares.get(name, 0.0), "left_out": outcome if isinstance(outcome, str) else None}
        for name, outcome in outcomes.items()
        if outcome is not None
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
