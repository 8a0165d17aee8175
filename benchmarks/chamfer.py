"""`chamfer` between all of Musk2's molecules, against `cdist` with a NumPy reduction. Both have one thread."""

from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
from pyarrow import csv
from scipy.spatial.distance import cdist

from benchmarks.kernel import agreement, best_times, numeric_fields, unit_range
from benchmarks.report import table
from benchmarks.sets import DataSet
from kinwise.engine.arrays import Floats, Indices, offsets_of
from kinwise.engine.data.forest import Forest, Sets
from kinwise.engine.data.shape import Node
from kinwise.engine.features.encoder import Encoder, Recipe, learn_encoder
from kinwise.engine.measures.distance import Side, distances
from kinwise.engine.threads import use_threads

RUNS = 3


def run(folder: Path) -> str:
    use_threads(1)
    numbers, offsets = _read(DataSet.read(folder / "musk2"))
    encoder, side = encoded(numbers, offsets)
    ours, theirs = partial(distances, encoder, side, side, encoder.weights()), partial(reduced_cdist, numbers, offsets)
    gap = agreement(ours(), theirs(), numbers.shape[1])
    kinwise, scipy = best_times(ours, theirs, RUNS)
    row = [f"{len(side)}", f"{len(numbers):,}", f"{kinwise:.3f} s", f"{scipy:.3f} s", f"{scipy / kinwise:.1f}×"]
    headings = ["sets", "rows", "Kinwise", "`cdist` and NumPy", "speed-up", "largest difference"]
    return table(headings, [[*row, f"{gap:.0e}"]], threads=1)


def encoded(numbers: Floats, offsets: Indices) -> tuple[Encoder, Side]:
    """Examples that are nothing but their sets, with `max_set_size` high enough that every row is read."""
    child = Node(("row",), "row", numeric_fields(numbers.shape[1], ("row",)))
    everything = np.arange(len(offsets) - 1)
    sets = Sets(everything, offsets, Forest(child, len(numbers), tuple(numbers.T.copy())))
    forest = Forest(Node((), "example", (), (child,)), len(everything), (), (sets,))
    encoder = learn_encoder(forest, everything, Recipe("chamfer", max_set_size=int(np.diff(offsets).max())))
    return encoder, Side.of(encoder.encode(forest, everything))


def reduced_cdist(numbers: Floats, offsets: Indices) -> Floats:
    """One call of `cdist` for each set, against itself and all later ones. The distance is symmetric."""
    sizes = np.diff(offsets)
    out = np.empty((len(sizes), len(sizes)))
    for i, (start, stop) in enumerate(pairwise(offsets)):
        pairs, starts = cdist(numbers[start:stop], numbers[start:], "cityblock"), offsets[i:-1] - start
        there = np.minimum.reduceat(pairs, starts, axis=1).mean(axis=0)
        back = np.add.reduceat(pairs.min(axis=0), starts) / sizes[i:]
        out[i, i:] = out[i:, i] = (there + back) / 2
    return out


def _read(data: DataSet) -> tuple[Floats, Indices]:
    (link,) = data.schema["foreign_keys"]
    (owner,) = link["columns"]
    rows = csv.read_csv(data.files[link["table"]]).sort_by(owner)
    values = rows.drop_columns([owner, *data.schema["tables"][link["table"]]["primary_key"]])
    sizes = np.unique(rows[owner].to_numpy(), return_counts=True)[1]
    return unit_range(np.column_stack([column.to_numpy() for column in values.columns])), offsets_of(sizes)
