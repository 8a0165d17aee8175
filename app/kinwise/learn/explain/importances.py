"""Importances: the held-out loss that is gained by shuffling one column among the held-out rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kinwise.engine.arrays import Flags, Floats, Indices
from kinwise.engine.data.rows import Rows
from kinwise.engine.data.shape import Attribute
from kinwise.engine.features.encoder import Encoder
from kinwise.engine.kernels import MISSING_GAP
from kinwise.learn.explain.column_groups import ColumnGroups, is_landmark
from kinwise.learn.fitting import Predictor
from kinwise.learn.knn import Neighbours
from kinwise.learn.protocol import Training
from kinwise.learn.validation.samples import stratified_sample
from kinwise.learn.validation.splits import Split

_BUDGET = 5e9  # Attribute comparisons for all folds together.
_BUDGET_PER_EXAMPLE = 3e5  # Larger data takes longer to learn, so it can afford this many more.
_FEWEST_ROWS = 100  # The rows that are scored for each column whatever the cost, since fewer give mostly noise.
_MOST_ROWS = 2000  # The most that are scored, since only the order of the columns is needed.
_MOST_NEURONS = 1000  # Only nearest neighbours compare an example with many more rows than this.
_MOST_SHUFFLES = 4  # A small fold is shuffled up to this often, to average out the luck of one shuffle.
_MOST_OUTPUTS = 2**24  # The outputs for all columns, rows and classes are held at once: 128 MB.
# A whole set has no number to correlate. It speaks for itself unless its count follows the outputs better than this.
_WHOLE_SET = 0.5


@dataclass(frozen=True)
class Importance:
    attribute: Attribute
    importance: float


@dataclass(frozen=True)
class Shuffled:
    """What one fold found on its `rows`: the loss that each attribute's column added, and how well each attribute's
    changes followed those of the outputs."""

    rows: int
    attributes: list[Attribute]
    gains: Floats
    fits: Floats


def shuffle_columns(predictor: Predictor, training: Training, split: Split, folds: int) -> Shuffled:
    """Shuffle each column in turn among the split's test rows. `predictor` was fitted on its training part."""
    encoders = predictor.encoders
    groups = ColumnGroups(encoders)
    anchors = len(split.train) if isinstance(predictor.scorer, Neighbours) else min(len(split.train), _MOST_NEURONS)
    mixed, matching = (anchors * work for work in training.take(split.train).pair_work(encoders))
    affordable = (_BUDGET + _BUDGET_PER_EXAMPLE * len(training)) / ((len(groups) + 1) * mixed + matching)
    most = min(_MOST_ROWS, _MOST_OUTPUTS // ((len(groups) + 1) * max(training.classes, 1)))
    count = int(max(min(affordable, most), _FEWEST_ROWS) / folds)
    test = training.take(split.test)
    test = test.take(stratified_sample(test, count, "importances"))
    examples, rng = test.examples(), training.rng("shuffles")
    rows = {encoder: examples.encoded(encoder) for encoder in encoders}
    hosts = np.concatenate([rng.permutation(len(test)) for _ in range(min(count // len(test), _MOST_SHUFFLES))])
    # Each takes from the next in a shuffled ring, so that no row is wasted on keeping its own values.
    donors = np.roll(hosts.reshape(-1, len(test)), 1, axis=1).ravel()
    shuffled = np.repeat(np.arange(-1, len(groups)), len(hosts))

    def given(block: slice) -> Flags:
        return shuffled[block, None] == groups.owners

    sides = np.tile(hosts, len(groups) + 1), np.tile(donors, len(groups) + 1)
    outputs = groups.outputs(predictor, rows, *sides, given).reshape(len(groups) + 1, len(hosts), -1)
    losses = _losses(outputs, test.take(hosts))
    fits = _fits(groups, rows, hosts, donors, outputs[1:] - outputs[0])
    return Shuffled(len(test), groups.attributes, (losses[1:] - losses[0])[groups.owners], fits)


def _losses(outputs: Floats, truth: Training) -> Floats:
    if not truth.classes:
        return np.mean((outputs[:, :, 0] - truth.targets) ** 2, axis=1)
    return -np.log(np.maximum(outputs[:, np.arange(len(truth)), truth.labels], 1e-15)).mean(axis=1)


def _fits(groups: ColumnGroups, rows: dict[Encoder, Rows], hosts: Indices, donors: Indices, moves: Floats) -> Floats:
    """For each attribute, r² of its change with that of the outputs, plus r² of the sizes of both."""
    fits = np.full(len(groups.attributes), _WHOLE_SET)
    for encoder, encoded in rows.items():
        changes = encoded.values[donors].astype(np.float64) - encoded.values[hosts]
        changes[np.abs(changes) > MISSING_GAP] = 0
        numbers = groups.numbers[encoder][: len(encoder.features)]
        owners = np.where(list(map(is_landmark, encoder.features)), -1, groups.owners[numbers])
        for group in np.unique(owners[owners >= 0]):
            own, move = changes[:, owners == group], moves[group]
            sizes = (size - size.mean(axis=0) for size in (np.abs(own), np.abs(move)))
            fits[numbers[owners == group]] = _followed(own, move) + _followed(*sizes)
    return fits


def _followed(changes: Floats, moves: Floats) -> Floats:
    lengths = np.linalg.norm(changes, axis=0) * np.linalg.norm(moves)
    # Not by BLAS, whose last digits depend on a column's place: of attributes that change alike, the first must win.
    products = np.einsum("ik,io->ko", changes, moves)
    return np.sum((products / np.where(lengths, lengths, 1)[:, None]) ** 2, axis=1)


def rank_columns(folds: Sequence[Shuffled], encoders: Sequence[Encoder]) -> tuple[Importance, ...]:
    """Each column that these encoders read, under the name of its most telling attribute; the largest first."""
    total = sum(fold.rows for fold in folds)
    gains: Counter = Counter()
    fits: Counter = Counter()
    for fold in folds:
        share, pairs = fold.rows / total, zip(fold.attributes, fold.gains, strict=True)
        gains.update({(attribute.path, attribute.column): share * gain for attribute, gain in pairs})
        fits.update(dict(zip(map(_unnamed, fold.attributes), share * fold.fits, strict=True)))
    groups = ColumnGroups(encoders)
    found = [
        Importance(
            max((groups.attributes[a] for a in groups.names(p)), key=lambda a: fits[_unnamed(a)]),
            float(gains[column]),
        )
        for p, column in enumerate(groups.columns)
    ]
    return tuple(sorted(found, key=lambda each: -each.importance))


def _unnamed(attribute: Attribute) -> Attribute:
    """The attribute without its name, since each fold's witnesses differ in the values that name them."""
    return replace(attribute, name="")
