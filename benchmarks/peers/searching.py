"""The peers that only measure distances: the `gower` package, and scikit-learn's brute-force search."""

from functools import partial
from pathlib import Path
from statistics import median
from timeit import repeat, timeit
from typing import Any

import gower
import numpy as np
from sklearn.neighbors import NearestNeighbors

from benchmarks.peers.features import features_of
from benchmarks.peers.tables import read_tables
from benchmarks.sets import DataSet

QUERIES, NEIGHBOURS = 200, 10


def time_gower(folder: Path, threads: int) -> dict[str, Any]:
    """Reads `rows.npz` and leaves `distances.npy`. Levels are given as numbers, on which the package is fastest."""
    given = np.load(folder / "rows.npz")
    measure = partial(gower.gower_matrix, given["a"], given["b"], cat_features=given["nominal"])
    np.save(folder / "distances.npy", measure())
    return {"seconds": min(repeat(measure, number=1, repeat=3))}


def time_neighbours(folder: Path, threads: int) -> dict[str, Any]:
    """The median time of one query on the joined table, in whichever precision is faster."""
    data = DataSet.read(folder)
    frame = features_of(data, read_tables(data))
    frame = frame.loc[:, frame.nunique(dropna=False) > 1]
    frame = frame.assign(**{name: frame[name].cat.codes.astype(float) for name in frame.select_dtypes("category")})
    scaled = ((frame - frame.min()) / (frame.max() - frame.min())).fillna(0.5)
    queries, medians = np.random.default_rng(0).integers(len(frame), size=QUERIES), []
    for precision in (np.float32, np.float64):
        rows = np.ascontiguousarray(scaled, precision)
        # One more, as the first that it finds is the query itself.
        search = NearestNeighbors(n_neighbors=NEIGHBOURS + 1, algorithm="brute", metric="manhattan").fit(rows)
        medians.append(median(timeit(partial(search.kneighbors, rows[[row]]), number=1) for row in queries))
    return {"seconds": min(medians), "rows": len(frame), "columns": frame.shape[1]}
