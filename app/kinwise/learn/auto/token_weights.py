"""Learning scores: linear models of tokens, and the outcomes of linked examples.

A score is learnt from targets, so a training example gets its own from a model that was fitted without it.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import csr_array, hstack

from kinwise.engine.arrays import Indices, Singles, indices
from kinwise.engine.features.scores import LinkedOutcomes, Scorer, TokenWeights, Vocabulary, all_scores
from kinwise.engine.features.tokens import Bag
from kinwise.engine.kernels.linear import descend, shrunken_means
from kinwise.engine.threads import checkpoint, parallel_map
from kinwise.learn.auto.losses import standardised
from kinwise.learn.auto.validation import Validation
from kinwise.learn.calibration import calibrate
from kinwise.learn.protocol import Training
from kinwise.learn.validation.splits import Split

_MOST_WEIGHTS = 2**22  # The weights of one vocabulary. Its rarest tokens give way.
_PENALTY, _STEP, _STEPS = 2.0, 4.0, 3  # The first penalty that is tried, and how it then moves while that helps.
_PASSES = 4  # Over the examples, for a model that only chooses or scores a fold.
_LAST_PASSES = 10  # For the one that is kept.
_SIGNIFICANT = 3.0  # A score is kept if its correlation with held-out targets is this many standard errors.
_TAIL = 3.0  # Numbers further than this many deviations from their mean count as that far.


@dataclass
class Lessons:
    """How scores were learnt: each model's penalty, and the `factors` of the `singles` that pairs go beyond."""

    penalties: dict[TokenWeights, float] = field(default_factory=dict)
    singles: list[Scorer] = field(default_factory=list)
    factors: np.ndarray = field(default_factory=lambda: np.zeros(0))


def relearn(scorers: list[Scorer], lessons: Lessons, training: Training) -> dict[Scorer, Scorer]:
    """For each scorer, one that is learnt in the same way from these examples of the same forest."""
    learner = ScoreLearner(training, lessons)
    rest = learner.less_singles() if lessons.singles else learner
    found = parallel_map(lambda scorer: (rest if scorer.bag.paired else learner).again(scorer), scorers)
    return dict(zip(scorers, found, strict=True))


