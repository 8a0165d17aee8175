"""A network's output layer: ridge regression, with λ chosen by generalised cross-validation.

    A = H'H + λI,   P = I − H A⁻¹ H',   GCV = N · y'P²y / trace(P)²

With H'H = V diag(e) V' and z = V'H'y, one decomposition serves every λ:

    trace(P) = N − Σ e / (e + λ),   y'P²y = y'y − Σ z² (e + 2λ) / (e + λ)²
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from kinwise.engine.arrays import Floats, blocks

_GRID = np.logspace(-6, 4, 81)  # The λ that are tried. The grid can be fine, since one decomposition serves all.
_AT_ONCE = 2**18  # The outputs that are held at once while they are tried.
_STARTS = (1e-6, 1e-3, 1.0)  # Where the paper's iteration for λ starts, since it may have several fixed points.


@dataclass(frozen=True)
class Layer:
    weights: Floats
    bias: Floats

    def apply(self, hidden: Floats) -> Floats:
        return hidden @ self.weights + self.bias


class Ridge:
    """Solves for blocks of (hidden outputs, targets), so that H is never held whole.

    The bias is free, which centring achieves. With `paper`, it is a column of ones, penalised like the others.
    """

    def __init__(self, parts: Iterable[tuple[Floats, Floats]], *, paper: bool, penalty: float | None = None) -> None:
        self._paper, self._penalties = paper, np.array([penalty]) if penalty else _GRID
        self._count, products, origin = 0, np.zeros(()), None
        for hidden, targets in parts:
            self._width = hidden.shape[1] + 1
            table = np.hstack([np.ones((len(hidden), 1)), hidden, targets])
            if origin is None:
                # Products around the first block's means keep their digits when the target is far from 0.
                origin = np.zeros(table.shape[1]) if paper else np.append(0, table[:, 1:].mean(axis=0))
            table -= origin
            self._count, products = self._count + len(table), products + table.T @ table
        assert origin is not None
        self._means = origin
        if not paper:
            shift = products[0] / self._count
            self._means, products = origin + shift, products - np.outer(products[0], shift)
        width = self._width
        values, self._vectors = np.linalg.eigh(products[:width, :width])
        self._values = np.maximum(values, 0)
        self._projected = self._vectors.T @ products[:width, width:]
        self._energy = (self._projected**2).sum(axis=1)
        self._total = float(np.trace(products[width:, width:]))
        tried = np.array([penalty] if penalty else list(map(self._fixed_point, _STARTS)) if paper else _GRID)
        residuals, traces = self._fit(tried)
        scores = np.where(traces > 1e-9, self._count * residuals / np.maximum(traces, 1e-9) ** 2, np.inf)
        self.penalty, self.gcv = float(tried[scores.argmin()]), float(scores.min())

    def _fit(self, penalties: Floats) -> tuple[Floats, Floats]:
        """y'P²y and trace(P), for each λ."""
        shifted = self._values + penalties[:, None]
        residuals = np.maximum(self._total - (shifted + penalties[:, None]) / shifted**2 @ self._energy, 0)
        return residuals, self._count - (not self._paper) - (self._values / shifted).sum(axis=1)

    def _fixed_point(self, penalty: float) -> float:
        """λ ← y'P²y · trace(A⁻¹ − λA⁻²) / (w'A⁻¹w · trace(P))"""
        for _ in range(200):
            inverse = 1 / (self._values + penalty)
            (residual,), (trace,) = self._fit(np.array([penalty]))
            above, below = residual * (self._values @ inverse**2), (self._energy @ inverse**3) * trace
            previous, penalty = penalty, float(np.clip(above / max(below, 1e-300), 1e-9, 1e9))
            if abs(penalty - previous) < 1e-6 * previous:
                break
        return penalty

    def validate(self, hidden: Floats, targets: Floats) -> float:
        """Choose λ by these other rows instead, unless it was given. Returns their mean squared error."""
        turned = (np.hstack([np.ones((len(hidden), 1)), hidden]) - self._means[: self._width]) @ self._vectors
        wanted = targets - self._means[self._width :]
        layers = self._projected[:, None] / (self._values[:, None] + self._penalties)[:, :, None]
        losses = np.zeros(len(self._penalties))
        for some in blocks(len(losses), _AT_ONCE // wanted.size):
            errors = np.tensordot(turned, layers[:, some], 1) - wanted[:, None]
            losses[some] = np.einsum("ipo,ipo->p", errors, errors) / wanted.size
        self.penalty = float(self._penalties[losses.argmin()])
        return float(losses.min())

    def layer(self) -> Layer:
        solution = self._vectors @ (self._projected / (self._values + self.penalty)[:, None])
        if self._paper:
            return Layer(solution[1:], solution[0])
        return Layer(solution[1:], self._means[self._width :] - self._means[1 : self._width] @ solution[1:])

    def leave_one_out(self, hidden: Floats, targets: Floats) -> Floats:
        """What the layer would output for each of these training rows, had it been fitted without that row."""
        centred = np.hstack([np.ones((len(hidden), 1)), hidden]) - self._means[: self._width]
        leverage = (centred @ self._vectors) ** 2 @ (1 / (self._values + self.penalty))
        leverage += (not self._paper) / self._count
        return targets - (targets - self.layer().apply(hidden)) / np.maximum(1 - leverage, 1e-9)[:, None]
