"""LFW-RNPC as an estimator."""

from typing import ClassVar

import numpy as np

from kinwise.estimators.base import Classifier


class LFWRNPCClassifier(Classifier):
    """A nearest-prototype classifier whose prototypes are training rows, each with its own weights for the features.

    Parameters that are None are chosen from the data.

    Parameters
    ----------
    z : How fast the weights move, from 0 to 1. At 0 all prototypes have the same.
    iterations : The rounds of learning.
    max_prototypes : The most prototypes; at least the number of classes.
    paper : Whether to keep to the paper's own form.
    random_state : An integer is the service's `seed`.

    Attributes
    ----------
    prototype_indices_ : The prototypes' positions among the training rows.
    prototype_labels_ : Their classes.
    prototype_weights_ : Of shape (prototypes, features). A feature's includes those of its score and calendar parts.
    z_, iterations_, max_prototypes_ : As given or chosen.
    """

    _algorithm = "lfw-rnpc"
    _chosen: ClassVar = {"z": "z_", "iterations": "iterations_", "max_prototypes": "max_prototypes_"}

    def __init__(
        self,
        *,
        z: float | None = None,
        iterations: int | None = None,
        max_prototypes: int | None = None,
        paper: bool = False,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.z = z
        self.iterations = iterations
        self.max_prototypes = max_prototypes
        self.paper = paper
        self.random_state = random_state

    def _check_classes(self, count: int) -> None:
        super()._check_classes(count)
        if (self._params().max_prototypes or count) < count:
            raise ValueError(f"`max_prototypes` must be at least the number of classes, {count}.")
