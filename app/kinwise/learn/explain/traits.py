"""What sets the members of each prototype apart from all other examples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kinwise.engine.arrays import Flags, Floats, Indices, indices, sample
from kinwise.engine.data.forest import Forest
from kinwise.engine.data.shape import Attribute, Field, Node
from kinwise.engine.features.derived import Calendar, Where
from kinwise.engine.features.encoder import Encoder, Recipe, learn_encoder
from kinwise.engine.features.scales import LevelScale, NumberScale
from kinwise.engine.features.summaries import BELOW_ZERO, DISTINCT, Own, Summary, describe, values_of
from kinwise.engine.features.windows import period_of
from kinwise.engine.threads import checkpoint
from kinwise.learn.explain.contrasts import Contrast, of_levels, of_numbers
from kinwise.learn.explain.values import Raw, source_field
from kinwise.learn.protocol import Prototypes, Training

FEW_MEMBERS = 5  # Under this many, a trait tells of single rows more than of a group.
_TRAITS, _TRAITS_OF_FEW = 5, 3  # Few enough to read.
_SAMPLE = 50_000  # Beyond this many examples, regions are sampled in proportion,
_FEWEST_SAMPLED = 10  # but none has fewer members than this.
_LISTING_SAMPLE = 2000  # The examples that show which summaries vary, and which tell the same.
_FAINTEST = 0.25  # The least strength of a trait.
_CLEAREST = 0.75  # What chance may ask of it at most: a single row must be in the outer eighth.
_CHANCE = 3 / np.sqrt(3)  # Three deviations of the strength of one row that is drawn at random.
_AGREEING = 0.6  # The least share of the members that a trait is true of.
_SAME = 0.85  # Two attributes whose ranks correlate this much tell one fact.
_SAME_TABLE = 0.75  # What is left of a trait's worth for each one before it that is of its table.
_SAME_LOOKUP = 0.35  # Or of its look-up, whose columns often all say which row that is.
_WIDE_GAP = 0.3  # Values that look closer than this are worth less, however surely they differ.
_LEAST_WORTH = 0.1
# How easily each summary is read. Any other is no trait.
_PLAIN = {"count": 1.0, "sum": 1.0, "mean": 0.9, "share": 0.9, BELOW_ZERO: 0.9, DISTINCT: 0.8, "min": 0.75, "max": 0.75}
_HARDER = 0.8  # For each look-up, for a period, and for a summary of counts or totals.
_HARDEST = 0.5  # For the last few rows, a kind of row, a word of a text, and a summary of any other summary.
_SHORTEST_WORD = 4  # Letters. Shorter words mostly only join others.
_ROUNDING = 1e-12  # What is left of a sum whose terms cancel.
_UNREAD = 0.7  # For an attribute that the model does not compare examples by.

Plain = Own | Summary


@dataclass(frozen=True)
class Trait:
    """The members' median or commonest level, that of all other examples, and the `share` of members that agree.

    Models of formats 1 and 2 kept no `feature` and no `share`.
    """

    attribute: Attribute
    field: Field | None
    value: Raw
    typical: Raw
    feature: Plain | None
    share: float | None


@dataclass(frozen=True)
class _Candidate:
    """With `levels`, the values of its contrast are positions among them."""

    feature: Plain
    attribute: Attribute
    field: Field | None
    contrast: Contrast
    levels: Sequence[str | None] = ()

    def trait(self, region: int) -> Trait:
        value, typical = (self._raw(each[region]) for each in (self.contrast.value, self.contrast.typical))
        return Trait(self.attribute, self.field, value, typical, self.feature, float(self.contrast.share[region]))

    def _raw(self, value: float) -> Raw:
        return self.levels[int(value)] if self.levels else None if np.isnan(value) else float(value)


def traits_of(read: Encoder, training: Training, held: Prototypes) -> tuple[tuple[Trait, ...], ...]:
    """For each prototype, the most telling first. `read` is the encoder of the model's measure."""
    forest, count, rng = training.forest, len(held.positions), training.rng("traits")
    chosen = _sampled(held.regions, rng)
    rows, regions = training.rows[chosen], held.regions[chosen]
    some = sample(np.arange(len(rows)), _LISTING_SAMPLE, rng)
    profile = learn_encoder(forest, rows[some], Recipe(seed=training.seed))
    scales = {
        feature: scale
        for encoder in (profile, read)
        for feature, scale in zip(encoder.features, encoder.scales, strict=True)
        if isinstance(feature, Plain) and _plainness(forest.node, feature)
    }
    candidates = []
    for feature, scale in scales.items():
        checkpoint()
        if not training.bars(attribute := describe(forest.node, feature)):
            contrast, levels = _compared(forest, feature, scale, rows, regions, count)
            contrast = replace(contrast, ranks=contrast.ranks[some])
            candidates.append(_Candidate(feature, attribute, source_field(forest.node, feature), contrast, levels))
    if not candidates:
        return ((),) * count
    sizes, compared_by = np.bincount(regions, minlength=count), set(read.features)
    ease = [_plainness(forest.node, c.feature) * (1 if c.feature in compared_by else _UNREAD) for c in candidates]
    picks = _picked(_strengths(candidates, sizes) * ease, _overlaps(candidates))
    most = np.where(sizes < FEW_MEMBERS, _TRAITS_OF_FEW, _TRAITS)
    return tuple(tuple(candidates[k].trait(i) for k in picks[i, : most[i]] if k >= 0) for i in range(count))


