"""The operators of RNPC that act on regions: quality, mutation, reproduction, fights and death.

They move whole cells, the members of one region that have one class, and never measure a distance.
"""

import numpy as np

from kinwise.engine.arrays import Flags, Floats, Indices, indices


class Population:
    """Prototypes during one iteration, in key order, with newborns after them.

    `regions` and `runners_up` give each example's nearest and second-nearest prototype (−1 if there is none).
    """

    def __init__(self, labels: Indices, regions: Indices, runners_up: Indices, classes: Indices, count: int) -> None:
        self.labels = labels.copy()
        self.parents = np.arange(len(labels))
        self._elders = len(labels)
        self._regions, self._runners_up, self._classes = regions, runners_up, classes
        # cells[i, j] is size(V_ij). holders[i, j] is who now has the cell that prototype i began with.
        self.cells = np.bincount(regions * count + classes, minlength=len(labels) * count).reshape(-1, count)
        self._holders = np.repeat(self.parents[:, None], count, axis=1)

    def regions(self) -> Indices:
        """Each example's prototype, after the transfers so far."""
        return self._holders[self._regions, self._classes]

    def quality(self) -> Floats:
        """q_i = min(1, accuracy_i · contribution_i), and 0 for an empty region.

        accuracy_i = size(V_i,own) / size(R_i), and contribution_i = size(V_i,own) / (expectation_own / 2), where
        a class's expectation is its examples over its prototypes.
        """
        own = self.cells[np.arange(len(self.labels)), self.labels]
        expectation = self.cells.sum(axis=0) / np.maximum(self._census(), 1)
        accuracy = own / np.maximum(self.cells.sum(axis=1), 1)
        return np.minimum(1, accuracy * own / np.maximum(expectation[self.labels] / 2, 1e-9))

    def mutate(self) -> None:
        """Each label becomes its region's majority. A tie keeps it, and so does a class's last prototype."""
        census = self._census()
        clear = (self.cells == self.cells.max(axis=1, keepdims=True)).sum(axis=1) == 1
        majority = self.cells.argmax(axis=1)
        for i in np.flatnonzero(clear & (majority != self.labels)):
            if census[self.labels[i]] > 1:
                census[self.labels[i]] -= 1
                census[majority[i]] += 1
                self.labels[i] = majority[i]

    def reproduce(self, rng: np.random.Generator, limit: int) -> None:
        """Each region draws a class by its share. If that is not its own, a newborn takes those members.

        A class that has no prototype and was not drawn is born where it has most members.
        """
        sizes = self.cells.sum(axis=1)
        drawn = (self.cells.cumsum(axis=1) > (rng.random(len(sizes)) * sizes)[:, None]).argmax(axis=1)
        parents = np.flatnonzero((sizes > 0) & (drawn != self.labels))
        births, classes = [], []
        room, absent = limit - len(self.labels), (self._census() == 0) & (self.cells.sum(axis=0) > 0)
        for parent in parents[np.argsort(-self.cells[parents, drawn[parents]], kind="stable")]:
            # The last places are kept for classes that have no prototype yet.
            if room > (0 if absent[drawn[parent]] else absent.sum()):
                births.append(parent)
                classes.append(drawn[parent])
                room, absent[drawn[parent]] = room - 1, False
        births += self.cells[:, absent].argmax(axis=0).tolist()
        classes += np.flatnonzero(absent).tolist()
        self.labels = np.append(self.labels, indices(classes))
        self.parents = np.append(self.parents, self.parents[births])
        self.cells = np.vstack([self.cells, np.zeros_like(self.cells[births])])
        for child, parent in enumerate(births, self._elders):
            self._transfer(parent, child, self.labels[child])

    def fight(self, quality: Floats, rng: np.random.Generator) -> None:
        """Each draws a rival among its neighbours by the gap in quality, and fights with that gap's probability."""
        count = len(self.labels)
        neighbours = np.zeros((count, count + 1), bool)
        neighbours[self.regions(), self._runners_up] = True
        gaps = np.abs(quality[:, None] - quality) * neighbours[:, :count]
        draws = rng.random((3, count))
        rivals = (gaps.cumsum(axis=1) > (draws[0] * gaps.sum(axis=1))[:, None]).argmax(axis=1)
        fighting = draws[1] < gaps[np.arange(count), rivals]
        for i in np.flatnonzero(fighting[: self._elders]).tolist():
            rival, label = rivals[i], self.labels[i]
            if self.labels[rival] != label or draws[2, i] < quality[i] / (quality[i] + quality[rival]):
                self._transfer(rival, i, label)
            else:
                self._transfer(i, rival, label)

    def survivors(self, quality: Floats, rng: np.random.Generator) -> Flags:
        """Each dies with probability 1 − 2q, unless it is its class's last. With no member of its class, q is 0."""
        census, alive = self._census(), np.ones(len(self.labels), bool)
        bereft = self.cells[np.arange(len(alive)), self.labels] == 0
        doomed = ~bereft & (rng.random(len(alive)) < 1 - 2 * quality)
        for i in np.append(np.flatnonzero(bereft), np.flatnonzero(doomed)):
            if census[self.labels[i]] > 1:
                census[self.labels[i]] -= 1
                alive[i] = False
        return alive

    def _census(self) -> Indices:
        return np.bincount(self.labels, minlength=self.cells.shape[1])

    def _transfer(self, giver: int, taker: int, label: int) -> None:
        self.cells[taker, label] += self.cells[giver, label]
        self.cells[giver, label] = 0
        self._holders[self._holders[:, label] == giver, label] = taker
