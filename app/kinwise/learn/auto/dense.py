"""A network in which every example is a neuron that outputs exp(−γ · d), under a ridge layer.

With K the neurons' outputs on each other and A = K + λI, the weights are A⁻¹y. Read as a Gaussian process, the
evidence for γ and λ is, up to a constant,

    −(n · log(y'A⁻¹y) + log det A) / 2
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.linalg import cho_solve

from kinwise.engine.arrays import Flags, Floats, Singles
from kinwise.engine.threads import checkpoint
from kinwise.learn.auto.cholesky import Matrix, factor, invert_factor

LEAST_PENALTY = 1e-3  # Duplicates make K singular, so λ must keep A well away from that in float32.
MOST_PENALTY = 100.0  # With this λ, a network says little but the mean.


@dataclass(frozen=True)
class Solution:
    """`root` is the upper triangular R with RR' = A⁻¹, and `quadratic_form` is y'A⁻¹y."""

    root: Matrix
    weights: Floats
    quadratic_form: float
    negative_log_evidence: float


@lru_cache(maxsize=4)
def _below_diagonal(size: int) -> Flags:
    return np.tri(size, k=-1, dtype=bool)


def solve(outputs: Matrix, targets: Floats, penalty: float) -> Solution | None:
    """Fit centred targets from the neurons' `outputs`, which it overwrites. None if A is not positive definite."""
    checkpoint()
    count = len(outputs)
    outputs.flat[:: count + 1] += penalty
    if not factor(outputs):
        return None
    log_determinant = 2 * float(np.log(outputs.diagonal(), dtype=np.float64).sum())
    invert_factor(outputs)
    np.copyto(outputs, 0, where=_below_diagonal(count))
    half = outputs.T @ targets.astype(outputs.dtype)
    weights, quadratic_form = (outputs @ half).astype(np.float64), float(np.sum(half**2, dtype=np.float64)) + 1e-30
    return Solution(outputs, weights, quadratic_form, (count * np.log(quadratic_form) + log_determinant) / 2)


def solve_weights(outputs: Matrix, targets: Floats, penalty: float) -> Matrix | None:
    """As `solve`, for the weights alone."""
    checkpoint()
    outputs.flat[:: len(outputs) + 1] += penalty
    return cho_solve((outputs.T, True), targets.astype(outputs.dtype), check_finite=False) if factor(outputs) else None


def activate(distances: Singles, gamma: float = 1.0) -> Singles:
    # Outputs far below this are zero for all purposes, and as denormal numbers they slow every later step.
    exponents = np.maximum(distances * np.float32(-gamma), np.float32(-16))
    return np.exp(exponents, out=exponents)


def pattern_search(error: Callable[[float, float], float], gamma: float, penalty: float) -> tuple[float, float]:
    """The γ and λ with the least `error`, which is infinite where there is no solution."""
    tried: dict[tuple[float, float], float] = {}

    def loss(at: tuple[float, float]) -> float:
        if at not in tried:
            allowed = LEAST_PENALTY <= penalty * 2 ** at[1] <= MOST_PENALTY and abs(at[0]) <= 5
            tried[at] = error(gamma * 2 ** at[0], penalty * 2 ** at[1]) if allowed else np.inf
        return tried[at]

    best = (0.0, 0.0)
    while loss(best) == np.inf and penalty * 2 ** best[1] < MOST_PENALTY:
        best = (0.0, best[1] + 1.5)
    moved = True
    while moved:
        moved = False
        for step in ((0, 1.5), (0, -1.5), (1, 0), (-1, 0), (1, 1.5), (-1, -1.5)):
            while loss(trial := (best[0] + step[0], best[1] + step[1])) < 0.999 * loss(best):
                best, moved = trial, True
    return gamma * 2 ** best[0], penalty * 2 ** best[1]
