import numpy as np
import pytest
from scipy.special import expit
from sklearn import metrics

from kinwise.learn import fitting
from kinwise.learn.calibration import calibrate
from kinwise.learn.fitting import ALGORITHMS, fit
from kinwise.learn.held_out import Decision
from kinwise.learn.papers import snn
from kinwise.learn.protocol import Params
from kinwise.learn.validation.metrics import classification_metrics, regression_metrics
from kinwise.learn.validation.splits import held_out, stratified
from tests.helpers.forests import blobs, forest, training


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("classes", [2, 4])
def test_every_algorithm_learns_separate_classes(algorithm, classes):
    data = blobs(np.random.default_rng(0), 400, classes, noise=1)
    new = data.take(np.arange(300, 400))

    probabilities = fit(algorithm, data.take(np.arange(300)), Params()).predictor.predict(new.examples()).values

    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert np.mean(probabilities.argmax(axis=1) == new.labels) > 0.88


@pytest.mark.parametrize("algorithm", ["auto", "knn", "snn"])
def test_regression_is_close_and_its_intervals_cover(algorithm):
    rng = np.random.default_rng(0)
    x, y = rng.random((2, 3000))
    data = training(forest(x=x, y=y), np.sin(5 * x) + y + rng.normal(scale=0.1, size=3000), classes=0)
    new = data.take(np.arange(400, 3000))

    estimates = fit(algorithm, data.take(np.arange(400)), Params()).predictor.predict(new.examples())

    found = regression_metrics(new.targets, estimates.values[:, 0], estimates.interval)
    assert found["r2"] > 0.95
    assert 0.86 < found["coverage"] < 0.94


@pytest.mark.parametrize("algorithm", ["knn", "snn"])
def test_matching_is_chosen_where_only_it_finds_the_signal(algorithm):
    rng = np.random.default_rng(0)
    labels = np.arange(80) % 2
    x = np.tile([0.0, 1.0], 80)
    # Both classes have the same summaries of each column. They differ in which values share a row.
    y = np.abs(x - np.repeat(labels, 2))
    point = forest(("point",), x=x + rng.normal(scale=0.05, size=160), y=y + rng.normal(scale=0.05, size=160))

    fitted = fit(algorithm, training(forest(sets=[([2] * 80, point)]), labels), Params())

    assert fitted.params["set_distance"] == "chamfer"
    assert (fitted.validation.values.argmax(axis=1) == labels[fitted.validated]).all()


def test_knn_votes_by_inverse_distance_and_never_with_the_row_itself():
    data = training(forest(x=[0, 1, 3, 10]), [10, 20, 50, 0], classes=0)

    estimates = fit("knn", data, Params(k=2)).predictor.predict(data.examples(), own=np.arange(4))

    assert estimates.values[1, 0] == pytest.approx((10 / 1 + 50 / 2) / (1 / 1 + 1 / 2), abs=1e-3)


def test_large_data_takes_the_sampled_and_blocked_paths_and_still_learns(monkeypatch):
    monkeypatch.setattr(snn, "_SAMPLE", 100)
    monkeypatch.setattr(snn, "BLOCK_PAIRS", 1000)
    data = blobs(np.random.default_rng(0), 600)
    predictor = fit("snn", data, Params()).predictor
    whole = predictor.predict(data.examples()).values

    monkeypatch.setattr(fitting, "_BLOCK", 64)

    assert predictor.predict(data.examples()).values == pytest.approx(whole)
    assert np.mean(whole.argmax(axis=1) == data.labels) > 0.95


def test_calibration_recovers_the_true_probabilities():
    rng = np.random.default_rng(0)
    score = rng.normal(size=20_000)
    truth = expit(2 * score - 1)
    scores = np.stack([-score, score], axis=1) / 50

    head = calibrate(scores, (rng.random(20_000) < truth).astype(int))

    assert head.probabilities(scores)[:, 1] == pytest.approx(truth, abs=0.02)


def test_scores_that_point_the_wrong_way_give_the_class_shares():
    labels = np.array([0.0] * 75 + [1.0] * 25)
    scores = np.stack([labels, 1 - labels], axis=1)

    assert calibrate(scores, labels.astype(int)).probabilities(scores)[:, 1] == pytest.approx(0.25, abs=0.01)


@pytest.mark.parametrize("levels", [1, 4, 1000])
def test_metrics_are_those_of_scikit_learn_however_many_scores_tie(levels):
    rng = np.random.default_rng(levels)
    labels, said = rng.integers(2, size=70), rng.integers(levels, size=70) / levels
    decided = (said > 0.4).astype(int)

    found = classification_metrics(labels, np.column_stack([1 - said, said]), decided, positive=1)

    assert found["auc"] == pytest.approx(metrics.roc_auc_score(labels, said), abs=1e-14)
    assert found["average_precision"] == pytest.approx(metrics.average_precision_score(labels, said), abs=1e-14)
    assert found["balanced_accuracy"] == metrics.balanced_accuracy_score(labels, decided)


def test_metrics_of_two_classes_by_hand():
    labels, p = np.array([0, 0, 1, 1]), np.array([0.1, 0.6, 0.4, 0.8])
    probabilities = np.stack([1 - p, p], axis=1)

    found = classification_metrics(labels, probabilities, Decision().of(probabilities), positive=1)

    assert found == pytest.approx(
        {
            "accuracy": 0.5,
            "balanced_accuracy": 0.5,
            "auc": 0.75,
            "average_precision": (1 + 2 / 3) / 2,
            "log_loss": -np.log([0.9, 0.4, 0.4, 0.8]).mean(),
            "brier": (0.01 + 0.36 + 0.36 + 0.04) / 4,
            "calibration_error": (0.1 + 0.6 + 0.6 + 0.2) / 4,
        }
    )
    assert Decision(positive=1, threshold=0.4).of(probabilities).tolist() == [0, 1, 1, 1]


def test_stratified_folds_spread_each_class_evenly():
    labels = np.repeat([0.0, 1.0, 2.0], [53, 21, 3])

    for seed in range(20):
        folds = stratified(training(forest(x=labels), labels, classes=3), 5, np.random.default_rng(seed))
        assert [np.ptp(np.bincount(folds[labels == c], minlength=5)) for c in range(3)] == [1, 1, 1]
        assert np.ptp(np.bincount(folds)) == 1


def test_under_as_of_rows_are_scored_only_from_earlier_ones():
    times = np.random.default_rng(0).integers(0, 30, 200).astype(float)

    method, splits = held_out(training(forest(x=times), np.arange(200) % 2, times=times), np.arange(200))

    assert method.startswith("by time")
    assert len(splits) == 3
    assert all(times[split.train].max() < times[split.test].min() for split in splits)
