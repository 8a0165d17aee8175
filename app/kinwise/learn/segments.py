"""Segments: real examples that the others gather around, found with no target."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics import silhouette_score

from kinwise.engine.arrays import Floats, Indices, Singles, sample
from kinwise.engine.data.rows import Rows
from kinwise.engine.measures.distance import Side
from kinwise.engine.measures.measure import Examples, Measure
from kinwise.engine.threads import checkpoint
from kinwise.learn.medoids import gather_around, medoids
from kinwise.learn.papers.leader import pick_leaders, visiting_order
from kinwise.learn.papers.snn import too_many_leaders
from kinwise.learn.protocol import Exemplars, Params, Prototypes, Training

MOST_SEGMENTS = 200  # The most that `s0` may make, since each is described against all the others.
_MOST_CHOSEN = 12  # The most where the silhouette chooses their number: few enough to read.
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
        counts = [params.segments] if params.segments else range(2, max(min(_MOST_CHOSEN, len(first) // 3), 2) + 1)
        tried = [medoids(gaps, count) for count in counts]
        positions = some[max(tried, key=lambda chosen: _silhouette(matrix, gaps[chosen].argmin(axis=0)) or -1)]
    positions = positions[np.argsort(-np.bincount(gather_around(measure, rows, positions)), kind="stable")]
    # Again, because ties go to the earlier prototype, here as in predictions.
    regions = gather_around(measure, rows, positions)
    labels = np.arange(len(positions), dtype=np.float64)
    held = Prototypes(positions, rows.take(positions), labels, regions, np.atleast_2d(measure.weights))
    return Segments(measure, held), {"silhouette": _silhouette(matrix, regions[some])}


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
    return float(silhouette_score(symmetric, regions, metric="precomputed"))
