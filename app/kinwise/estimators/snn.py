"""The similarity network as estimators."""

from typing import ClassVar

import numpy as np

from kinwise.estimators.base import Classifier, Estimator, Regressor


class _Network(Estimator):
    _algorithm = "snn"
    _chosen: ClassVar = {"s0": "s0_", "p": "p_", "lambda": "penalty_"}

    def __init__(
        self,
        *,
        s0: float | None = None,
        p: float | None = None,
        penalty: float | None = None,
        alpha: float = 1.0,
        beta: float = 1.0,
        a: float = 2.0,
        max_prototypes: int | None = None,
        paper: bool = False,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.s0 = s0
        self.p = p
        self.penalty = penalty
        self.alpha = alpha
        self.beta = beta
        self.a = a
        self.max_prototypes = max_prototypes
        self.paper = paper
        self.random_state = random_state


class SNNClassifier(Classifier, _Network):
    """A similarity network: its neurons are training rows, under a ridge layer.

    Parameters that are None are chosen from the data.

    Parameters
    ----------
    s0 : The least similarity of a row to its prototype, from 0 to 1. A higher one makes more prototypes.
    p : The bend of a neuron's output.
    penalty : The ridge penalty, λ.
    alpha, beta : Two numbers at a scaled distance z have the similarity (1 − z^β)^α. `alpha` is not a penalty.
    a : The squash of a normalised similarity is x^a / (x^a + 1).
    max_prototypes : The most neurons.
    paper : Whether to keep to the paper's own form.
    random_state : An integer is the service's `seed`.

    Attributes
    ----------
    prototype_indices_ : The prototypes' positions among the training rows.
    prototype_labels_ : The class of each prototype's region.
    prototype_weights_ : Of shape (prototypes, features). All its rows are the same.
    s0_, p_, penalty_ : As given or chosen.
    """


class SNNRegressor(Regressor, _Network):
    """A similarity network for a numeric target.

    It has the parameters and attributes of `SNNClassifier`. `prototype_labels_` are the regions' mean targets.
    """