def _sampled(regions: Indices, rng: np.random.Generator) -> Indices:
    sizes = np.bincount(regions)
    quotas = np.maximum(sizes * _SAMPLE / len(regions), _FEWEST_SAMPLED)
    order = np.lexsort((rng.random(len(regions)), regions))
    places = np.arange(len(order)) - (np.cumsum(sizes) - sizes)[regions[order]]
    return np.sort(order[places < quotas[regions[order]]])


def _plainness(root: Node, feature: Plain) -> float:
    """How easily a feature is read, from 1 down. It is 0 for one that would pass off other rows as the members' own.

    A set of what the root looks up is told as that row's: "the account's lowest balance". But the other root rows
    under it, and what a set's rows share with others, such as the lines of a line's product, are not the example's.
    """
    if isinstance(feature, Own):
        return _HARDER ** len(root.fields[feature.field].path)
    lookups = len(root.sets[feature.set].path) - 1
    node, ease = root, _HARDER**lookups
    summary: object = feature
    while isinstance(summary, Summary):
        child = node.sets[summary.set]
        if (lookups and child.table == root.table) or (node.path and len(child.path) > len(node.path) + 1):
            return 0.0
        node, ease, summary = child, ease * _plainness_within(child, summary), summary.of
    return ease


def _plainness_within(rows: Node, summary: Summary) -> float:
    """Of one summary of these rows, whatever it is that a summary below it reads."""
    op, inner = summary.op, summary.of
    ease = _PLAIN.get(op, 0) * (1 if summary.window is None else _HARDER if period_of(summary.window) else _HARDEST)
    if isinstance(inner, Summary):
        # A total of counts is a count, and the lowest of the lowest is the lowest.
        is_one = op == ("sum" if inner.op == "count" else inner.op) and op != "mean"
        ease *= inner.window is None
        return ease * (0.95 if is_one else _HARDER if inner.op in ("count", "sum") else _HARDEST)
    if not isinstance(inner, Own):
        return ease * (_HARDEST if isinstance(inner, Where | Calendar) else 1)
    field = rows.fields[inner.field]
    if field.kind == "datetime":
        # The first and the last event are plain, and their mean time is not.
        ease = float(op in ("min", "max") and summary.window is None)
    elif field.kind == "text":
        ease *= _HARDEST * (len(summary.level or "") >= _SHORTEST_WORD)
    return ease * _HARDER ** (len(field.path) - len(rows.path))


