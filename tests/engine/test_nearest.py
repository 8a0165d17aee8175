import numpy as np
import pytest

from kinwise.engine.data.forest import Forest, Labels
from kinwise.engine.data.shape import Field, Node
from kinwise.engine.features.encoder import Recipe, learn_encoder
from kinwise.engine.kernels import MISSING
from kinwise.engine.kernels.rows import square_distances, weighted_distances
from kinwise.engine.kernels.sets import MODES
from kinwise.engine.measures import distance
from kinwise.engine.measures import measure as measures
from kinwise.engine.measures.distance import Side, distances
from kinwise.engine.measures.measure import Weighted, nearest
from kinwise.engine.measures.pruning import Pruner
from tests.helpers.forests import random_forest


def flat(rng, size, width):
    """Few distinct values, so that distances tie; every third column is nominal, and some values are missing."""
    kinds = ["numeric" if k % 3 else "nominal" for k in range(width)]
    columns = [
        Labels(rng.integers(-1, 3, size), ["a", "b", "c"])
        if kind == "nominal"
        else np.where(rng.random(size) < 0.1, np.nan, rng.integers(8, size=size))
        for kind in kinds
    ]
    node = Node((), "t", tuple(Field((), f"x{k}", kind) for k, kind in enumerate(kinds)))
    forest, everyone = Forest(node, size, tuple(columns)), np.arange(size)
    encoder = learn_encoder(forest, everyone, Recipe())
    return Weighted(encoder, (rng.random(width) ** 4).astype("f4")), encoder.encode(forest, everyone)


@pytest.mark.parametrize("k", [1, 7, 299, 320])
def test_the_nearest_are_those_of_a_stable_sort(k, monkeypatch):
    monkeypatch.setattr(measures, "BLOCK_PAIRS", 500)
    measure, rows = flat(np.random.default_rng(k), 300, 2)
    side = Side.of(rows)
    matrix = measure.between(side, side[:9]).T.copy()
    np.fill_diagonal(matrix, np.inf)
    order = np.argsort(matrix, axis=1, kind="stable")[:, : min(k, 299)]

    found, gaps = nearest(measure.between, side, side[:9], k, np.arange(9))

    assert (found[:, :299] == order).all()
    assert (gaps[:, :299] == np.take_along_axis(matrix, order, 1)).all()
    assert (found[:, 299:] == -1).all()
    assert np.isinf(gaps[:, 299:]).all()


@pytest.mark.parametrize("width", [0, 1, 3, 4, 9, 40])
@pytest.mark.parametrize(("k", "share"), [(1, 1), (10, 0.5), (700, 1), (10, 0.002), (3, 0)])
def test_a_pruner_keeps_the_nearest_rows_and_their_ties(width, k, share):
    rng = np.random.default_rng([width, k])
    made_for, rows = flat(rng, 1500, width)
    pruner, allowed = Pruner.of(made_for, rows), rng.random(1500) < share
    for own, factors in ((-1, np.ones(width)), (1499, rng.integers(3, size=width)), (600, np.ones(width))):
        measure, query = made_for.reweighted(factors.astype("f4")), rows.take(np.array([own]))
        gaps = measure.between(Side.of(rows), Side.of(query))[:, 0]
        passing = np.setdiff1d(np.flatnonzero(allowed), [own])
        last = np.sort(gaps[passing])[:k].max(initial=0)

        kept = pruner.shortlist(measure, query, allowed, k, own)

        assert set(passing[gaps[passing] <= last]) <= set(kept) <= set(passing[gaps[passing] <= last * 1.001])
        assert (np.diff(kept) > 0).all()


@pytest.mark.parametrize(("count", "width"), [(1, 1), (31, 0), (33, 5), (100, 7)])
def test_one_triangle_gives_the_bits_of_the_whole_square(count, width):
    rng = np.random.default_rng(count)
    guarded, everyone, whole = np.arange(width) % 2 == 0, np.arange(count), np.empty((count, count), "f4")
    values = np.where(guarded & (rng.random((count, width)) < 0.2), MISSING, rng.random((count, width))).astype("f4")
    weights = rng.random((1, width), "f4")
    weighted_distances(values, everyone, values, everyone, guarded, weights, 0 * everyone, whole.ravel(), count)

    assert (square_distances(values, guarded, weights) == whole).all()


@pytest.mark.parametrize("mode", MODES)
def test_sets_matched_against_themselves_give_the_bits_of_a_copy(mode, monkeypatch):
    monkeypatch.setattr(distance, "_PAIRS", 200)
    forest, everyone = random_forest(np.random.default_rng(4), 30), np.arange(30)
    encoder = learn_encoder(forest, everyone, Recipe(mode))
    side, copy = (Side.of(encoder.encode(forest, everyone)) for _ in range(2))
    weights = encoder.weights()

    assert (distances(encoder, side, side, weights) == distances(encoder, side, copy, weights)).all()
