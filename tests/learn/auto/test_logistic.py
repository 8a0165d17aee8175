from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from kinwise.engine.kernels import MISSING
from kinwise.learn.auto import fits, timed
from kinwise.learn.auto.logistic import Logistic, tree_weights
from kinwise.learn.fitting import fit
from kinwise.learn.protocol import Params
from tests.helpers.forests import forest, training


@pytest.fixture
def small(monkeypatch):
    for name, size in {"DENSE": 500, "COARSE_NEURONS": 150, "_LOGISTIC_SAMPLE": 1000}.items():
        monkeypatch.setattr(timed, name, size)
    monkeypatch.setattr(fits, "_BLOCKS", 1)


def rare(classes=3):
    """The odds of class 1 rise with x0 + x1, and those of class 2 fall. The other columns are noise."""
    rng = np.random.default_rng(0)
    x, times = rng.random((8, 3000)), np.arange(3000.0) % 10
    level = x[0] + x[1] - 1 + rng.logistic(scale=0.1, size=3000)
    labels = (level > 0.82) + 2.0 * (level < -0.82)
    root = forest(**{f"x{k}": column for k, column in enumerate(x)})
    return training(root, labels, classes, times=times, ends=times + 1)


def is_logistic(fitted):
    (network,) = fitted.predictor.scorer.networks
    return len(network.rows) == timed.COARSE_NEURONS


def test_the_layer_is_a_penalised_logistic_regression_even_with_duplicate_neurons():
    rng = np.random.default_rng(0)
    x, sizes = rng.normal(size=(300, 4)), rng.integers(1, 4, 300)
    labels = (x[:, :3] + rng.normal(size=(300, 3))).argmax(axis=1)
    # With products as outputs, the penalty is that of a linear model.
    neurons = np.tile(np.eye(4), (2, 1))
    hidden = (x @ neurons.T).astype(np.float32)

    layer = Logistic(neurons @ neurons.T, hidden.copy(), np.eye(3)[labels] * sizes[:, None]).layer(5.0)

    expected = LogisticRegression(C=1 / 5, tol=1e-8).fit(x, labels, sizes).decision_function(x)
    said = layer.apply(hidden)
    assert said - said.mean(axis=1, keepdims=True) == pytest.approx(expected, abs=0.03)


def test_trees_share_out_the_flat_weights_and_see_past_missing_values():
    rng = np.random.default_rng(0)
    values = rng.random((400, 3), np.float32)
    labels = (values[:, 1] > 0.7) * 1
    values[::10, 1] = MISSING

    weights = tree_weights(values, labels, np.array([1.0, 1.0, 1.0, 7.0]), rng)

    assert weights[1] > 2.4
    assert (weights[:3].sum(), weights[3]) == pytest.approx((3, 7))
    for useless in (values[:, :0], 0 * values):
        assert tree_weights(useless, labels, np.ones(4), rng).tolist() == [1] * 4


@pytest.mark.parametrize("classes", [3, 4])
def test_rare_classes_get_a_calibrated_logistic_network(small, classes):
    data = rare(classes)

    fitted = fit("auto", data, Params())

    assert is_logistic(fitted)
    said = fitted.predictor.predict(data.examples()).values
    assert said.mean(axis=0) == pytest.approx(data.outputs().mean(axis=0), abs=0.01)
    assert min(roc_auc_score(data.labels == label, said[:, label]) for label in (1, 2)) > 0.93


def test_the_ridge_network_stays_where_it_does_better_after_the_split(small, monkeypatch):
    monkeypatch.setattr(timed, "tree_weights", lambda values, labels, weights, rng: 1.0 * (np.arange(8) > 1))

    assert not is_logistic(fit("auto", rare(), Params()))


def test_the_ridge_network_stays_where_a_class_first_comes_after_the_split(small):
    data = rare()

    assert not is_logistic(fit("auto", replace(data, targets=data.targets % np.where(data.times < 9, 2, 3)), Params()))
