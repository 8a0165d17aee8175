from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import r2_score, roc_auc_score

from kinwise.learn.fitting import fit
from kinwise.learn.protocol import Params
from kinwise.learn.validation.samples import balanced
from kinwise.learn.validation.splits import inner_split
from tests.helpers.forests import forest, training

CASES = [(name, classes) for name in ("auto", "knn", "snn", "lfw-rnpc") for classes in (2, 0)]
CASES.remove(("lfw-rnpc", 0))


def panel(rows=60, cutoffs=16, within=4, classes=2, signal=0.0):
    """A row's columns, and the noise in its target, are drawn anew once in each `within` cut-offs."""
    rng = np.random.default_rng(0)
    row, times = np.divmod(np.arange(rows * cutoffs), cutoffs)
    spell = np.unique(row * cutoffs + (times + row) // within, return_inverse=True)[1]
    columns = rng.random((5, len(row)))[:, spell] + rng.normal(scale=0.005, size=(5, len(row)))
    level = rng.normal(size=len(row))[spell] + signal * (columns[0] - 0.5)
    root = forest(**{f"x{k}": column for k, column in enumerate(columns)})
    return training(root, level > 0 if classes else level, classes, times=times * 1.0, ends=times + 1.0 * within)


def skill(data, positions, estimates):
    """0 by chance, and 1 at best."""
    targets, said = data.targets[positions], estimates.values[:, -1]
    return 2 * roc_auc_score(targets, said) - 1 if data.classes else r2_score(targets, said)


def assert_remembers_nothing(data, fitted):
    assert skill(data, fitted.validated, fitted.validation) < 0.25
    # A model that has chosen to remember is sure of the examples that it has seen.
    said = fitted.predictor.predict(data.examples(), np.arange(len(data))).values[:, -1]
    if "k" in fitted.params and not data.classes:
        # Near copies outvote the other neighbours at any k, so only k itself shows the choice.
        assert fitted.params["k"] > 20
    else:
        assert said.std() < 0.45 * data.targets.std()


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize(("algorithm", "classes"), CASES)
def test_a_target_that_persists_over_overlapping_windows_is_not_mistaken_for_a_signal(algorithm, classes):
    data = panel(classes=classes)

    fitted = fit(algorithm, data, Params())

    assert_remembers_nothing(data, fitted)
    assert set(fitted.validated) <= set(inner_split(data).test)
    if not classes:
        assert np.ptp(fitted.validation.interval[0]) > 2.5


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("algorithm", ["auto", "knn"])
def test_leaving_one_out_is_fooled_by_the_same_examples(algorithm):
    data = panel()

    fitted = fit(algorithm, training(data.forest, data.targets), Params())

    assert skill(data, fitted.validated, fitted.validation) > 0.7


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize(("algorithm", "classes"), CASES)
def test_a_real_signal_is_still_learnt(algorithm, classes):
    data = panel(classes=classes, signal=10)

    fitted = fit(algorithm, data, Params())

    assert skill(data, fitted.validated, fitted.validation) > 0.6


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("classes", [2, 0])
def test_a_large_model_remembers_nothing_either_and_learns_a_signal(classes):
    noise, signal = (panel(rows=200, classes=classes, signal=strength) for strength in (0, 10))

    assert_remembers_nothing(noise, fit("auto", noise, Params()))
    fitted = fit("auto", signal, Params())
    assert skill(signal, fitted.validated, fitted.validation) > 0.8


def test_a_rare_class_is_learnt_and_keeps_its_share():
    data = panel(rows=180, classes=0, signal=20)
    data = replace(data, targets=(data.targets > 9.5) * 1.0, classes=2)

    fitted = fit("auto", data, Params())

    assert skill(data, fitted.validated, fitted.validation) > 0.9
    assert fitted.predictor.predict(data.examples()).values[:, 1].mean() == pytest.approx(data.targets.mean(), rel=0.4)


def test_the_split_leaves_a_gap_before_the_latest_cutoffs():
    data = panel()

    split = inner_split(data)

    assert data.ends[split.train].max() == data.times[split.test].min()
    assert set(data.times[split.test]) == {12, 13, 14, 15}


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("algorithm", ["auto", "knn", "snn", "lfw-rnpc"])
def test_where_no_window_is_over_a_rows_examples_stay_together(algorithm):
    data = panel(rows=600, cutoffs=3, within=12)

    split = inner_split(data)

    assert not set(split.train // 3) & set(split.test // 3)
    assert len(split.train) + len(split.test) == len(data)
    fitted = fit(algorithm, data, Params())
    assert skill(data, fitted.validated, fitted.validation) < 0.3


def test_one_cutoff_a_few_examples_and_examples_with_no_time_have_no_split():
    data = panel()

    assert inner_split(panel(cutoffs=1)) is None
    assert inner_split(panel(rows=2, cutoffs=6)) is None
    assert inner_split(training(data.forest, data.targets, times=0 * data.times)) is None
    assert inner_split(training(data.forest, data.targets)) is None


def test_a_balanced_sample_keeps_a_rare_class_whole():
    data = training(forest(x=np.arange(1000.0)), np.arange(1000) % 50 == 0)

    assert np.bincount(data.labels[balanced(data, np.arange(1000), 100, data.rng("a"))]).tolist() == [80, 20]
    assert np.bincount(data.labels[balanced(data, np.arange(1000), 30, data.rng("a"))]).tolist() == [15, 15]


@pytest.mark.parametrize("algorithm", ["auto", "knn", "snn"])
@pytest.mark.parametrize("latest", [0.02, 0.6])
def test_under_as_of_the_latest_rows_do_not_set_the_class_shares(algorithm, latest):
    rng = np.random.default_rng(0)
    targets = rng.random(600) < np.repeat([0.25, latest], [450, 150])
    data = training(forest(x=rng.random(600)), targets, times=np.arange(600.0))

    said = fit(algorithm, data, Params()).predictor.predict(training(forest(x=rng.random(600)), targets).examples())

    assert said.values[:, 1].mean() == pytest.approx(targets.mean(), abs=0.06)
