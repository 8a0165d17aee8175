"""One absurd value does not squeeze a column's other values together."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from kinwise.engine.features.outliers import robust_range
from kinwise.engine.features.scales import learn_numbers
from kinwise.engine.measures.similarity import _sum_of_gaps
from tests.helpers.datasets import Shop
from tests.helpers.models import ALGORITHMS, Model, csv, keyed, link

TRAINED, ROWS = 150, 450
RNG = np.random.default_rng(0)
OWN, PARTS, NOISE = (RNG.normal(50, 10, size).round(2) for size in (ROWS, (ROWS, 3), (ROWS, 2)))
LABELS = (OWN - 50) + 1.7 * (PARTS.mean(axis=1) - 50) > 0


def upload(client, name, absurd=None):
    """`absurd` replaces one training row's own number, and one of another's parts."""
    own, parts = OWN.copy(), PARTS.copy()
    if absurd:
        own[3], parts[5, 0] = absurd, absurd
    rows = [(n, own[n], *NOISE[n], LABELS[n] if n < TRAINED else "") for n in range(ROWS)]
    Shop(client, name).create(
        keyed("t", "part", links=[link("part", "t_id", "t")]),
        t=csv("id,x,a,b,y", rows),
        part=csv("id,t_id,size", [(n, n // 3, size) for n, size in enumerate(parts.ravel())]),
    )


@pytest.fixture(scope="module")
def api(module_client):
    for name, absurd in {"clean": None, "large": 99999, "vast": -1e300}.items():
        upload(module_client, name, absurd)
    return module_client


def auc(api, dataset, **fields):
    model = Model(api, dataset=dataset, root="t", target="y", positive=True, **fields)
    model.train()
    found = model.predict(keys=list(range(TRAINED, ROWS)))
    return roc_auc_score(LABELS[TRAINED:], [each["probabilities"]["True"] for each in found])


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_new_rows_score_as_well_as_without_it(api, algorithm):
    # Among so few rows, chance decides which k wins.
    fixed = {"params": {"k": 15}} if algorithm == "knn" else {}
    clean, *others = (auc(api, dataset, algorithm=algorithm, **fixed) for dataset in ("clean", "large", "vast"))

    assert clean > 0.8
    assert min(others) > clean - 0.02


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize(("paper", "greatest"), [(False, np.delete(OWN[:TRAINED], 3).max()), (True, 99999)])
def test_only_the_papers_range_holds_it(api, paper, greatest):
    described = Model(api, dataset="large", root="t", target="y", algorithm="snn").train(params={"paper": paper})

    assert described["inputs"][0]["max"] == greatest


@pytest.mark.parametrize("seed", range(20))
def test_the_range_is_that_of_the_clean_values(seed):
    rng = np.random.default_rng(seed)
    size = rng.choice([12, 40, 1000])
    draws = rng.normal(size=size), rng.exponential(size=size), rng.integers(5, size=size), np.arange(size) % 2
    for clean in map(np.float64, draws):
        for absurd in ([], [99999], [-1.7e308], [1e300] * (size // 20)):
            assert robust_range(np.sort(np.append(clean, absurd))) == (clean.min(), clean.max())


@pytest.mark.parametrize("seed", range(20))
def test_values_that_differ_never_lose_their_whole_range(seed):
    rng = np.random.default_rng(seed)
    for _ in range(20):
        distinct = rng.choice([-1.7e308, -5, 0, 1e-320, 1, 1.5, 99999, 1.7e308], rng.integers(2, 7), replace=False)
        values = np.repeat(distinct, rng.choice([1, 2, 300], len(distinct)))
        scale = learn_numbers(values, ranked=True)

        assert scale.low < scale.high
        assert scale.encode(np.sort(values))[[0, -1]].tolist() == [0, 1]


def test_placeholders_may_be_many_and_at_both_ends():
    assert robust_range(np.sort([*range(100), *[-999] * 30, 99999, 1e300])) == (0, 99)


def test_rare_amounts_among_zeros_and_two_large_groups_are_no_outliers():
    assert robust_range(np.sort([*[0] * 1000, 0.01, 5, 6, 9, 20])) == (0, 20)
    assert robust_range(np.sort([*range(70), *range(9000, 9030)])) == (0, 9029)


def test_a_ranked_scale_keeps_an_outlier_apart_and_leaves_the_others_most_of_the_room():
    values = np.append(np.arange(1000.0), 1e300)
    scaled = learn_numbers(values, ranked=True).encode(values)

    assert np.diff(scaled).min() > 0
    assert scaled[[0, -2, -1]] == pytest.approx([0, 0.9, 1], abs=0.001)


@pytest.mark.parametrize("seed", range(5))
def test_the_mean_similarity_counts_no_gap_beyond_the_range(seed):
    values = np.sort([*np.random.default_rng(seed).normal(size=30), -1e15, 1e15, 1e15])

    assert 2 * _sum_of_gaps(values) == pytest.approx(np.minimum(np.abs(values[:, None] - values), 1).sum())
