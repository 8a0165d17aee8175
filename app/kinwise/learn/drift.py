"""Drift: a histogram of each attribute in training, and how far other rows have moved from it."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import chdtri

from kinwise.engine.arrays import Floats, Indices, indices, sample
from kinwise.engine.data.forest import Forest
from kinwise.engine.data.levels import Ignoring, merged_levels, pairs_of, what_to_ignore
from kinwise.engine.features.encoder import Recipe, learn_encoder
from kinwise.engine.features.scales import LevelScale
from kinwise.engine.features.summaries import Own, Summary, values_of
from kinwise.engine.threads import checkpoint
from kinwise.learn.protocol import Training

_MOST_ROWS = 20_000  # Histograms are counted over a sample, which gives each share to within a percentage point.
_MOST_BINS = 10  # Deciles, which the index's usual thresholds assume.
_MOST_LEVELS = 30  # Rarer levels share one bin, since each bin adds noise to the index.
_BIN_ROWS = 10  # The training rows that a bin of numbers should have, so that its share is not mostly chance.
_LEVEL_ROWS = 5  # The rows that a level needs for a bin of its own: the usual least count for a χ² test.
# A summary's last digits may depend on the rows around it.
_ROUNDING = 1e-9
# How often chance may flag any attribute of a model.
_FALSE_ALARMS = 0.01


@dataclass(frozen=True)
class Tally:
    """The rows in each bin. The last bin holds those with no value."""

    counts: Indices
    typical: float | str | None

    @property
    def missing(self) -> float:
        return float(self.counts[-1] / self.counts.sum())


@dataclass(frozen=True)
class Bins:
    """Numbers are cut at `edges`. Each of the `levels` has a bin, and all other labels share one."""

    feature: Own | Summary
    edges: Floats | None = None
    levels: tuple[str, ...] = ()
    seen: tuple[str, ...] | None = None
    ignoring: Ignoring = "nothing"

    @cached_property
    def scale(self) -> LevelScale:
        return LevelScale(self.seen or (), self.ignoring)

    def level_counts(self, forest: Forest, rows: Indices) -> Counter[str]:
        """The rows of each level, spelt as in training; the most frequent first."""
        assert isinstance(self.feature, Own)
        found: Counter[str] = Counter()
        for level, count in merged_levels(forest.labels(self.feature.field, rows).counts(), self.ignoring).items():
            found[self.scale.levels[self.scale.code(level)] if self.scale.knows(level) else level] = count
        return Counter(dict(sorted(found.items(), key=lambda each: (-each[1], each[0]))))

    def tally(self, forest: Forest, rows: Indices) -> Tally:
        if self.edges is not None:
            present = _numbers(forest, self.feature, rows)
            counts = np.diff([0, *present.searchsorted(self.edges), len(present), len(rows)])
            return Tally(counts, float(present[len(present) // 2]) if len(present) else None)
        found = self.level_counts(forest, rows)
        own = [found[level] for level in self.levels]
        counts = indices([*own, found.total() - sum(own), len(rows) - found.total()])
        return Tally(counts, None if self.seen is None else next(iter(found), None))

    def new_levels(self, forest: Forest, rows: Indices) -> list[str]:
        """The levels of these rows that training never saw, the most frequent first."""
        if self.seen is None:
            return []
        return [level for level in self.level_counts(forest, rows) if not self.scale.knows(level)]


@dataclass(frozen=True)
class Reference:
    """The histograms that drift is measured from, counted over the training examples at `positions`."""

    positions: Indices
    bins: tuple[Bins, ...]
    tallies: tuple[Tally, ...]


def learn_reference(training: Training) -> Reference:
    """Count a histogram of every column and of every set's plain profile, whatever the model makes of them.

    In a question about the future, only the last cut-off counts: its histories are the most like today's.
    """
    forest, ends = training.forest, training.ends if training.at_cutoffs else None
    latest = np.arange(len(training)) if ends is None else np.flatnonzero(ends == ends.max())
    positions = sample(latest, _MOST_ROWS, training.rng("drift"))
    rows = training.rows[positions]
    varying = learn_encoder(forest, rows, Recipe(seed=training.seed)).features
    features: list[Own | Summary] = [Own(field) for field in range(len(forest.columns))]
    features += [Summary(position, "count") for position in range(len(forest.sets))]
    features += [feature for feature in varying if isinstance(feature, Summary)]
    bins = tuple(_learn_bins(training, feature, rows) for feature in dict.fromkeys(features))
    return Reference(positions, bins, tuple(each.tally(forest, rows) for each in bins))


def _learn_bins(training: Training, feature: Own | Summary, rows: Indices) -> Bins:
    checkpoint()
    forest = training.forest
    kind = forest.node.fields[feature.field].kind if isinstance(feature, Own) else "numeric"
    if kind == "text":
        return Bins(feature)
    if kind in ("nominal", "boolean"):
        assert isinstance(feature, Own)
        counts = forest.labels(feature.field, training.rows).counts()
        ignoring = what_to_ignore(counts, pairs_of(forest.node.fields[feature.field]))
        bins = Bins(feature, seen=tuple(merged_levels(counts, ignoring)), ignoring=ignoring)
        common = [level for level, count in bins.level_counts(forest, rows).items() if count >= _LEVEL_ROWS]
        return replace(bins, levels=tuple(common[:_MOST_LEVELS]))
    return Bins(feature, edges_of(_numbers(forest, feature, rows)))


def edges_of(present: Floats) -> Floats:
    """Where to cut sorted numbers: just above each quantile, and just below a value that fills a bin alone."""
    if not len(present):
        return present
    count = int(np.clip(len(present) // _BIN_ROWS, 2, _MOST_BINS))
    quantiles = present[np.arange(count + 1) * (len(present) - 1) // count]
    inner, tied = quantiles[1:-1], quantiles[1:][quantiles[1:] == quantiles[:-1]]
    return np.union1d(inner + _ROUNDING * (1 + np.abs(inner)), tied - _ROUNDING * (1 + np.abs(tied)))


def _numbers(forest: Forest, feature: Own | Summary, rows: Indices) -> Floats:
    values = values_of(forest, feature, rows)
    return np.sort(values[np.isfinite(values)])


def stability(then: Tally, now: Tally, attributes: int) -> tuple[float, float]:
    """The population stability index, Σ (q − p) · log(q / p), and the most that chance gives any of the attributes.

    Between two samples of one population, the index is about χ² × (1/n + 1/m). Each side gets a row more for each
    bin, shared out as both are together, so that an empty bin has a logarithm and equal shares still give 0.

    >>> then, now = Tally(indices([5000, 5000, 0]), None), Tally(indices([8000, 2000, 0]), None)
    >>> np.round(stability(then, now, attributes=1), 3).tolist()
    [0.416, 0.001]
    """
    counts = np.stack([then.counts, now.counts])[:, then.counts + now.counts > 0]
    sizes, bins = counts.sum(axis=1, keepdims=True), counts.shape[1]
    shares = (counts + bins * counts.sum(axis=0) / sizes.sum()) / (sizes + bins)
    # Neither side can tell a share below half a row from none.
    before, after = np.maximum(shares, 0.5 / sizes.max())
    noise = chdtri(max(bins - 1, 1), _FALSE_ALARMS / attributes) * (1 / sizes).sum()
    return float(np.sum((after - before) * np.log(after / before))), float(noise)