def _compared(
    forest: Forest, feature: Plain, scale: LevelScale | NumberScale, rows: Indices, regions: Indices, count: int
) -> tuple[Contrast, Sequence[str | None]]:
    if isinstance(feature, Summary):
        numbers = values_of(forest, feature, rows)
        numbers = np.where(abs(numbers) < _ROUNDING, 0, numbers)
        if feature.op not in ("count", "sum"):
            # That a set is empty is told once, by its count.
            is_empty = values_of(forest, Summary(feature.set, "count", window=feature.window), rows) == 0
            numbers = np.where(is_empty, np.nan, numbers)
        return of_numbers(numbers, regions, count, missing_tells=False), ()
    if isinstance(scale, NumberScale):
        return of_numbers(values_of(forest, feature, rows), regions, count, missing_tells=True), ()
    labels = forest.labels(feature.field, rows)
    # Spellings are merged as the model does, and a level that its scale never met stands for itself.
    present, places = np.unique(labels.codes, return_inverse=True)
    spelt = [None if code < 0 else _level(scale, labels.values[code]) for code in present]
    levels = sorted(set(spelt), key=lambda level: (level is None, level))
    codes = {level: code for code, level in enumerate(levels)}
    return of_levels(indices([codes[level] for level in spelt])[places], regions, count), levels


def _level(scale: LevelScale, value: str) -> str:
    return scale.levels[scale.code(value)] if scale.knows(value) else value


def _strengths(candidates: Sequence[_Candidate], sizes: Indices) -> Floats:
    """(regions, candidates), and 0 for what is faint, could be chance in so few rows, or is untrue of many members."""
    others = sizes.sum() - sizes
    least = np.clip(_CHANCE * np.sqrt(1 / np.maximum(sizes, 1) + 1 / np.maximum(others, 1)), _FAINTEST, _CLEAREST)
    agreeing = np.where(sizes < FEW_MEMBERS, 1, _AGREEING)
    contrasts = (each.contrast for each in candidates)
    holding = ((c, (c.strength >= least) & (c.share >= agreeing) & (others > 0)) for c in contrasts)
    return np.column_stack([holds * c.strength * np.minimum(c.gap / _WIDE_GAP, 1) for c, holds in holding])


def _overlaps(candidates: Sequence[_Candidate]) -> Floats:
    """What is left of each candidate's worth once another is told: nothing, if they are of one column or fact."""
    ranks = np.array([each.contrast.ranks for each in candidates])
    ranks -= ranks.mean(axis=1, keepdims=True)
    ranks /= np.maximum(np.linalg.norm(ranks, axis=1, keepdims=True), 1e-9)
    correlations = abs(ranks @ ranks.T)
    # A table is the same by whichever path it is reached.
    same_table = _equal([each.attribute.path[-1:] for each in candidates])
    repeats = (same_table & _equal([each.attribute.column for each in candidates])) | (correlations >= _SAME)
    looked_up = [isinstance(each.feature, Own) and bool(each.attribute.path) for each in candidates]
    beside = np.where(same_table, np.where(looked_up, _SAME_LOOKUP, _SAME_TABLE), 1)
    return np.where(repeats, 0, (1 - correlations**2 / 2) * beside)


def _equal(items: Sequence[object]) -> Flags:
    codes = indices([items.index(item) for item in items])
    return codes[:, None] == codes


def _picked(worth: Floats, overlaps: Floats) -> Indices:
    """For each region, the candidates in the order that they are told, then −1."""
    picks = []
    for _ in range(_TRAITS):
        best = worth.argmax(axis=1)
        picks.append(np.where(worth.max(axis=1) >= _LEAST_WORTH, best, -1))
        worth = worth * overlaps[best]
    return np.column_stack(picks)
