"""Learning scores: linear models of tokens, and the outcomes of linked examples.

A score is learnt from targets, so a training example gets its own from a model that was fitted without it.
"""

import numpy as np
from scipy.sparse import csr_array, hstack

from kinwise.engine.arrays import Indices, Singles, indices
from kinwise.engine.features.scores import LinkedOutcomes, Scorer, TokenWeights, Vocabulary, all_scores
from kinwise.engine.features.tokens import Bag
from kinwise.engine.kernels.linear import descend
from kinwise.engine.threads import checkpoint
from kinwise.learn.auto.losses import standardised
from kinwise.learn.auto.validation import Task
from kinwise.learn.calibration import calibrate

_MOST_WEIGHTS = 2**22  # The weights of one vocabulary. Its rarest tokens give way.
_PENALTY, _STEP, _STEPS = 2.0, 4.0, 3  # The first penalty that is tried, and how it then moves while that helps.
_PASSES = 4  # Over the examples, for a model that only chooses or scores a fold.
_LAST_PASSES = 10  # For the one that is kept.
_SIGNIFICANT = 3.0  # A score is kept if its correlation with held-out targets is this many standard errors.
_TAIL = 3.0  # Numbers further than this many deviations from their mean count as that far.


class ScoreLearner:
    """Classes are learnt as by a support vector machine, and numbers by ridge regression. So are any `residuals`."""

    def __init__(self, task: Task, residuals: Singles | None = None) -> None:
        self._task, self._training, training = task, task.training, task.training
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
        scores = np.stack([self._scores(scorer).ravel() for scorer in scorers], axis=1)
        explained = scores @ np.linalg.lstsq(scores, self._targets.ravel())[0]
        return ScoreLearner(self._task, self._targets - explained.reshape(self._targets.shape).astype(np.float32))

    def strength(self, scorer: Scorer) -> float:
        return self._z(self._scores(scorer), np.arange(len(self._training)))

    def of_links(self, bag: Bag) -> LinkedOutcomes | None:
        forest, rows = self._training.forest, self._training.rows
        keys, first = np.unique(forest.numbers_in(forest.identifiers[0], rows), return_index=True)
        known = Vocabulary(bag, keys, np.ones(len(keys), np.float32))
        linked = LinkedOutcomes(known, self._outcomes[first], self._outcomes.mean(axis=0))
        return linked if self.strength(linked) > _SIGNIFICANT else None

    def of_tokens(self, bags: tuple[Bag, ...]) -> TokenWeights | None:
        """The model of one column, if it tells both what validation holds out and what that learns from."""
        training, validation = self._training, self._task.validation
        if not (read := [found for bag in bags if (found := self._read(bag))]):
            return None
        vocabularies, blocks = zip(*read, strict=True)
        matrix = hstack(blocks, "csr") if len(blocks) > 1 else blocks[0]
        matrix.indptr, matrix.indices = indices(matrix.indptr), indices(matrix.indices)
        (first, *others), judged, scores = validation.crossing, validation.splits[0].test, np.empty_like(self._targets)
        penalty, weights = self._best_penalty(matrix)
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
        return scorer

    def _scores(self, scorer: Scorer) -> Singles:
        return all_scores(scorer, self._training.forest)[self._training.rows]

    def _read(self, bag: Bag) -> tuple[Vocabulary, csr_array] | None:
        """The tokens that at least two examples hold, and the examples' matrix."""
        counts, size = bag.counts(self._training.forest, self._training.rows), len(self._training)
        holders = np.bincount(counts.matrix.indices, minlength=len(counts.tokens))
        count = min(np.sum(holders > 1), _MOST_WEIGHTS // self._targets.shape[1])
        if count < 2:
            return None
        kept = np.lexsort((counts.tokens, -holders))[:count]
        kept = kept[np.argsort(counts.tokens[kept])]
        rarity = (1 + np.log((1 + size) / (1 + holders[kept]))).astype(np.float32)
        vocabulary = Vocabulary(bag, counts.tokens[kept], rarity)
        return vocabulary, vocabulary.weigh(counts)

    def _best_penalty(self, matrix: csr_array) -> tuple[float, Singles]:
        """By the first split, with the weights of its training part."""
        split = self._task.validation.splits[0]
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
        if np.diff(matrix.indptr).max() <= 1:
            # With one token for each example, a weight is the shrunken mean of its examples' targets.
            used = np.zeros((matrix.shape[0], 1), np.float32)
            used[rows] = 1
            return np.ascontiguousarray(matrix.T @ (used * self._targets) / (matrix.T @ used + np.float32(penalty)))
        weights, duals = np.zeros((matrix.shape[1], self._targets.shape[1]), np.float32), np.zeros_like(self._targets)
        parts, rng = (matrix.indptr, matrix.indices, matrix.data), self._training.rng("passes")
        for _ in range(passes):
            checkpoint()
            descend(*parts, rng.permutation(rows), self._targets, self._sides, penalty, duals, weights)
        return weights

    def _z(self, scores: Singles, positions: Indices) -> float:
        """The correlation of these examples' scores with their targets, in standard errors."""
        a, b = (each[positions] - each[positions].mean(axis=0, dtype=np.float64) for each in (scores, self._targets))
        return float(np.vdot(a, b) / (np.linalg.norm(a) * np.linalg.norm(b) or 1) * np.sqrt(len(positions)))
