"""SNN's similarity: the mean of partial similarities, each divided by its training mean and squashed."""

from dataclasses import dataclass, replace

import numpy as np

from kinwise.engine.arrays import Floats, Indices, Singles, blocks, indices, offsets_of, sample
from kinwise.engine.data.rows import Rows
from kinwise.engine.data.shape import Expert, Field
from kinwise.engine.features.encoder import Encoder
from kinwise.engine.features.scales import LevelScale, NumberScale
from kinwise.engine.features.summaries import Own
from kinwise.engine.kernels import MISSING_GAP
from kinwise.engine.kernels.similarity import CURVED, EQUAL, LINEAR, TABLE, add_similarities
from kinwise.engine.measures.distance import BLOCK_PAIRS, Side, structured_distances
from kinwise.engine.threads import parallel_map

# A mean with no closed form is taken over the pairs of this many rows, except a number's under `paper`.
_SAMPLE = 400
_PIECE = 2**23  # Attribute comparisons in one piece of work, so that handing it to a thread pays.


@dataclass(frozen=True)
class SimilarityCurve:
    """The constants of the measure: a number's s = (1 − z^β)^α, and the squash n(x) = x^a / (x^a + 1)."""

    alpha: float = 1.0
    beta: float = 1.0
    a: float = 2.0

    def squash(self, x: Floats) -> Floats:
        powered = x**self.a
        return powered / (powered + 1)


@dataclass(frozen=True)
class _Partial:
    """One flat column, as the kernel takes it. Its table is not squashed yet."""

    form: int
    mean: float
    table: Floats | None = None
    alpha: float = 1.0
    beta: float = 1.0
    period: float = 0.0


