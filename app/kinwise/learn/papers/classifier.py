"""A nearest-prototype classifier in which each prototype has its own weights."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from kinwise.engine.arrays import Floats, Indices
from kinwise.engine.measures.distance import Side
from kinwise.engine.measures.measure import Examples, LocallyWeighted
from kinwise.learn.protocol import Exemplars, Prototypes, Training

# The score of a class that has no prototype, and the lowest of any.
_LOWEST = -4.0


@dataclass(frozen=True)
class Classifier:
    """Prototype i is the training example at `sites[i]`. With `shares`, it votes for the classes in those."""

    measure: LocallyWeighted
    sites: Indices
    labels: Indices
    classes: int
    shares: Floats | None = None
    blur: float = 1.0

    @property
    def exemplars(self) -> Exemplars:
        return [(self.measure.encoder, self.measure.prototypes)]

    def anchors(self) -> Side:
        return Side.owning(self.measure.prototypes)

    def scores(self, examples: Examples, own: Indices) -> Floats:
        return self.scores_of(examples.side(self.measure.encoder))

    def scores_of(self, side: Side) -> Floats:
        return self.read_out(self.measure.between(self.anchors(), side).astype(float))

    def read_out(self, matrix: Floats) -> Floats:
        """Scores from the (prototypes, examples) distances.

        With `shares`, the log of their mean, in which a prototype counts exp(−distance / blur). Else minus the
        distance to each class's nearest prototype, over the sum of the two smallest of those.
        """
        if self.shares is not None:
            return np.log(softmax(-matrix / self.blur, axis=0).T @ self.shares)
        by_class = np.stack([matrix[self.labels == c].min(axis=0, initial=1e30) for c in range(self.classes)], axis=1)
        scale = np.partition(by_class, 1, axis=1)[:, :2].sum(axis=1, keepdims=True)
        return np.maximum(-by_class / np.maximum(scale, 1e-12), _LOWEST)

    def prototypes(self, training: Training) -> Prototypes:
        regions = self.measure.anchor(training.examples().encoded(self.measure.encoder)).owner_rows()
        return Prototypes(self.sites, self.measure.prototypes, self.labels.astype(float), regions, self.measure.weights)

    def with_copies(self, kept: Indices, places: Indices) -> "Classifier":
        return replace(self, sites=kept[self.sites])