class ScoreLearner:
    """Classes are learnt as by a support vector machine, and numbers by ridge regression. So are any `residuals`."""

    def __init__(self, training: Training, lessons: Lessons, residuals: Singles | None = None) -> None:
        self._training, self._lessons = training, lessons
        if residuals is None and training.classes:
            self._outcomes = np.ascontiguousarray(training.outputs()[:, training.classes == 2 :], np.float32)
            targets = self._sides = 2 * self._outcomes - 1
        else:
            targets = np.clip(standardised(training)[0], -_TAIL, _TAIL) if residuals is None else residuals
            self._outcomes, self._sides = targets.astype(np.float32), np.zeros(targets.shape, np.float32)
        # The mean is that of all examples. A fold's own would be lower where its held-out targets are higher.
        self._targets = np.ascontiguousarray(targets - targets.mean(axis=0, dtype=np.float64), np.float32)

    def beyond(self, scorers: list[Scorer]) -> "ScoreLearner":
        """A learner of what a weighted sum of these scores leaves unexplained."""
        self._lessons.singles = scorers
        self._lessons.factors = np.linalg.lstsq(self._of_singles(), self._targets.ravel())[0]
        return self.less_singles()

    def less_singles(self) -> "ScoreLearner":
        explained = (self._of_singles() @ self._lessons.factors).reshape(self._targets.shape)
        return ScoreLearner(self._training, self._lessons, self._targets - explained.astype(np.float32))

    def _of_singles(self) -> Singles:
        return np.stack([self._scores(scorer).ravel() for scorer in self._lessons.singles], axis=1)

    def strength(self, scorer: Scorer) -> float:
        return self._z(self._scores(scorer), slice(None))

    def again(self, scorer: Scorer) -> Scorer:
        """The scorer for these examples, which include those that it was learnt from."""
        if not isinstance(scorer, TokenWeights):
            return self._linked(scorer.bag)
        read = self._read(tuple(each.bag for each in scorer.vocabularies))
        assert read is not None
        vocabularies, matrix = read
        everyone, forest = np.arange(len(self._training)), self._training.forest
        renewed = TokenWeights(
            vocabularies, self._solve(matrix, everyone, self._lessons.penalties[scorer], _LAST_PASSES)
        )
        # The first scorer's scores are held out for its own examples, and it has not seen the others.
        forest.remember(renewed, lambda: all_scores(scorer, forest))
        return renewed

    def of_links(self, bag: Bag) -> LinkedOutcomes | None:
        linked = self._linked(bag)
        return linked if self.strength(linked) > _SIGNIFICANT else None

    def _linked(self, bag: Bag) -> LinkedOutcomes:
        forest, rows = self._training.forest, self._training.rows
        keys, first = np.unique(forest.numbers_in(forest.identifiers[0], rows), return_index=True)
        known = Vocabulary(bag, keys, np.ones(len(keys), np.float32))
        return LinkedOutcomes(known, self._outcomes[first], self._outcomes.mean(axis=0))

    def of_tokens(self, validation: Validation, bags: tuple[Bag, ...]) -> TokenWeights | None:
        """The model of one column, if it tells both what validation holds out and what that learns from."""
        if (read := self._read(bags)) is None:
            return None
        training, (vocabularies, matrix) = self._training, read
        (first, *others), judged, scores = validation.crossing, validation.splits[0].test, np.empty_like(self._targets)
        penalty, weights = self._best_penalty(matrix, validation.splits[0])
        scores[first.test] = matrix[first.test] @ weights
        # One fold is enough to give up on. It is held to less, since it is few.
        if self._z(scores, judged) <= _SIGNIFICANT * len(judged) / len(validation.scored):
            return None
        for split in others:
            scores[split.test] = matrix[split.test] @ self._solve(matrix, split.train, penalty)
        if min(self._z(scores, validation.scored), self._z(scores, first.train)) <= _SIGNIFICANT:
            return None
        scorer = TokenWeights(vocabularies, self._solve(matrix, np.arange(len(training)), penalty, _LAST_PASSES))

        def held_out() -> Singles:
            found, rest = (
                np.empty((training.forest.size, scores.shape[1]), np.float32),
                np.ones(training.forest.size, bool),
            )
            found[training.rows], rest[training.rows] = scores, False
            found[rest] = scorer.scores(training.forest, np.flatnonzero(rest))
            return found

        # All else that is learnt from this forest reads these, and so sees the scores as a new example will have them.
        training.forest.remember(scorer, held_out)
        self._lessons.penalties[scorer] = penalty
        return scorer

    def _scores(self, scorer: Scorer) -> Singles:
        return all_scores(scorer, self._training.forest)[self._training.rows]

    def _read(self, bags: tuple[Bag, ...]) -> tuple[tuple[Vocabulary, ...], csr_array] | None:
        if not (read := [found for bag in bags if (found := self._read_one(bag))]):
            return None
        vocabularies, blocks = zip(*read, strict=True)
        matrix = hstack(blocks, "csr") if len(blocks) > 1 else blocks[0]
        matrix.indptr, matrix.indices = indices(matrix.indptr), indices(matrix.indices)
        return vocabularies, matrix

    def _read_one(self, bag: Bag) -> tuple[Vocabulary, csr_array] | None:
        """The tokens that at least two examples hold, and the examples' matrix."""
        counts, size = bag.counts(self._training.forest, self._training.rows), len(self._training)
        holders = np.bincount(counts.matrix.indices, minlength=len(counts.tokens))
        count = min(np.sum(holders > 1), _MOST_WEIGHTS // self._targets.shape[1])
        if count < 2:
            return None
        kept = np.flatnonzero(holders > 1)
        kept = kept if count == len(kept) else np.lexsort((counts.tokens, -holders))[:count]
        kept = kept[np.argsort(counts.tokens[kept], kind="stable")]
        rarity = (1 + np.log((1 + size) / (1 + holders[kept]))).astype(np.float32)
        vocabulary = Vocabulary(bag, counts.tokens[kept], rarity)
        return vocabulary, vocabulary.weigh(counts)

    def _best_penalty(self, matrix: csr_array, split: Split) -> tuple[float, Singles]:
        """With the weights of the split's training part."""
        held, scores = matrix[split.test], np.empty_like(self._targets)

        def judged(penalty: float) -> tuple[float, float, Singles]:
            weights = self._solve(matrix, split.train, penalty)
            scores[split.test] = found = held @ weights
            if not (self._sides.any() and found.shape[1] > 1):
                return -self._z(scores, split.test), penalty, weights
            labels = self._training.labels[split.test]
            return float(calibrate(found.astype(np.float64), labels).losses(found, labels).mean()), penalty, weights

        best = judged(_PENALTY)
        # With one output, chance is the danger. Of many classes, each is seldom seen, and is best learnt closely.
        for step in (_STEP, 1 / _STEP)[:: 1 if self._targets.shape[1] == 1 else -1]:
            for _ in range(_STEPS):
                if (trial := judged(best[1] * step))[0] >= best[0]:
                    break
                best = trial
            if best[1] != _PENALTY:
                break
        return best[1:]

    def _solve(self, matrix: csr_array, rows: Indices, penalty: float, passes: int = _PASSES) -> Singles:
        checkpoint()
        parts = matrix.indptr, matrix.indices, matrix.data
        if matrix.nnz <= matrix.shape[0] and np.diff(matrix.indptr).max() <= 1:
            return shrunken_means(*parts, rows, self._targets, matrix.shape[1], penalty)
        weights, duals = np.zeros((matrix.shape[1], self._targets.shape[1]), np.float32), np.zeros_like(self._targets)
        rng = self._training.rng("passes")
        for _ in range(passes):
            checkpoint()
            descend(*parts, rng.permutation(rows), self._targets, self._sides, penalty, duals, weights)
        return weights

    def _z(self, scores: Singles, positions: Indices | slice) -> float:
        """The correlation of these examples' scores with their targets, in standard errors."""
        a, b = (each - each.mean(axis=0, dtype=np.float64) for each in (scores[positions], self._targets[positions]))
        return float(np.vdot(a, b) / (np.linalg.norm(a) * np.linalg.norm(b) or 1) * np.sqrt(len(a)))
