"""The parts of `auto`, each against its definition or a library's version of it."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import random_array
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor

from kinwise.engine.arrays import indices
from kinwise.engine.features.encoder import Recipe, learn_encoder
from kinwise.engine.kernels import MISSING
from kinwise.engine.kernels.growing import bin_by_rank, flag_bins, grow
from kinwise.engine.kernels.linear import descend
from kinwise.engine.kernels.trees import send_down
from kinwise.engine.measures.distance import Side
from kinwise.engine.measures.pruning import Pruner
from kinwise.engine.measures.trees import Likeness, Trees
from kinwise.learn.auto.boosting import Binned, Booster, Size, try_boosting
from kinwise.learn.auto.losses import goals_of
from kinwise.learn.auto.network import Neurons
from kinwise.learn.auto.nystrom import Nystrom
from kinwise.learn.explain.parts import distance_parts
from kinwise.learn.validation.splits import Split
from tests.helpers.forests import forest, training

HALVES = Split(np.arange(1000), np.arange(1000, 2000))


def uneven(classes=0):
    """A long tail, gaps that tell, a column with many levels and an interaction. Returns the raw numbers too."""
    rng = np.random.default_rng(0)
    x, code = rng.normal(size=(2000, 4)), rng.integers(30, size=2000)
    x[rng.random(2000) < 0.2, 2] = np.nan
    y = np.exp(x[:, 0] / 2 + (x[:, 1] > 0) * x[:, 3] / 2 + np.isnan(x[:, 2]) + rng.normal(size=2000) / 5)
    root = forest(code=[f"c{n}" for n in code], **{f"x{k}": column for k, column in enumerate(x.T)})
    data = training(root, np.digitize(y, [1, 2][: classes - 1]) if classes else y, classes)
    return data, learn_encoder(root, data.rows, Recipe(ranked=True)), x


def boosted(data, encoder, goal):
    size = Size.suiting(1000, goal.targets.shape[1])
    booster = Booster(Binned.of(encoder, data.examples().encoded(encoder)), goal, HALVES, size, data.rng("test"))
    return booster, try_boosting([booster], size, booster.constant_loss())[1]


@pytest.mark.parametrize("seed", range(3))
def test_a_tree_makes_the_splits_that_scikit_learns_makes(seed):
    rng = np.random.default_rng(seed)
    bins = rng.integers(0, 31, (6, 500)).astype(np.uint8)
    bins[2] = 30 * (bins[2] > 20)
    wanted = (np.sin(bins[0] / 5) * (bins[4] > 12) + bins[2] / 30 + rng.normal(size=500) / 4).astype(np.float32)
    rows, ones = np.arange(500, dtype=np.uint32), np.ones(500, np.float32)

    nodes = grow(bins, 32, flag_bins(bins, 32), np.arange(6), rows, wanted, ones, -np.ones((15, 6)), 10, 0)
    leaves = send_down(bins, 32, nodes)

    theirs = DecisionTreeRegressor(max_leaf_nodes=8, min_samples_leaf=10).fit(bins.T, wanted).apply(bins.T)
    assert len(set(zip(leaves, theirs, strict=True))) == len(set(leaves)) == 8


@pytest.mark.parametrize("count", [0, 1, 64, 300])
def test_rows_end_where_following_each_split_leads_them(count):
    """One column has more thresholds than a byte can number, and some values lie on one."""
    rng, nodes = np.random.default_rng(count), np.tile(np.arange(15), 100)
    roots, inner, cuts = 15 * np.arange(100), nodes < 7, rng.random(1500, "f4")
    columns = np.where(inner, rng.choice(3, 1500, p=[0.8, 0.1, 0.1]), -1)
    trees = Trees(roots, columns, cuts, rng.random(1500) < 0.5, inner * (np.repeat(roots, 15) + 2 * nodes + 1))
    values = np.where(rng.random((count, 3)) < 0.1, np.float32(MISSING), rng.choice(cuts, (count, 3)))

    ends = np.tile(roots[:, None], count)
    for _ in range(3):
        seen = values[np.arange(count), columns[ends]]
        ends = trees.children[ends] + np.where(seen > 1, ~trees.gaps_left[ends], seen >= cuts[ends])
    assert np.array_equal(trees.leaves_of(values, np.arange(count)), ends)


def test_bins_by_rank_are_in_order_and_of_about_equal_counts():
    values = np.random.default_rng(0).exponential(size=(2, 250))
    values[1, ::5] = np.nan

    bins = bin_by_rank(values, 8)

    assert np.array_equal(bins == 7, np.isnan(values))
    assert (np.diff(np.take_along_axis(bins, values.argsort(), 1).astype(int)) >= 0).all()
    assert np.bincount(bins[0]).tolist() == pytest.approx([0, 50, 50, 50, 50, 50], abs=1)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_stored_trees_score_encoded_rows_as_they_scored_their_bins(classes):
    data, encoder, _ = uneven(classes)

    for goal in goals_of(data):
        booster, _ = boosted(data, encoder, goal)
        said = booster.network(encoder).scores(data.take(HALVES.test).examples())
        assert said == pytest.approx(booster.held_scores(), rel=1e-3, abs=1e-4), goal.name


def test_boosting_is_as_accurate_as_scikit_learns_and_a_heavy_tail_gets_a_loss_of_its_own():
    data, encoder, x = uneven()
    truth = data.targets[HALVES.test]
    theirs = HistGradientBoostingRegressor(max_leaf_nodes=6).fit(x[:1000], data.targets[:1000]).predict(x[1000:])

    errors = {
        goal.name: np.mean((goal.offset + goal.scale * boosted(data, encoder, goal)[1][:, 0] - truth) ** 2)
        for goal in goals_of(data)
    }

    assert errors["log trees"] < errors["trees"] < 1.1 * np.mean((theirs - truth) ** 2)
    assert "log trees" not in [goal.name for goal in goals_of(replace(data, targets=np.log(data.targets)))]


def test_likeness_counts_the_trees_that_part_two_rows_and_its_parts_add_up():
    data, encoder, _ = uneven(2)
    trees = boosted(data, encoder, goals_of(data)[0])[0].network(encoder).trees.first(16)
    measure = Likeness(encoder, encoder.weights(), trees, 0.5, np.ones(5, np.float32))
    rows = data.examples().side(encoder)
    one, leaves, only_last = rows[7:8], trees.leaves(rows), np.float32([0, 0, 0, 0, 1])

    flat = replace(measure, share=0.0).between(rows, one)[:, 0]
    assert measure.between(rows, one)[:, 0] == pytest.approx((flat + (leaves != leaves[:, 7:8]).mean(axis=0)) / 2)
    for each in (measure, measure.reweighted(only_last)):
        distances = each.between(rows, one)[:, 0]
        assert each.between(one, rows)[0] == pytest.approx(distances)
        assert (each.between(rows[:20], rows)[7] == each.between(one, rows)[0]).all()
        assert distance_parts(each, rows, one).sum(axis=1) == pytest.approx(distances, abs=1e-6)
        shortlist = Pruner.of(measure, rows.rows).shortlist(each, rows.rows.take(one.chosen), np.ones(2000, bool), 9, 7)
        assert set(np.argsort(distances, kind="stable")[:10]) - {7} <= set(shortlist) | set(
            np.flatnonzero(distances == 0)
        )
        assert len(shortlist) < 50
    assert not distance_parts(measure.reweighted(only_last), rows, one)[:, :4].any()


@pytest.mark.parametrize("outputs", [1, 20])
@pytest.mark.parametrize("hinge", [False, True])
def test_descent_reaches_ridge_regression_and_the_support_vector_machine(outputs, hinge):
    rng = np.random.default_rng(0)
    matrix = random_array((200, 40), density=0.15, dtype=np.float32, rng=rng).tocsr()
    targets = np.sign(matrix @ rng.normal(size=(40, outputs)) - 0.3).astype(np.float32)
    weights, duals = np.zeros((40, outputs), np.float32), np.zeros_like(targets)

    for _ in range(100):
        parts = indices(matrix.indptr), indices(matrix.indices), matrix.data
        descend(*parts, rng.permutation(200), targets, hinge * targets, 0.5, duals, weights)

    model = LinearSVC(C=1, fit_intercept=False, tol=1e-8) if hinge else Ridge(0.5, fit_intercept=False)
    assert weights[:, -1] == pytest.approx(model.fit(matrix.toarray(), targets[:, -1]).coef_.ravel(), abs=2e-3)


def test_with_every_example_a_neuron_the_layer_is_kernel_ridge_regression():
    data, encoder, _ = uneven()
    data, split = data.take(np.arange(120)), Split(np.arange(90), np.arange(90, 120))
    examples, targets = data.examples(), np.log(data.targets)[:, None]
    neurons, side = Neurons.of(encoder, encoder.weights(), np.ones(5)), Side.of(examples.encoded(encoder))
    outputs = neurons.outputs(side, side).astype(np.float64)

    layer = Nystrom(neurons, side, data.rows, targets, data.rows, [split])
    penalty, held_out = layer.validate(0.2)

    def solved(count):
        return outputs[:, :count] @ np.linalg.solve(outputs[:count, :count] + penalty * np.eye(count), targets[:count])

    assert held_out == pytest.approx(solved(90)[90:], abs=0.02)
    assert layer.network(penalty).scores(examples) == pytest.approx(solved(120), abs=0.02)
