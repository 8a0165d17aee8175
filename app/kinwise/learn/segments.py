"""Segments: real examples that the others gather around, found with no target."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from kinwise.engine.arrays import Flags, Floats, Indices, Singles, sample
from kinwise.engine.data.rows import Rows
from kinwise.engine.deferred import Deferred
from kinwise.engine.features.summaries import Summary
from kinwise.engine.measures.distance import Side
from kinwise.engine.measures.measure import Examples, Measure
from kinwise.engine.threads import checkpoint
from kinwise.learn.likeness import without_taste
from kinwise.learn.medoids import gather_around, medoids
from kinwise.learn.papers.leader import pick_leaders, visiting_order
from kinwise.learn.papers.snn import too_many_leaders
from kinwise.learn.protocol import Exemplars, Params, Prototypes, Training

metrics = Deferred("sklearn.metrics")

MOST_SEGMENTS = 200  # The most that `s0` may make, since each is described against all the others.
_MOST_CHOSEN = 12  # The most where the silhouette chooses their number: few enough to read.
_USUAL = 6  # Their number where the rows form no clear groups, as is usual for behaviour.
_SMALLEST = 0.03  # The least share of the rows in a segment, where their number is chosen.
_CLEAR = 0.4  # A silhouette that shows groups, if one more segment lowers it by a `_STEP`.
_CLEAR_HALVES = 0.45  # That for two groups, and two steps. Any long cloud of rows halves well.
_FAINT = 0.25  # This one shows groups if it is a step above that of one fewer too.
_STEP = 0.04
_RETRIES = 3  # How often the members of smaller ones are set aside, and medoids sought among the rest.
# Medoids are sought in a sample whose distances take this much work.
_BUDGET = 2e10
_FEWEST = 200  # That sample's least size, so that a dozen segments each have some members in it.
_MOST = 1500  # Its greatest size, since all its distances are held.


@dataclass(frozen=True)
class Segments:
    """An example's scores are its similarities to the segments' prototypes. The largest segment is first."""

    measure: Measure
    held: Prototypes

    @property
    def exemplars(self) -> Exemplars:
        return [(self.measure.encoder, self.held.rows)]

    def scores(self, examples: Examples, own: Indices) -> Floats:
        return 1 - self.measure.between(self.held.anchors(), examples.side(self.measure.encoder)).T.astype(np.float64)

    def prototypes(self, training: Training) -> Prototypes:
        return self.held


def find_segments(measure: Measure, training: Training, params: Params) -> tuple[Segments, dict[str, Any]]:
    """The segments, and their `silhouette` on a sample: None with one segment, or with no shared one."""
    # Nobody could name a segment that axes of taste had made. Its mix says what it buys.
    measure = without_taste(measure)
    rows = measure.encoder.encode(training.forest, training.rows)
    size = int(np.clip(np.sqrt(_BUDGET / sum(training.pair_work([measure.encoder]))), _FEWEST, _MOST))
    some = sample(np.arange(len(rows)), max(size, 3 * (params.segments or 0)), training.rng("segments"))
    matrix = measure.between(Side(rows, some), Side(rows, some))
    if params.s0 is not None:
        positions = _leaders(measure, rows, params.s0, training)
    else:
        # Under SNN a row is not at 0 from its copies, so two of them could both be chosen.
        _, first, copy_of = np.unique(rows.take(some).identities(), return_index=True, return_inverse=True)
        gaps = np.where(copy_of[:, None] == copy_of, np.float32(0), matrix)
        if params.segments:
            positions = some[medoids(gaps, params.segments)]
        else:
            # A share in a sample may be two standard errors off.
            least = _SMALLEST + 2 * np.sqrt(_SMALLEST * (1 / len(some) - 1 / len(rows)))
            counts = range(2, max(min(_MOST_CHOSEN, len(first) // 3), 2) + 1)
            tried = [_sizeable_medoids(gaps, count, least) for count in counts]
            positions = some[_clearest(tried, matrix, gaps, _have_history(measure, training, some))]
    positions = positions[np.argsort(-np.bincount(gather_around(measure, rows, positions)), kind="stable")]
    # Again, because ties go to the earlier prototype, here as in predictions.
    regions = gather_around(measure, rows, positions)
    labels = np.arange(len(positions), dtype=np.float64)
    held = Prototypes(positions, rows.take(positions), labels, regions, np.atleast_2d(measure.weights))
    return Segments(measure, held), {"silhouette": _silhouette(matrix, regions[some])}


def _sizeable_medoids(gaps: Singles, count: int, least: float) -> Indices:
    """At most `count` medoids, each with this share of the rows. A few odd rows join their nearest."""
    among = np.arange(len(gaps))
    for _ in range(_RETRIES):
        checkpoint()
        chosen = among[medoids(gaps[np.ix_(among, among)], count)]
        regions = gaps[chosen].argmin(axis=0)
        small = np.bincount(regions, minlength=len(chosen)) < least * len(gaps)
        if not small.any():
            break
        among = among[~small[regions[among]]]
    return chosen[~small]


def _have_history(measure: Measure, training: Training, some: Indices) -> Flags:
    """Which of these examples have a row in a set that the measure summarises. All, if too few do."""
    forest, found = training.forest, np.zeros(len(some), bool)
    for position in {feature.set for feature in measure.encoder.features if isinstance(feature, Summary)}:
        found |= forest.sets[position].sizes[forest.set_of(position, training.rows[some])] > 0
    return found if found.mean() >= _SMALLEST else np.ones(len(some), bool)


def _clearest(tried: list[Indices], matrix: Singles, gaps: Singles, judged: Flags) -> Indices:
    """Of ever more medoids, those with the best silhouette that stands out; else the usual number.

    Where rows only shade into each other, the silhouette falls gently from two segments on, and its best says nothing.
    Only the `judged` rows count, since those with no history would make any split look clear.
    """
    regions = [gaps[chosen].argmin(axis=0)[judged] for chosen in tried]
    among = matrix[np.ix_(judged, judged)]
    figures = [_silhouette(among, each) or 0 for each in regions]

    def stands_out(n: int) -> bool:
        later = [figure for figure, chosen in zip(figures, tried, strict=True) if len(chosen) > len(tried[n])]
        fall = figures[n] - (later[0] if later else 0 if len(tried[n]) < _MOST_CHOSEN else figures[n - 1])
        if len(np.unique(regions[n])) <= 2:
            return figures[n] >= _CLEAR_HALVES and fall >= 2 * _STEP
        return fall >= _STEP and (figures[n] >= _CLEAR or figures[n] >= max(figures[n - 1] + _STEP, _FAINT))

    clear = [n for n in range(len(tried)) if stands_out(n)]
    return tried[max(clear, key=figures.__getitem__)] if clear else tried[: _USUAL - 1][-1]


def _leaders(measure: Measure, rows: Rows, s0: float, training: Training) -> Indices:
    order = visiting_order(rows.identities(), training.rng("leaders"))
    leaders = pick_leaders(lambda a, b: 1 - measure.between(Side(rows, a), Side(rows, b)), order, s0, MOST_SEGMENTS)
    if leaders is None:
        raise too_many_leaders(s0, MOST_SEGMENTS)
    return leaders


def _silhouette(matrix: Singles, regions: Indices) -> float | None:
    checkpoint()
    if not 1 < len(np.unique(regions)) < len(regions):
        return None
    symmetric = np.maximum(matrix + matrix.T, 0)
    np.fill_diagonal(symmetric, 0)
    return float(metrics.silhouette_score(symmetric, regions, metric="precomputed"))
