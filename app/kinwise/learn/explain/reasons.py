"""Reasons: the few things that move an example's score furthest from that of the typical example."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import expit, logsumexp, softmax

from kinwise.engine.arrays import Floats, Indices, indices
from kinwise.engine.features.derived import Comparison
from kinwise.engine.features.summaries import Summary, values_of
from kinwise.engine.features.windows import period_of
from kinwise.engine.measures.measure import Examples
from kinwise.learn.calibration import Softmax
from kinwise.learn.explain.background import Background
from kinwise.learn.explain.effects import source_of, through
from kinwise.learn.explain.families import correlations, families_of, plainness, set_of, standardised, twins_of
from kinwise.learn.explain.terms import Terms, WholeSet
from kinwise.learn.fitting import Predictor
from kinwise.learn.intervals import Intervals, keep_sign

REASONS = 8  # The most that an explanation shows: few enough to read.
_NOTHING = 1e-6  # Smaller offsets, and smaller effects in parts of the largest, are rounding.
_CLEAR_OFFSET = 0.1  # A value that is nearer to the typical one than this, on its scale, is a weaker name for a family.
_MISSING = 0.3  # And so, by this factor, is one that is missing.
_KINSHIP = 9  # A term can speak for the effect of another by this odd power of their correlation.
_STEPS = 16  # The points on the way at which the other classes' shares are taken.


@dataclass(frozen=True)
class Reasons:
    """For each example: the typical example's score, and its reasons' terms and effects, the largest first.

    The term −1 is no reason.
    """

    bases: Floats
    terms: Indices
    effects: Floats


class Reasoner:
    """An example's reasons depend on it alone, not on the others that are explained with it."""

    def __init__(self, predictor: Predictor, background: Background) -> None:
        self.terms, self._head = Terms(background), predictor.head
        self._source, correlated = source_of(predictor.scorer, self.terms), correlations(self.terms)
        self.families = families_of(self.terms, correlated)
        self._kinship = correlated**_KINSHIP * (self.families[:, None] == self.families)
        np.fill_diagonal(self._kinship, 0)
        self._members = np.eye(self.families.max(initial=-1) + 1)[self.families]
        self.plainness = np.array([plainness(term) for term in self.terms.terms])
        self._scorer, self._positions = predictor.scorer, background.positions
        self._twins = twins_of(self.terms)
        self._links: dict[int, Floats] = {}

    def reasons(self, examples: Examples, own: Indices, outputs: Indices) -> Reasons:
        """Of each example's score for its output: a class's probability, a number, or the similarity to a segment."""
        starts = self._source.starts(own)
        starts, directions, link = self._way(
            np.broadcast_to(starts, (len(own), starts.shape[1])), examples, own, outputs
        )
        offsets = self.terms.offsets(examples)
        is_unusual = ~(np.abs(offsets) < _NOTHING)
        effects = self._source.effects(examples, own, directions) * is_unusual
        clarity = self.plainness * np.nan_to_num(np.minimum(np.abs(offsets) / _CLEAR_OFFSET, 1), nan=_MISSING)
        self._name_whole_sets(effects, np.nan_to_num(offsets) * is_unusual, outputs, directions.shape[1])
        self._name_empty_sets(effects, is_unusual, examples)
        self._join_twins(effects, is_unusual, examples)
        totals = through(link, starts, effects @ self._members)
        top = np.argsort(-np.abs(totals), axis=1, kind="stable")[:, :REASONS]
        found, terms = np.take_along_axis(totals, top, axis=1), np.empty(top.shape, np.int64)
        sides = np.sign(np.nan_to_num(offsets))
        spoken_for = (effects + sides * ((effects * sides) @ self._kinship)) * clarity
        for rank in range(top.shape[1]):
            merits = spoken_for * np.sign(found[:, rank, None])
            terms[:, rank] = np.where((self.families == top[:, rank, None]) & is_unusual, merits, -np.inf).argmax(1)
        is_reason = np.abs(found) > _NOTHING * np.abs(found[:, :1])
        return Reasons(link(starts), np.where(is_reason, terms, -1), found * is_reason)

    def _way(
        self, starts: Floats, examples: Examples, own: Indices, outputs: Indices
    ) -> tuple[Floats, Floats, Callable[[Floats], Floats]]:
        """A scale on which effects add up: the start there, its direction among the outputs, and its link to scores.

        For a class, it is the log odds against all others.
        """
        head, chosen = self._head, np.eye(starts.shape[1], dtype=bool)[outputs]
        if not isinstance(head, Softmax):
            sign = head.sign if isinstance(head, Intervals) else 0
            return starts[chosen], chosen.astype(np.float64), lambda scores: keep_sign(scores, sign)
        first = head.slope * starts + head.biases
        others, shares = np.where(chosen, -np.inf, first), (~chosen).astype(np.float64)
        if starts.shape[1] > 2:
            change = head.slope * (self._scorer.scores(examples, own) - starts)
            shares = np.mean([softmax(others + (n + 0.5) / _STEPS * change, axis=1) for n in range(_STEPS)], axis=0)
        return first[chosen] - logsumexp(others, axis=1), head.slope * (chosen - shares), expit

    def _name_whole_sets(self, effects: Floats, offsets: Floats, outputs: Indices, count: int) -> None:
        """Hand each whole set's effect to the summary that accounts best for it, going by the background."""
        terms = self.terms.terms
        for whole, term in enumerate(terms):
            if not isinstance(term, WholeSet):
                continue
            # A count is all that tells of a set that is empty, or has no columns.
            able = np.array([isinstance(each, Summary) and each.set in term.positions for each in terms])
            links = np.array([self._links_of(output, count)[whole] for output in outputs.tolist()])
            merits = np.sign(effects[:, whole, None]) * links * offsets * self.plainness * able
            rows = np.flatnonzero(merits.max(axis=1) > 0)
            effects[rows, merits[rows].argmax(axis=1)] += effects[rows, whole]
            effects[rows, whole] = 0

    def _links_of(self, output: int, count: int) -> Floats:
        """For each whole set and each term: r · |r| between the one's effect and the other, over the term's spread."""
        if output not in self._links:
            examples = self.terms.background
            direction = np.eye(count)[output] - (isinstance(self._head, Softmax) / count)
            effects = self._source.effects(examples, self._positions, np.tile(direction, (len(examples), 1)))
            offsets = np.nan_to_num(self.terms.offsets(examples))
            links = standardised(effects).T @ standardised(offsets)
            self._links[output] = links * np.abs(links) / np.maximum(offsets.std(axis=0), 1e-9)
        return self._links[output]

    def _name_empty_sets(self, effects: Floats, is_unusual: np.ndarray, examples: Examples) -> None:
        """Where a set or a period has no rows, that is the cause of whatever its summaries do: hand it to the count."""
        terms = self.terms.terms
        covered = [(set_of(term), _period(term)) for term in terms]
        counts = [(t, each) for t, each in enumerate(terms) if isinstance(each, Summary) and each.of is None]
        for t, count in sorted(counts, key=lambda each: each[1].window is None):
            if count.window is not None and period_of(count.window) is None:
                continue
            rows = np.flatnonzero((values_of(examples.forest, count, examples.rows) == 0) & is_unusual[:, t])
            within = [n for n, (at, period) in enumerate(covered) if at == count.set and count.window in (None, period)]
            cells = np.ix_(rows, indices(within))
            totals = effects[cells].sum(axis=1)
            effects[cells] = 0
            effects[rows, t] = totals

    def _join_twins(self, effects: Floats, is_unusual: np.ndarray, examples: Examples) -> None:
        """Of summaries that state one fact, the strongest takes the others' effects, and they name nothing."""
        terms = self.terms.terms
        for members, by_absence in self._twins:
            features = (each for t in members if not isinstance(each := terms[t], WholeSet))
            values = [values_of(examples.forest, each, examples.rows) for each in features]
            for (a, first), (b, second) in combinations(zip(members, values, strict=True), 2):
                same = np.isnan(first) & np.isnan(second) if by_absence else first == second
                rows = np.flatnonzero(same & is_unusual[:, a] & is_unusual[:, b])
                leads = np.abs(effects[rows, a]) * self.plainness[a] >= np.abs(effects[rows, b]) * self.plainness[b]
                kept, dropped = np.where(leads, a, b), np.where(leads, b, a)
                effects[rows, kept] += effects[rows, dropped]
                effects[rows, dropped], is_unusual[rows, dropped] = 0, False


def _period(term: object) -> str | None:
    summary = term.first if isinstance(term, Comparison) else term
    return period_of(summary.window) if isinstance(summary, Summary) else None
