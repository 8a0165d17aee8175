"""One weight for each attribute, fitted to the evidence of a network on a block of examples.

With K = exp(−Σ w_k d_k), A = K + λI and α = A⁻¹y, minus the log evidence has the gradient

    ∂/∂w_k = Σ_{i<j} Q_ij K_ij d_k(i, j),   ∂/∂λ = −trace(Q) / 2,   Q = n · αα' / y'α − A⁻¹

Each log weight has a Student-t prior around a common level: it holds the many together, and lets a few stand far out.
"""

from dataclasses import dataclass

import numpy as np

from kinwise.engine.arrays import Flags, Floats, Singles, blocks
from kinwise.engine.data.rows import Rows
from kinwise.engine.deferred import Deferred
from kinwise.engine.features.encoder import Encoder
from kinwise.engine.kernels.rows import pair_weighted_sums, square_distances
from kinwise.engine.measures.distance import Side, structured_distances
from kinwise.learn.auto.cholesky import square_factor
from kinwise.learn.auto.dense import MOST_PENALTY, activate, solve

optimize = Deferred("scipy.optimize")

_SCALE = 0.6  # The prior's scale: a usual weight lies within a factor of about two of the common level.
_DEGREES = 3.0  # Its degrees of freedom. Few make the heavy tails that let a weight stand out.
_PACE = 0.45  # The logs of the common level and of λ move this far for each unit of the optimiser's step.
_LOOSE = 0.09  # The precision of their prior, which is all but flat.
_STEPS = 20  # The most evaluations of the evidence, each of which inverts a matrix.


@dataclass(frozen=True)
class Block:
    """Some examples, with their centred targets. `matrices` holds d_k of each text and matched set."""

    values: Singles
    guarded: Flags
    matrices: list[Singles]
    targets: Floats

    @classmethod
    def of(cls, encoder: Encoder, side: Side, given: Singles, targets: Floats) -> "Block":
        rows: Rows = side.rows
        count = len(side)
        matrices = [np.empty((count, count), np.float32) for _ in range(len(encoder.features), encoder.width)]
        # Matching is the costly part, so only the upper triangle is measured.
        for piece in blocks(count, max(count // 6, 16)) if matrices else ():
            found = structured_distances(encoder, side[piece], side[piece.start :], given)
            for matrix, part in zip(matrices, found, strict=True):
                matrix[piece.start :, piece], matrix[piece, piece.start :] = part.T, part
        return cls(rows.values[side.chosen], rows.guarded, matrices, targets - targets.mean(axis=0))

    def __len__(self) -> int:
        return len(self.values)

    def distances(self, weights: Floats) -> Singles:
        """Σ w_k d_k of all pairs."""
        flat, single = self.values.shape[1], weights.astype(np.float32)
        out = square_distances(self.values, self.guarded, single[None])
        for weight, matrix in zip(single[flat:], self.matrices, strict=True):
            out += weight * matrix
        return out

    def evidence(self, weights: Floats, penalty: float) -> Floats | None:
        """Minus the log evidence, then its gradients by log λ and by each log weight."""
        outputs = activate(self.distances(weights))
        if (solution := solve(outputs.copy(), self.targets, penalty)) is None:
            return None
        square_factor(solution.root)
        scaled = (solution.weights * np.sqrt(len(self) / solution.quadratic_form)).astype(np.float32)
        pairs = np.dot(scaled, scaled.T.copy())
        pairs -= solution.root
        by_penalty = -penalty * np.trace(pairs) / 2
        pairs *= outputs
        by_weight = pair_weighted_sums(self.values, self.guarded, pairs)
        if self.matrices:
            pairs = np.triu(pairs, 1)
            by_weight = np.append(by_weight, [np.vdot(pairs, matrix) for matrix in self.matrices])
        return np.concatenate([[solution.negative_log_evidence, by_penalty], by_weight * weights])


@dataclass(frozen=True)
class Relevance:
    """`freedom` is about how many parameters the targets decided, rather than the prior."""

    weights: Floats
    penalty: float
    freedom: float = 0.0


def learn_relevance(block: Block, start: Relevance, least_penalty: float, effort: float) -> Relevance:
    """The most probable weights, with `start` as the prior's centre. It takes `effort` times the usual steps."""
    # Class indicators add up to 1, so one of them says nothing new.
    independent = max(block.targets.shape[1] - 1, 1)
    best: tuple[float, Floats] = (np.inf, np.zeros(2 + len(start.weights)))

    def unpack(point: Floats) -> tuple[Floats, float]:
        weights = start.weights * np.exp(np.clip(_PACE * point[1] + _SCALE * point[2:], -12, 9))
        return weights, float(
            np.clip(start.penalty * np.exp(np.clip(_PACE * point[0], -20, 20)), least_penalty, MOST_PENALTY)
        )

    def objective(point: Floats) -> tuple[float, Floats]:
        nonlocal best
        weights, penalty = unpack(point)
        if (found := block.evidence(weights, penalty)) is None:
            return min(best[0], 1e9) + 1e3, np.zeros(len(point))
        total, z = independent * found, point[2:]
        value = total[0] + _LOOSE * point[:2] @ point[:2] / 2 + (_DEGREES + 1) / 2 * np.log1p(z**2 / _DEGREES).sum()
        if value < best[0]:
            best = value, point.copy()
        stuck = (penalty <= least_penalty and total[1] > 0) or (penalty >= MOST_PENALTY and total[1] < 0)
        shared = _PACE * np.array([0 if stuck else total[1], total[2:].sum()]) + _LOOSE * point[:2]
        return value, np.concatenate([shared, _SCALE * total[2:] + (_DEGREES + 1) * z / (_DEGREES + z**2)])

    optimize.minimize(
        objective, best[1], jac=True, method="L-BFGS-B", options={"maxfun": round(effort * _STEPS), "ftol": 1e-6}
    )
    # Under the prior, the square of a fitted z is on average the share of its variance that the data removed.
    return Relevance(*unpack(best[1]), freedom=float(np.minimum(best[1][2:] ** 2, 1).sum()))
