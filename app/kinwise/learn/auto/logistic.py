"""A network for rare classes: weights from randomised trees, and a logistic layer.

Squared error spends a layer on holding the many safe examples at 0. Log loss all but ignores them, and spends it on
ordering the doubtful ones. With K the neurons' outputs on each other, the layer W minimises

    log loss + λ · trace(W'KW) / 2
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.ensemble import ExtraTreesClassifier

from kinwise.engine.arrays import Floats, Indices, Singles
from kinwise.engine.kernels import MISSING_GAP
from kinwise.engine.threads import checkpoint
from kinwise.learn.ridge import Layer

_TREES = 100  # They only rank the columns, so scikit-learn's default number serves.
_LEAF = 3  # The fewest examples in a leaf, so that no column earns weight by isolating one.
_TRIED = 0.2  # The share of the columns that each split draws, so that similar columns share the credit.
# Directions of K with less than this are those of duplicate neurons, or of distances that are not a metric.
_LEAST_EIGENVALUE = 1e-4
_STEPS = 200  # The most evaluations of the loss for one λ, which bounds the time.


def tree_weights(values: Singles, labels: Indices, weights: Floats, rng: np.random.Generator) -> Floats:
    """Share out the flat columns' `weights` anew, by the entropy that each removes. Texts keep theirs."""
    flat = values.shape[1]
    if not flat:
        return weights
    checkpoint()
    trees = ExtraTreesClassifier(
        _TREES, criterion="entropy", min_samples_leaf=_LEAF, max_features=_TRIED, random_state=rng.integers(2**31)
    )
    shares = trees.fit(np.where(values > MISSING_GAP, np.nan, values), labels).feature_importances_
    return np.append(shares * weights[:flat].sum(), weights[flat:]) if shares.any() else weights


class Logistic:
    """From the neurons' outputs `among` themselves and on some examples (`hidden`, which it overwrites).

    `counts` has a column for each class: how many examples of it each of these stands for.
    """

    def __init__(self, among: Singles, hidden: Singles, counts: Floats) -> None:
        values, vectors = np.linalg.eigh(among.astype(np.float64))
        kept = values > _LEAST_EIGENVALUE
        # In this basis, the penalty is the sum of squares.
        self._basis, self._means = vectors[:, kept] / np.sqrt(values[kept]), hidden.mean(axis=0, dtype=np.float64)
        hidden -= self._means.astype(np.float32)
        self._inputs, self._counts = hidden @ self._basis.astype(np.float32), counts
        self._point = np.zeros((kept.sum() + 1, counts.shape[1]))
        self._point[-1] = np.log(counts.sum(axis=0) + 0.01)

    def layer(self, penalty: float) -> Layer:
        """It starts from the last solution, so falling penalties are quick. Its outputs are log odds."""
        sizes = self._counts.sum(axis=1, keepdims=True)

        def objective(flat: Floats) -> tuple[float, Floats]:
            checkpoint()
            point = flat.reshape(self._point.shape)
            weights = point[:-1]
            logs = log_softmax(self._inputs @ weights.astype(np.float32) + point[-1], axis=1)
            excess = sizes * np.exp(logs) - self._counts
            gradient = np.append(self._inputs.T @ excess.astype(np.float32) + penalty * weights, excess.sum(axis=0))
            return float(penalty * np.sum(weights**2) / 2 - np.sum(self._counts * logs)), gradient

        options = {"maxfun": _STEPS, "ftol": 1e-5}
        found = minimize(objective, self._point.ravel(), jac=True, method="L-BFGS-B", options=options)
        self._point = found.x.reshape(self._point.shape)
        weights = self._basis @ self._point[:-1]
        return Layer(weights, self._point[-1] - self._means @ weights)
