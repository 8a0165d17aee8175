"""What both papers' models learn without `paper`."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from kinwise.engine.data.shape import WeightRule
from kinwise.engine.kernels import MISSING_GAP
from kinwise.learn.fitting import fit
from kinwise.learn.protocol import Params
from tests.helpers.forests import blobs, forest, training


@pytest.fixture(scope="module")
def faults():
    """A rare class with two causes, `heat` and `wear`, among columns of noise. Few rows have an `extra`."""
    rng = np.random.default_rng(0)
    heat, wear, *noise = rng.random((22, 1600))
    extra = np.where(rng.random(1600) < 0.2, rng.random(1600), np.nan)
    table = forest(heat=heat, wear=wear, extra=extra, **{f"noise{k}": each for k, each in enumerate(noise)})
    data = training(table, (heat > 0.95) | (wear > 0.95))
    return data.take(np.arange(800)), data.take(np.arange(800, 1600))


@pytest.fixture(scope="module")
def local(faults):
    return fit("lfw-rnpc", faults[0], Params()).predictor


def auc(predictor, data):
    return roc_auc_score(data.labels, predictor.predict(data.examples()).values[:, 1])


def test_each_cause_of_a_rare_class_has_a_prototype_that_weighs_it_most(faults, local):
    held = local.scorer.prototypes(faults[0])

    assert set(held.weights[held.labels == 1].argmax(axis=1)) == {0, 1}
    assert auc(local, faults[1]) > 0.97


def test_prototypes_are_few_real_rows_whose_members_are_mostly_of_their_class(faults, local):
    data, held = faults[0], local.scorer.prototypes(faults[0])
    agreeing = np.bincount(held.regions, held.labels[held.regions] == data.labels) / np.bincount(held.regions)

    assert len(held.positions) <= 25
    assert (data.labels[held.positions] == held.labels).all()
    assert agreeing.min() > 0.5


def test_a_prototype_weighs_a_few_values_that_it_has(faults, local):
    held = local.scorer.prototypes(faults[0])
    lacking = held.rows.values > MISSING_GAP

    assert np.count_nonzero(held.weights, axis=1).max() <= 8
    assert lacking.any()
    assert not held.weights[lacking].any()


def test_snn_weighs_the_telling_columns(faults):
    predictor = fit("snn", faults[0], Params()).predictor

    assert predictor.scorer.similarity.shares[:2].sum() > 0.5
    assert auc(predictor, faults[1]) > 0.95


def test_without_z_all_prototypes_share_their_weights_and_a_weight_of_0_stays():
    data = blobs(np.random.default_rng(0), 90)
    barred = training(data.forest, data.targets, rules=(WeightRule((), "x", 0.0),))

    shared = fit("lfw-rnpc", data, Params(z=0, iterations=4)).predictor.scorer.measure
    without = fit("lfw-rnpc", barred, Params(iterations=4)).predictor.scorer.measure

    assert (shared.weights == shared.weights[0]).all()
    assert not without.weights[:, [each.column == "x" for each in without.encoder.attributes]].any()


@pytest.mark.parametrize("algorithm", ["lfw-rnpc", "snn"])
def test_a_code_with_many_levels_is_read_by_its_score(algorithm):
    rng = np.random.default_rng(0)
    codes = rng.integers(80, size=900)
    data = training(forest(code=[f"c{each}" for each in codes], x=rng.random(900)), codes % 2)

    predictor = fit(algorithm, data.take(np.arange(600)), Params(max_prototypes=6)).predictor

    assert auc(predictor, data.take(np.arange(600, 900))) > 0.95


@pytest.mark.parametrize("algorithm", ["lfw-rnpc", "snn"])
def test_weights_that_were_fitted_to_noise_make_no_model_sure(algorithm):
    rng = np.random.default_rng(0)
    data = training(forest(**{f"x{k}": rng.random(400) for k in range(150)}), np.arange(400) % 2)

    predictor = fit(algorithm, data.take(np.arange(100)), Params()).predictor

    assert predictor.predict(data.take(np.arange(100, 400)).examples()).values[:, 1].std() < 0.15


@pytest.mark.parametrize("seed", range(3))
def test_every_class_has_a_prototype_within_the_cap_however_rare_it_is(seed):
    labels = np.repeat([0, 1, 2, 3], [190, 6, 3, 1])
    data = training(forest(x=np.random.default_rng(seed).random(200)), labels, classes=4, seed=seed)

    scorer = fit("lfw-rnpc", data, Params(iterations=1 + seed, max_prototypes=5)).predictor.scorer

    assert set(scorer.labels) == {0, 1, 2, 3}
    assert len(scorer.sites) <= 5


@pytest.mark.parametrize(("paired", "chosen"), [(True, "chamfer"), (False, "profile")])
def test_prototypes_match_sets_only_where_summaries_miss_the_signal(paired, chosen):
    rng, labels, x = np.random.default_rng(0), np.arange(80) % 2, np.tile([0.0, 1.0], 80)
    y = np.abs(paired * x - np.repeat(labels, 2)) + rng.normal(scale=0.05 if paired else 0.6, size=160)
    point = forest(("point",), x=x + rng.normal(scale=0.05, size=160), y=y)

    fitted = fit("lfw-rnpc", training(forest(sets=[([2] * 80, point)]), labels), Params(iterations=5))

    assert fitted.params["set_distance"] == chosen


def test_only_a_prototype_that_has_a_rare_kind_of_row_weighs_it():
    rng, labels = np.random.default_rng(0), np.arange(200) % 8 == 0
    fine = forest(("fine",), amount=1 + rng.random(50))
    data = training(forest(sets=[(2 * labels, fine)], x=rng.random(200), y=rng.random(200)), labels)

    predictor = fit("lfw-rnpc", data, Params(set_distance="profile")).predictor

    held = predictor.scorer.prototypes(data)
    assert (held.weights[:, 2:].any(axis=1) == held.labels).all()
    assert auc(predictor, data) > 0.99
