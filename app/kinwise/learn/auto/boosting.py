"""Gradient-boosted trees on binned attributes. Every leaf has a step for each output."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kinwise.engine.arrays import Floats, Indices, Singles, blocks, indices, offsets_of
from kinwise.engine.data.rows import Rows
from kinwise.engine.features.encoder import Encoder
from kinwise.engine.features.scales import LevelScale
from kinwise.engine.kernels import MISSING_GAP
from kinwise.engine.kernels.growing import Places, bin_by_scale, flag_bins, grow
from kinwise.engine.kernels.trees import (
    CHILD,
    COLUMN,
    CUT,
    GAIN,
    GAPS_LEFT,
    MOST_NODES,
    Bins,
    add_steps,
    newton_steps,
    send_down,
)
from kinwise.engine.measures.trees import Trees
from kinwise.engine.threads import checkpoint
from kinwise.learn.auto.losses import Goal, Logistic, Poisson
from kinwise.learn.auto.network import Boosted
from kinwise.learn.validation.splits import Split

_RATE = 0.06  # The part of Newton's step that the first tree takes.
_HASTE = 4.0  # The last tree allowed takes this many times more: what is still gaining by then is no noise.
_ROWS = 0.7  # The share of the examples that a tree's splits are chosen on.
_MOST_ROWS = 100_000  # Of more, it draws about this many.
_COLUMNS = 0.2  # The share of the attributes that it chooses among.
_FAVOUR = 2.0  # An attribute with the mean gain so far is this much more likely to be among them than one with none.
_FEWEST_COLUMNS = 8
_PATIENCE = 25  # Boosting stops when this many trees have not lowered the loss.
_WORTH = 3e-4  # A fall counts if it is this part of all that was gained before.
_CHECKED = 5  # The loss is measured after each so many trees.
_MOST_TREES = 600  # And one for each example. This and the patience grow with the root of the outputs' number.
_MOST_STEPS = 6e8  # The most steps that trees add to scores, which bounds the time of many examples or classes.
_FEWEST_ALLOWED = 50


@dataclass(frozen=True)
class Size:
    """The most `trees`, their `leaves`, and the `least` examples in a leaf. `rate` is the first tree's."""

    trees: int
    patience: int
    leaves: int
    least: float
    rate: float = _RATE

    @classmethod
    def suiting(cls, examples: int, outputs: int) -> "Size":
        wanted = min(examples, _MOST_TREES) * np.sqrt(outputs)
        trees = int(max(min(wanted, _MOST_STEPS / (examples * outputs)), _FEWEST_ALLOWED))
        leaves = np.clip(np.sqrt(examples) / 7 * outputs**0.25, 6, MOST_NODES // 2)
        least = np.clip(np.sqrt(examples) / 5, 2, 20) / outputs**0.25
        return cls(trees, round(_PATIENCE * np.sqrt(outputs)), int(leaves), float(max(least, 2)))


@dataclass(frozen=True)
class Binned:
    """values[k, i] is example i's bin of attribute k. The last of `width` bins is for missing values.

    An encoded value times its attribute's `scale` is its bin.
    """

    values: Bins
    width: int
    scales: Singles

    @classmethod
    def of(cls, encoder: Encoder, rows: Rows, width: int | None = None) -> "Binned":
        """Numbers are scaled half by rank and half by range, so equal bins resolve both their bulk and their tails."""
        width = width or int(np.clip(2 ** round(np.log2(2 * np.sqrt(len(rows)))), 32, 256))
        scales = np.array([1 if isinstance(scale, LevelScale) else width for scale in encoder.scales], np.float32)
        return cls(bin_by_scale(rows.values, scales, width), width, scales)


class Booster:
    """Learns from a split's training part, and keeps the scores of its test part too."""

    def __init__(self, binned: Binned, goal: Goal, split: Split, size: Size, rng: np.random.Generator) -> None:
        self._binned, self._goal, self._size, self._rng, self._count = binned, goal, size, rng, len(split.train)
        used = np.append(split.train, split.test)
        is_all = np.array_equal(used, np.arange(binned.values.shape[1]))
        self._bins, targets = binned.values if is_all else binned.values.take(used, axis=1), goal.targets[used]
        self._flags = flag_bins(self._bins, binned.width)
        self._targets, self._held = targets[: self._count], targets[self._count :]
        usual = goal.loss.start(self._targets).astype(np.float32)
        self._start = usual if goal.base is None else 0 * usual
        self._scores = np.tile(usual, (len(used), 1)) if goal.base is None else goal.base[used]
        # A leaf's step is shrunk as if it had as many more examples as the smallest leaf, and those wanted none.
        self._penalty = size.least * float(goal.loss.slopes(usual[None], 0 * targets[:1])[1].mean())
        attributes = len(binned.values)
        self._tried = min(max(int(_COLUMNS * attributes), _FEWEST_COLUMNS), -(-attributes * 3 // 4))
        # Each tree takes its examples from another stretch of these draws.
        self._draws = np.flatnonzero(rng.random(2 * self._count) < min(_ROWS, _MOST_ROWS / self._count))
        self._gained = np.zeros(attributes)
        self._grown: list[tuple[Floats, Singles]] = []

    def add_trees(self, count: int) -> None:
        for batch in blocks(count, _CHECKED):
            checkpoint()
            first = len(self._grown)
            for columns, drawn, lots in self._draw(batch.stop - batch.start):
                self._add_tree(columns, drawn, lots)
            self._gained += self._gains(self._grown[first:])

    def _draw(self, trees: int) -> Iterator[tuple[Indices, Places, Floats]]:
        """Each tree's attributes, its examples, and the lots for its cuts."""
        rng, shape = self._rng, (trees, 2 * self._size.leaves - 1, self._tried)
        chances = 1 + _FAVOUR * np.sqrt(self._gained * len(self._gained) / (self._gained.sum() or 1))
        turns = rng.exponential(size=(trees, len(chances))) / chances
        firsts = rng.integers(self._count, size=trees)
        stretches = zip(firsts, *self._draws.searchsorted([firsts, firsts + self._count]), strict=True)
        drawn = ((self._draws[start:stop] - first).astype(np.uint32) for first, start, stop in stretches)
        lots = rng.random(shape) if self._goal.random_cuts else np.full(shape, -1.0)
        return zip(np.sort(turns.argpartition(self._tried - 1)[:, : self._tried]), drawn, lots, strict=True)

    def _add_tree(self, columns: Indices, drawn: Places, lots: Floats) -> None:
        gradients, curvatures = self._goal.loss.slopes(self._scores[: self._count], self._targets)
        slopes, size = (gradients.ravel(), curvatures.ravel()), self._size
        if gradients.shape[1] > 1:
            # One output shapes the tree: the likelier, the more of it is left to learn.
            left = np.cumsum(np.einsum("ij,ij->j", gradients, gradients))
            output = left.searchsorted(self._rng.random() * left[-1])
            slopes = gradients[:, output].copy(), curvatures[:, output].copy()
        nodes = grow(
            self._bins, self._binned.width, self._flags, columns, drawn, *slopes, lots, size.least, self._penalty
        )
        self._step(nodes, gradients, curvatures)

    def _step(self, nodes: Floats, gradients: Singles, curvatures: Singles) -> None:
        leaves = send_down(self._bins, self._binned.width, nodes)
        rate = self._size.rate * (1 + _HASTE * len(self._grown) / self._size.trees)
        steps = newton_steps(leaves, gradients, curvatures, len(nodes), self._penalty, rate)
        add_steps(leaves, steps, self._scores)
        self._grown.append((nodes, steps))

    def add_shapes(self, shapes: list[Floats]) -> None:
        """Add trees with the splits of another booster's `shapes`, and with steps from these examples."""
        for nodes in shapes:
            checkpoint()
            self._step(nodes, *self._goal.loss.slopes(self._scores[: self._count], self._targets))

    def shapes(self, trees: int) -> list[Floats]:
        return [nodes for nodes, _ in self._grown[:trees]]

    def _gains(self, grown: list[tuple[Floats, Singles]]) -> Floats:
        nodes = np.concatenate([nodes for nodes, _ in grown])
        return np.bincount(indices(nodes[:, COLUMN]) + 1, nodes[:, GAIN], len(self._bins) + 1)[1:].astype(np.float64)

    def held_loss(self) -> float:
        return self._goal.loss.total(self._scores[self._count :], self._held)

    def constant_loss(self) -> float:
        return self._goal.loss.total(np.tile(self._goal.loss.start(self._targets), (len(self._held), 1)), self._held)

    def held_scores(self) -> Floats:
        """As its network would give them."""
        scores = self._widened(self._scores[self._count :]).astype(np.float64)
        return np.exp(scores) if isinstance(self._goal.loss, Poisson) else scores

    def gains(self, trees: int | None = None) -> Floats:
        """Each attribute's share of the loss that the first so many trees removed."""
        gains = self._gains(self._grown[:trees])
        return gains / (gains.sum() or 1.0)

    def grown(self, trees: int | None = None) -> tuple[Trees, Singles]:
        """The first so many trees, and what each of their nodes adds to the scores."""
        nodes, steps = (np.concatenate(each) for each in zip(*self._grown[:trees], strict=True))
        sizes = [len(each) for each, _ in self._grown[:trees]]
        roots, columns = offsets_of(sizes)[:-1], indices(nodes[:, COLUMN])
        cuts = np.where(nodes[:, CUT] < self._binned.width - 1, nodes[:, CUT], MISSING_GAP)
        thresholds = (cuts / np.append(self._binned.scales, 1)[columns]).astype(np.float32)
        children = np.where(columns < 0, 0, indices(nodes[:, CHILD]) + np.repeat(roots, sizes))
        return Trees(roots, columns, thresholds, nodes[:, GAPS_LEFT] > 0, children), steps

    def network(self, encoder: Encoder, count: int | None = None) -> Boosted:
        trees, steps = self.grown(count)
        is_log = isinstance(self._goal.loss, Poisson)
        return Boosted(encoder, trees, self._widened(steps), self._widened(self._start), is_log)

    def _widened(self, scores: Singles) -> Singles:
        """The log odds of two classes become a score for each."""
        return np.hstack([-scores, scores]) / np.float32(2) if isinstance(self._goal.loss, Logistic) else scores


def try_boosting(boosters: list[Booster], size: Size, usual: float) -> tuple[int, Floats, float]:
    """Grow them side by side while their held-out loss falls. `usual` is a constant's.

    Returns the best number of trees, with its scores and its loss.
    """
    best, trees, scores = usual, 0, np.zeros(0)
    for grown in range(_CHECKED, size.trees + 1, _CHECKED):
        for booster in boosters:
            booster.add_trees(_CHECKED)
        if (loss := sum(booster.held_loss() for booster in boosters)) < best - _WORTH * (usual - best) or not trees:
            best, trees, scores = loss, grown, np.concatenate([booster.held_scores() for booster in boosters])
        elif grown - trees >= size.patience:
            break
    return trees, scores, best


def everyone(count: int) -> Split:
    return Split(np.arange(count), indices([]))
