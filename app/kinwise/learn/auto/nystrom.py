"""A ridge layer on neurons that are some of the examples, fitted from streamed blocks.

With H the neurons' outputs on the examples and K those on each other, the layer W minimises

    ‖y − HW‖² + λ · trace(W'KW)

Where every example is a neuron, this is the network of `dense.py`. With K = U'U, it is ridge regression on HU⁻¹.
"""

from collections.abc import Iterator
from functools import reduce

import numpy as np

from kinwise.engine.arrays import Floats, Indices, Singles, blocks, indices
from kinwise.engine.measures.distance import Side
from kinwise.engine.threads import checkpoint
from kinwise.learn.auto.cholesky import factor, invert_factor, times_triangle
from kinwise.learn.auto.dense import solve_weights
from kinwise.learn.auto.network import Neurons, Whole
from kinwise.learn.ridge import Layer
from kinwise.learn.validation.splits import Split

_BLOCK = 2048
_JITTER = 1e-3  # Added to K's diagonal, and raised until K is positive definite: set distances are no metrics.
_PENALTIES = (1.0, 4.0, 0.25)  # The multiples of the given λ that are tried.


class Nystrom:
    """The examples at `used` teach it, and those at `chosen` are its neurons."""

    def __init__(
        self, neurons: Neurons, examples: Side, chosen: Indices, targets: Floats, used: Indices, splits: list[Split]
    ) -> None:
        self._neurons, self._examples, self._chosen, self._targets = neurons, examples, chosen, targets
        self._splits, self._anchors = splits, examples[chosen]
        self._among = np.ascontiguousarray(neurons.outputs(self._anchors, self._anchors))
        self._basis = _whitening(self._among)
        # Examples that the same splits learn from are summed together, once.
        kinds = sum(np.isin(used, split.train) << n for n, split in enumerate(splits))
        self._sums = {int(kind): self._sum(used[kinds == kind]) for kind in np.unique(kinds)}

    def _hidden(self, positions: Indices) -> Iterator[tuple[Singles, Indices]]:
        for block in blocks(len(positions), _BLOCK):
            checkpoint()
            if len(self._chosen) == len(self._examples):
                yield self._among[positions[block]], positions[block]
            else:
                yield self._neurons.outputs(self._anchors, self._examples[positions[block]]), positions[block]

    def _sum(self, positions: Indices) -> tuple[Floats, Floats]:
        gram, moments = np.zeros(self._basis.shape), np.zeros((len(self._basis), self._targets.shape[1]))
        for hidden, some in self._hidden(positions):
            times_triangle(inputs := np.asfortranarray(hidden), self._basis)
            gram += inputs.T @ inputs
            moments += inputs.T @ self._targets[some].astype(np.float32)
        return gram, moments

    def _total(self, split: int | None) -> tuple[Floats, Floats]:
        parts = [sums for kind, sums in self._sums.items() if split is None or kind >> split & 1]
        gram, moments = (reduce(np.add, each) for each in zip(*parts or [self._sum(indices([]))], strict=True))
        return gram, moments

    def validate(self, penalty: float) -> tuple[float, Floats]:
        """The best λ near this one, and the scores of the splits' test parts."""
        penalties, found = [penalty * times for times in _PENALTIES], []
        for n, split in enumerate(self._splits):
            sums = self._total(n)
            layers = np.hstack([_solve(*sums, each) for each in penalties]).astype(np.float32)
            found += [hidden @ (self._basis @ layers) for hidden, _ in self._hidden(split.test)]
        scores = np.split(np.concatenate(found).astype(np.float64), len(penalties), axis=1)
        wanted = np.concatenate([self._targets[split.test] for split in self._splits])
        best = int(np.argmin([(each - wanted).var(axis=0).sum() for each in scores]))
        return penalties[best], scores[best]

    def network(self, penalty: float) -> Whole:
        weights = self._basis @ _solve(*self._total(None), penalty)
        rows = self._examples.rows.take(self._anchors.chosen)
        return Whole(self._neurons, rows, Layer(weights, np.zeros(weights.shape[1])))


def _solve(gram: Floats, moments: Floats, penalty: float) -> Floats:
    while (weights := solve_weights(gram.copy(), moments, penalty)) is None:
        penalty *= 4
    return np.asarray(weights, np.float64)


def _whitening(among: Singles) -> Singles:
    """U⁻¹."""
    jitter = _JITTER
    while not factor(root := among + np.diag(np.full(len(among), jitter, np.float32))):
        jitter *= 4
    invert_factor(root)
    return np.triu(root)