@dataclass(frozen=True)
class SnnSimilarity:
    """SNN's similarity as it was learnt. `shares` weigh the attributes: 0 for one whose own mean is 0."""

    encoder: Encoder
    shape: SimilarityCurve
    weights: Singles
    shares: Floats
    means: Floats
    forms: Indices
    constants: Floats
    tables: Singles
    table_starts: Indices

    def between(self, anchors: Side, others: Side) -> Singles:
        """The (anchors, others) similarities."""
        out = np.zeros((len(anchors), len(others)), np.float32)
        pieces = blocks(len(anchors), max(32, _PIECE // max(len(others) * len(self.forms), 1)))
        parallel_map(lambda piece: self._add_flat(anchors[piece], others, out[None, piece]), pieces)
        for k, partial in enumerate(self._structured(anchors, others), len(self.forms)):
            out += np.float32(self.shares[k]) * partial
        return out

    def parts(self, anchors: Side, others: Side) -> Singles:
        """The (attributes, anchors, others) terms that add up to the similarities."""
        out = np.zeros((len(self.shares), len(anchors), len(others)), np.float32)
        self._add_flat(anchors, others, out)
        for k, partial in enumerate(self._structured(anchors, others), len(self.forms)):
            out[k] = np.float32(self.shares[k]) * partial
        return out

    def _add_flat(self, anchors: Side, others: Side, out: Singles) -> None:
        columns = (self.forms, self.constants, self.tables, self.table_starts, self.shares)
        add_similarities(anchors.rows.values, anchors.chosen, others.rows.values, others.chosen, *columns, out)

    def _structured(self, anchors: Side, others: Side) -> list[Singles]:
        means = self.means[len(self.forms) :]
        partials = _structured_partials(self.encoder, anchors, others, self.weights)
        return [
            np.nan_to_num(self.shape.squash(s / (mean or 1)), nan=0.5).astype(np.float32)
            for s, mean in zip(partials, means, strict=True)
        ]


def _structured_partials(encoder: Encoder, anchors: Side, others: Side, weights: Singles) -> list[Floats]:
    """1 − d for each text and set; NaN where a text is missing."""
    found = structured_distances(encoder, anchors, others, weights)
    if encoder.sets and encoder.recipe.set_distance == "ribl":
        back = structured_distances(encoder, others, anchors, weights)
        found = [(forth + other.T) / np.float32(2) for forth, other in zip(found, back, strict=True)]
    partials = [np.maximum(1 - matrix.astype(np.float64), 0) for matrix in found]
    for partial, a, b in zip(partials, anchors.rows.texts, others.rows.texts, strict=False):
        partial[np.diff(a.offsets)[anchors.chosen] == 0] = np.nan
        partial[:, np.diff(b.offsets)[others.chosen] == 0] = np.nan
    return partials


def learn_similarity(encoder: Encoder, training: Rows, shape: SimilarityCurve, weights: Singles) -> SnnSimilarity:
    """Learn the frequencies and the means over pairs of different training rows."""
    rng = np.random.default_rng(encoder.recipe.seed)
    partials = []
    for feature, scale, column in zip(encoder.features, encoder.scales, training.values.T, strict=True):
        field = encoder.node.fields[feature.field] if isinstance(feature, Own) else None
        present = column[column < MISSING_GAP].astype(np.float64)
        partials.append(_learn_partial(present, field, scale, shape, None if encoder.recipe.paper else rng))
    some = Side(training, sample(np.arange(len(training)), _SAMPLE, rng))
    structured = [_mean_off_diagonal(matrix) for matrix in _structured_partials(encoder, some, some, weights)]
    means = np.array([partial.mean for partial in partials] + structured)
    means[means < 1e-9] = 0
    shares = weights[encoder.span] * (means > 0).astype(np.float64)
    tables = [np.zeros(0) if p.table is None else shape.squash(p.table.ravel() / (p.mean or 1)) for p in partials]
    constants = [(p.mean, shape.a, p.alpha, p.beta, p.period, 0 if p.table is None else len(p.table)) for p in partials]
    return SnnSimilarity(
        encoder,
        shape,
        weights,
        shares / (shares.sum() or 1),
        means,
        indices([partial.form for partial in partials]),
        np.array(constants, np.float64).reshape(-1, 6),
        np.concatenate([np.zeros(0), *tables]).astype(np.float32),
        offsets_of([len(table) for table in tables]),
    )


def _mean_off_diagonal(matrix: Floats) -> float:
    values = matrix[~np.eye(len(matrix), dtype=bool) & ~np.isnan(matrix)]
    return float(values.mean()) if len(values) else 0.0


def _learn_partial(
    present: Floats,
    field: Field | None,
    scale: NumberScale | LevelScale,
    shape: SimilarityCurve,
    rng: np.random.Generator | None,
) -> _Partial:
    expert = (field and field.expert) or Expert()
    if isinstance(scale, LevelScale):
        counts = np.bincount(present.astype(np.int64), minlength=len(scale.levels)).astype(np.float64)
        if expert.pairs:
            return _tabled(_expert_table(expert, scale), np.append(counts, 0), code_scale=1)
        # An unseen value gives 0, even against itself, unless the expert asked for plain overlap.
        same = np.ones(len(counts) + 1) if expert.overlap else np.append(1 - counts / counts.sum(), 0)
        return _Partial(EQUAL, _over_pairs(same[:-1] @ (counts * (counts - 1)), len(present)), same)
    if field is not None and field.kind == "ordinal":
        top = len(field.levels) - 1
        counts = np.bincount(np.rint(present * top).astype(np.int64), minlength=top + 1).astype(np.float64)
        if expert.pairs or expert.overlap:
            return _tabled(_expert_table(expert, LevelScale(field.levels))[:-1, :-1], counts, code_scale=top)
        return _tabled(_lin(counts), counts, code_scale=top)
    if expert.overlap:
        counts = np.unique(present, return_counts=True)[1].astype(np.float64)
        return _Partial(EQUAL, _over_pairs(counts @ (counts - 1), len(present)), np.ones(1))
    period = (expert.period or 0) / ((scale.high - scale.low) or 1)
    curve = _Partial(CURVED, 0, None, expert.alpha or shape.alpha, expert.beta or shape.beta, period)
    return _learn_curve(present, curve, shape, rng)


def _learn_curve(present: Floats, curve: _Partial, shape: SimilarityCurve, rng: np.random.Generator | None) -> _Partial:
    """With no `rng` to draw a sample, the mean is over all pairs."""
    count = len(present)
    if (curve.alpha, curve.beta, curve.period) == (1, 1, 0):
        mean = _over_pairs(count * (count - 1) - 2 * _sum_of_gaps(np.sort(present)), count)
        return _Partial(LINEAR if shape.a == 2 else CURVED, mean)
    some = present if rng is None else present[sample(np.arange(count), _SAMPLE, rng)]
    values, repeats = np.unique(some, return_counts=True)

    def total(piece: slice) -> float:
        z = np.abs(values[piece, None] - values)
        if curve.period:
            z = 1 - np.abs(2 * (z % curve.period) / curve.period - 1)
        return float(repeats[piece] @ (1 - np.minimum(z, 1) ** curve.beta) ** curve.alpha @ repeats)

    # Each row is at 1 from itself.
    pairs = sum(parallel_map(total, blocks(len(values), BLOCK_PAIRS // max(len(values), 1)))) - len(some)
    return replace(curve, mean=_over_pairs(pairs, len(some)))


def _sum_of_gaps(values: Floats) -> float:
    """Σ min(x_j − x_i, 1) over the pairs i < j of sorted values."""
    # Closing the gaps beyond 1 changes no term, and keeps an outlier from swallowing the sums' digits.
    values = np.concatenate([[0], np.minimum(np.diff(values), 1)]).cumsum()
    before, positions = np.concatenate([[0], values.cumsum()]), np.arange(len(values))
    far = values.searchsorted(values - 1)
    return float(np.sum(far + (positions - far) * values - (before[positions] - before[far])))


def _over_pairs(total: float | Floats, count: int) -> float:
    return float(total) / (count * (count - 1)) if count > 1 else 0.0


def _tabled(table: Floats, counts: Floats, code_scale: int) -> _Partial:
    mean = _over_pairs(counts @ table @ counts - counts @ table.diagonal(), int(counts.sum()))
    return _Partial(TABLE, mean, table, period=code_scale)


def _lin(counts: Floats) -> Floats:
    """Lin's measure: 2 · log(P_x + … + P_y) / (log P_x + log P_y). A level never seen counts as half a row."""
    shares = np.maximum(counts, 0.5) / np.maximum(counts, 0.5).sum()
    through = np.cumsum(shares)
    between = np.maximum.outer(through, through) - np.minimum.outer(through - shares, through - shares)
    logs = np.add.outer(np.log(shares), np.log(shares))
    return np.clip(np.divide(2 * np.log(between), logs, out=np.ones_like(logs), where=logs < 0), 0, 1)


def _expert_table(expert: Expert, scale: LevelScale) -> Floats:
    """1 for equal levels, the expert's figure for a listed pair, else 0. The last row serves unseen values."""
    table = np.eye(len(scale.levels) + 1)
    for x, y, value in expert.pairs:
        if scale.knows(x) and scale.knows(y):
            table[scale.code(x), scale.code(y)] = table[scale.code(y), scale.code(x)] = value
    return table
