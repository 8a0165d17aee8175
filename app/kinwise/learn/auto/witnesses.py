"""Witnesses: single rows whose presence tells the target, as one large cash payment does among hundreds of others.

No summary of one column shows such a row, and matching averages it away. So landmarks are searched for: a real row
with weights of its own, whose distance to an example's nearest row splits what the model so far gets wrong.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from kinwise.engine.arrays import Floats, Indices, Singles, sample
from kinwise.engine.data.forest import Forest
from kinwise.engine.features.encoder import Encoder, Recipe, learn_own_columns
from kinwise.engine.features.scales import LevelScale
from kinwise.engine.features.summaries import Own, values_of
from kinwise.engine.kernels import MISSING_GAP
from kinwise.engine.kernels.cells import sum_by_cell
from kinwise.engine.measures.distance import Side, distances
from kinwise.engine.measures.landmarks import Landmarks, Nearest, nearest_in_sets
from kinwise.engine.threads import checkpoint
from kinwise.learn.protocol import Training

# A split's z² must pass this, which chance seldom does over the tens of thousands of splits that are tried.
_SIGNIFICANT = 32.0
_PROMISING = 18.0  # A guess with this z² may climb to that, so it is worth improving.
_FEWEST_EXAMPLES = 40  # A z² is at most the number of examples, so fewer could hardly pass.
_FEWEST_HOLDERS = 8  # Each side of a split needs this many, so that a few large errors make no witness.
_EXAMPLES = 1500  # The most examples that are searched, since every guess sorts them.
_ROWS = 150_000  # The most rows of all nodes that are searched, since every guess is measured against them.
_COLUMNS = 24  # The most columns that one step tries, since the grid has every pair of them.
_BINS = 12  # The grid's cells along one column: narrow enough to hold one kind of row.
_TRIED = 1000  # The most rows that are tried as they are, as starts for the climb.
_BUDGET = 6e8  # The attribute comparisons that those may take, so that a large node tries fewer.
_STARTS = 3  # The guesses that climb, since the strongest start need not end best.
_ROUNDS = 6  # The most steps of one climb, which bounds its time.
_MOST = 3  # The most witnesses in one node, since each takes a whole search.
# A witness is measured against every row of every set of its node, so a node with more has none.
_MEASURABLE = 100_000_000


@dataclass(frozen=True)
class _Guess:
    strength: float
    row: int
    weights: Singles


def find_witnesses(training: Training, errors: Floats, recipe: Recipe) -> list[Nearest]:
    """Landmarks in any node that explain the examples' `errors` far beyond chance."""
    found: list[Nearest] = []
    order = training.rng("witnesses").permutation(len(training))[:_EXAMPLES]
    nodes = sum(len(sets.rows.columns) > 1 for sets in training.forest.walk()) or 1
    bags = _bags(training.forest, training.rows[order], np.arange(len(order) + 1), (), _ROWS // nodes)
    for trail, node, members, offsets in bags:
        count = len(offsets) - 1
        if count >= _FEWEST_EXAMPLES and offsets[-1] >= 2 * count and len(node.columns) > 1:
            encoder = replace(learn_own_columns(node, np.unique(members), recipe), texts=())
            if encoder.width > 1:
                search = _Search(encoder, node, members, offsets, errors[order[:count]], training, 1 / nodes)
                found += search.run(trail)
    return found


def _bags(
    forest: Forest, rows: Indices, offsets: Indices, trail: tuple[int, ...], most: int
) -> Iterator[tuple[tuple[int, ...], Forest, Indices, Indices]]:
    """For every node below: the rows that each example reaches there, for as many examples as the budget allows."""
    for position, sets in enumerate(forest.sets):
        if sets.rows.size > _MEASURABLE:
            continue
        held = forest.set_of(position, rows)
        ends = np.append(0, np.cumsum(sets.sizes[held]))[offsets]
        ends = ends[: np.searchsorted(ends, most, side="right")]
        members, _ = sets.members(held[: offsets[len(ends) - 1]])
        yield (*trail, position), sets.rows, members, ends
        yield from _bags(sets.rows, members, ends, (*trail, position), most)


class _Search:
    def __init__(
        self,
        encoder: Encoder,
        node: Forest,
        members: Indices,
        offsets: Indices,
        errors: Floats,
        training: Training,
        share: float,
    ) -> None:
        """`share` is this node's part of the work allowed."""
        self._share = share
        self._encoder, self._node, self._offsets = encoder, node, offsets
        self._rows, self._rng = encoder.encode(node, members), training.rng("witness rows")
        self._allowed = (encoder.weights(training.rules) > 0).astype(np.float32)
        # Of two classes one says it all, and of many the eight with the most left to explain.
        widest = np.argsort(-errors.var(axis=0), kind="stable")[: 1 if errors.shape[1] == 2 else 8]
        self._errors = (errors[:, widest] - errors[:, widest].mean(axis=0)) / (errors[:, widest].std(axis=0) + 1e-12)

    def run(self, trail: tuple[int, ...]) -> Iterator[Nearest]:
        for _ in range(_MOST):
            starts = [guess for guess in (*self._from_cells(), *self._from_rows()) if guess.strength > _PROMISING]
            best = max(map(self._improve, _strongest(starts)), key=lambda guess: guess.strength, default=None)
            if best is None or best.strength < _SIGNIFICANT:
                return
            yield self._feature(trail, best)
            self._explain_away(best)

    def _gaps(self, rows: Indices, weights: Singles) -> Singles:
        anchors = Side(self._rows, rows, np.arange(len(rows)))
        return np.nan_to_num(nearest_in_sets(self._encoder, anchors, weights, self._rows, self._offsets), nan=np.inf)

    def _splits(self, gaps: Singles) -> Floats:
        """For each landmark and k, the z² of its k + 1 nearest examples' errors against the others'."""
        # Equal gaps are never split, so their order does not matter.
        order = np.argsort(gaps, axis=1)
        ranked = np.take_along_axis(gaps, order, axis=1)
        holders = np.arange(1.0, gaps.shape[1] + 1)
        by_column = [
            self._z_squared(column, holders, np.cumsum(column[order], axis=1), np.cumsum(column[order] ** 2, axis=1))
            for column in self._errors.T
        ]
        return np.max(by_column, axis=0)[:, :-1] * (ranked[:, 1:] > ranked[:, :-1])

    def _z_squared(self, errors: Floats, holders: Floats, sums: Floats, squares: Floats) -> Floats:
        """From the number of holders, and the sums of their errors and of their squared errors.

        A few large errors meet by chance far more often than a normal curve says. As in Bernstein's bound, a side
        whose errors are larger than usual is given a larger variance.
        """
        others, total = len(errors) - holders, errors @ errors
        inside = holders + np.maximum(squares - holders, 0) / 4
        outside = others + np.maximum(total - squares - others, 0) / 4
        variance = np.maximum(inside * others, outside * holders) / len(errors)
        return (np.minimum(holders, others) >= _FEWEST_HOLDERS) * sums**2 / np.maximum(variance, 1)

    def _judge(self, rows: Indices, weights: Singles) -> list[_Guess]:
        weights = np.ascontiguousarray(weights * self._allowed, np.float32)
        strengths = self._splits(self._gaps(rows, weights)).max(axis=1)
        return [_Guess(*each) for each in zip(strengths.tolist(), rows.tolist(), weights, strict=True)]

    def _from_rows(self) -> list[_Guess]:
        """Rows that tell by all their columns at once."""
        count = int(self._share * min(_TRIED, _BUDGET / (len(self._rows) * (self._encoder.width + 8))))
        rows = sample(np.arange(len(self._rows)), max(count, 1), self._rng)
        return _strongest(self._judge(rows, np.ones((len(rows), self._encoder.width), np.float32)))

    def _from_cells(self) -> list[_Guess]:
        """Rows that tell by two columns: from the cells of a grid over each pair that part the examples best."""
        columns = sample(np.flatnonzero(self._allowed), _COLUMNS, self._rng).tolist()
        bins = {k: self._binned(k) for k in columns}
        values = np.ascontiguousarray(np.column_stack([np.ones(len(self._errors)), self._errors, self._errors**2]))
        cells = []
        for a, b in combinations(columns, 2):
            checkpoint()
            sums = sum_by_cell(bins[a], bins[b], self._offsets, values, _BINS + 1)
            by_column = zip(self._errors.T, *np.split(sums.T[1:], 2), strict=True)
            strengths = np.max([self._z_squared(errors, sums[:, 0], *each) for errors, *each in by_column], axis=0)
            cells.append((float(strengths.max()), a, b, int(strengths.argmax())))
        guesses = []
        for strength, a, b, cell in sorted(cells, reverse=True)[:_STARTS]:
            if strength > _PROMISING / 2:
                rows = sample(np.flatnonzero(bins[a] * (_BINS + 1) + bins[b] == cell), 16, self._rng)
                weights = np.tile(np.isin(np.arange(self._encoder.width), (a, b)), (len(rows), 1))
                guesses.append(_strongest(self._judge(rows, weights.astype(np.float32)))[0])
        return guesses

    def _binned(self, k: int) -> Indices:
        values = self._rows.values[:, k]
        scaled = values if isinstance(self._encoder.scales[k], LevelScale) else values * _BINS
        return np.where(values > MISSING_GAP, _BINS, np.clip(scaled, 0, _BINS - 1)).astype(np.int64)

    def _improve(self, guess: _Guess) -> _Guess:
        """Climb by moving to a nearby row, and by doubling, halving, dropping or adding one column's weight."""
        for _ in range(_ROUNDS):
            gaps = distances(self._encoder, Side(self._rows, np.array([guess.row])), Side.of(self._rows), guess.weights)
            near = sample(np.sort(np.argsort(gaps[0], kind="stable")[: len(self._errors) // 2]), 24, self._rng)
            moved = _strongest([guess, *self._judge(near, np.tile(guess.weights, (len(near), 1)))])[0]
            weights, unit = moved.weights, moved.weights.max()
            changes = [
                (k, value)
                for k in sample(np.arange(len(weights)), _COLUMNS, self._rng)
                for value in ((0, weights[k] / 2, weights[k] * 2) if weights[k] else (unit / 3, unit))
            ]
            trials = np.tile(weights, (len(changes), 1))
            trials[np.arange(len(changes)), [k for k, _ in changes]] = [value for _, value in changes]
            judged, together = self._judge(np.full(len(trials), moved.row), trials), weights.copy()
            for trial, (k, value) in sorted(zip(judged, changes, strict=True), key=lambda each: each[0].strength):
                if trial.strength > moved.strength or (trial.strength == moved.strength and not value):
                    together[k] = value
            best = _strongest([*self._judge(np.array([moved.row]), together[None]), moved, *judged])[0]
            if best.strength <= guess.strength:
                break
            guess = best
        return guess

    def _explain_away(self, guess: _Guess) -> None:
        gaps = self._gaps(np.array([guess.row]), guess.weights[None])
        near = gaps[0] <= np.sort(gaps[0])[self._splits(gaps)[0].argmax()]
        means = np.where(near[:, None], self._errors[near].mean(axis=0), self._errors[~near].mean(axis=0))
        # They keep their scale, so that what is left must be as strong as the first to count.
        self._errors = self._errors - means

    def _feature(self, trail: tuple[int, ...], guess: _Guess) -> Nearest:
        row, weights = self._rows.take(np.array([guess.row])), guess.weights / guess.weights.mean()
        main = [k for k in np.argsort(-weights, kind="stable")[:3] if weights[k] >= weights.max() / 4]
        label = ", ".join(self._term(k, row.origin) for k in main)
        landmarks = Landmarks(trail, self._encoder, row, weights[None])
        return Nearest(landmarks, 0, label, self._encoder.attributes[main[0]])

    def _term(self, k: int, row: Indices) -> str:
        feature = self._encoder.features[k]
        assert isinstance(feature, Own)
        field, name = self._node.node.fields[feature.field], self._encoder.attributes[k].name
        name = name.removeprefix(".".join([*self._node.node.path, ""]))
        if isinstance(self._encoder.scales[k], LevelScale):
            labels = self._node.labels(feature.field, row)
            return f"{name}={[*labels.values, 'null'][labels.codes[0]]}"
        value = values_of(self._node, feature, row)[0]
        if np.isnan(value):
            return f"{name}=null"
        if field.kind == "datetime" and not field.is_age:
            return f"{name}≈{np.datetime64(int(value), 'D')}"
        return f"{name}={field.levels[int(value)]}" if field.levels else f"{name}≈{value:.4g}"


def _strongest(guesses: list[_Guess]) -> list[_Guess]:
    return sorted(guesses, key=lambda guess: -guess.strength)[:_STARTS]
