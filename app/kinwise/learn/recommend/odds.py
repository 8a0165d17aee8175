"""The chance of a yes from named attributes, by the boosted trees of `auto`."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from kinwise.engine.arrays import Flags, Floats, Indices, Singles, blocks, indices
from kinwise.engine.kernels import MISSING, MISSING_GAP
from kinwise.engine.kernels.trees import sum_leaves
from kinwise.engine.measures.trees import Trees
from kinwise.engine.sparse import singles
from kinwise.engine.threads import checkpoint
from kinwise.learn.auto.boosting import Binned, Booster, Size, everyone, try_boosting
from kinwise.learn.auto.losses import Goal, Logistic
from kinwise.learn.recommend.habits import Columns
from kinwise.learn.validation.splits import Split

_WIDTH = 64  # Bins of an attribute, the last for missing values.
_QUANTILED = 20_000  # The examples that their edges are taken from.
_MOST_TREES = 250  # Each is run on every candidate of every answer.
_MOST_LEAVES = 32
_RATE = 0.035
_HELD = 5  # One group in so many tells when to stop.
_SCORED = 4096  # Examples that go down the trees at a time.
_LARGEST = MISSING_GAP / 10


@dataclass(frozen=True)
class Odds:
    """The log odds are start + Σ steps[leaf] over the trees, whose columns are the attributes in `names`."""

    names: tuple[str, ...]
    trees: Trees
    steps: Singles
    start: float

    def chances(self, columns: Columns) -> Floats:
        return self.of_table(table_of(columns, self.names))

    def of_table(self, table: Singles) -> Floats:
        trees, sums = self.trees, np.empty(len(table))
        for part in blocks(len(table), _SCORED):
            sums[part] = sum_leaves(trees.leaves_of(table, np.arange(part.start, part.stop)), self.steps)[:, 0]
        return np.asarray(expit(self.start + sums))


def table_of(columns: Columns, names: tuple[str, ...]) -> Singles:
    """(examples, attributes), as trees read it. An attribute that is not among the `columns` is missing."""
    table = np.empty((len(names), len(next(iter(columns.values())))), np.float32)
    for line, name in zip(table, names, strict=True):
        line[:] = np.clip(columns.get(name, np.nan), -_LARGEST, _LARGEST)
    table[np.isnan(table)] = MISSING
    return np.ascontiguousarray(table.T)


@dataclass(frozen=True)
class Cases:
    """Examples of one time. A group is about one row. A no had the chance `kept` of being among them."""

    names: tuple[str, ...]
    table: Singles
    yes: Flags
    groups: Indices
    kept: Singles


def learn_odds(cases: list[Cases], rng: np.random.Generator, trees: int | None = None) -> Odds:
    """Grow so many trees; or, if not told, as many as help on some groups that are held out."""
    yes, groups = np.concatenate([each.yes for each in cases]), np.concatenate([each.groups for each in cases])
    if not len(yes):
        leaf = Trees(indices([0]), indices([-1]), singles([0]), np.zeros(1, bool), indices([0]))
        return Odds(cases[0].names, leaf, singles([[0]]), 0.0)
    edges = _edges(cases, len(yes))
    binned = Binned(_binned(cases, edges), _WIDTH, np.ones(len(edges), np.float32))
    kept = np.concatenate([each.kept for each in cases])
    start = float(np.log((yes.sum() + 0.5) / (np.sum(1 / kept[~yes]) + 0.5)))
    # Leaving out noes raises the odds by a known factor, so the trees start from there and learn the true ones.
    goal = Goal("trees", Logistic(), yes[:, None].astype(np.float32), base=singles(start - np.log(kept))[:, None])
    size = Size.suiting(len(yes), 1)
    # The examples of one row, or of one item, rise and fall together. So they tell less than their number suggests.
    least = max(size.least, np.sqrt(len(yes)) / 4)
    size = Size(min(size.trees, _MOST_TREES), size.patience, min(size.leaves, _MOST_LEAVES), least, _RATE)
    held = np.unique(groups, return_inverse=True)[1] % _HELD == _HELD - 1
    if trees is None and held.any():
        booster = Booster(binned, goal, Split(np.flatnonzero(~held), np.flatnonzero(held)), size, rng)
        trees = try_boosting([booster], size, booster.held_loss())[0]
    else:
        booster = Booster(binned, goal, everyone(len(yes)), size, rng)
        booster.add_trees(trees := min(trees or size.patience, size.trees))
    every, steps = booster.grown()
    grown = every.first(trees)
    cuts = np.clip(indices(np.minimum(grown.thresholds, _WIDTH)) - 1, 0, edges.shape[1] - 1)
    thresholds = np.where(grown.thresholds < _WIDTH, edges[grown.columns, cuts], grown.thresholds)
    return Odds(cases[0].names, replace(grown, thresholds=thresholds), steps[: len(grown.columns)], start)


def _edges(cases: list[Cases], count: int) -> Singles:
    """Each attribute's: bin b begins at edges[b − 1]. Half are quantiles of the yeses, which lie in the tails."""
    step, edges = count // _QUANTILED + 1, np.full((len(cases[0].names), _WIDTH - 2), MISSING_GAP, np.float32)
    samples = (
        np.concatenate([each.table[::step] for each in cases]),
        np.concatenate([each.table[each.yes][:: step // 2 + 1] for each in cases]),
    )
    for line, *columns in zip(edges, *(sample.T for sample in samples), strict=True):
        present = [np.sort(column[column < MISSING_GAP]) for column in columns]
        places = np.arange(1, _WIDTH // 2) / (_WIDTH // 2)
        found = np.unique(np.concatenate([[], *(each[indices(places * len(each))] for each in present if len(each))]))
        line[: len(found)] = found
    return edges


def _binned(cases: list[Cases], edges: Singles) -> np.ndarray:
    bins = np.empty((len(edges), sum(len(each.yes) for each in cases)), np.uint8)
    for k, line in enumerate(edges):
        checkpoint()
        column = np.concatenate([each.table[:, k] for each in cases])
        bins[k] = np.where(column > MISSING_GAP, _WIDTH - 1, line.searchsorted(column, "right"))
    return bins
