import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from kinwise.learn.fitting import ALGORITHMS, fit
from kinwise.learn.protocol import Params
from kinwise.learn.validation.copies import originals
from tests.helpers.forests import forest, training

THRICE = np.arange(300) % 100


def noise(rng, columns=4):
    return {f"x{k}": rng.random(100)[THRICE] for k in range(columns)}


def levels(rng, count, size):
    return np.array([f"level {n}" for n in range(count)])[rng.integers(count, size=size)]


def copied_tables(rng):
    words = [" ".join(levels(rng, 80, 5)) for _ in range(100)]
    points = rng.random((2, 100, 3))[:, THRICE].reshape(2, -1)
    yield forest(**noise(rng))
    yield forest(**noise(rng, 2))
    yield forest(**{f"x{k}": levels(rng, 4, 100)[THRICE].tolist() for k in range(10)})
    yield forest(kinds={"note": "text"}, note=[words[n] for n in THRICE])
    yield forest(sets=[([3] * 300, forest(("point",), x=points[0], y=points[1]))])


@pytest.mark.parametrize("seed", range(5))
def test_repeated_records_are_copies_whatever_they_hold(seed):
    rng = np.random.default_rng(seed)
    for table in copied_tables(rng):
        assert np.mean(originals(training(table, rng.integers(2, size=100)[THRICE])) == THRICE) > 0.99


@pytest.mark.parametrize("seed", range(5))
def test_equal_rows_of_a_few_categories_are_no_copies(seed):
    rng = np.random.default_rng(seed)
    a, b, c = (levels(rng, 4, 400) for _ in range(3))
    country, product = rng.integers(6, size=400), rng.integers(60, size=400)
    tables = [
        (forest(a=a.tolist(), b=b.tolist(), c=c.tolist()), a == b),
        # Columns that follow from one category, as in a joined table.
        (forest(**{f"x{k}": rng.random(6)[country] for k in range(6)}), country % 2),
        # Equal rows with different outcomes are different records.
        (forest(**{f"x{k}": rng.random(60)[product] for k in range(6)}), rng.random(400) < product / 60),
    ]

    for table, targets in tables:
        assert originals(training(table, targets)).tolist() == list(range(400))


def test_equal_rows_at_different_times_are_no_copies():
    rng = np.random.default_rng(0)
    data = training(forest(**noise(rng)), THRICE % 2, times=np.arange(300) // 200 * 1.0)

    assert originals(data).tolist() == [*THRICE[:200], *range(200, 300)]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_copies_do_not_vouch_for_each_other_inside_a_fit(algorithm):
    rng = np.random.default_rng(0)
    order = np.sort(THRICE)
    columns = {name: column[order] for name, column in noise(rng).items()}
    data, new = training(forest(**columns), rng.integers(2, size=100)[order]), training(forest(**noise(rng)), THRICE)

    fitted = fit(algorithm, data, Params())

    assert roc_auc_score(data.targets[fitted.validated], fitted.validation.values[:, 1]) < 0.68
    assert np.abs(fitted.predictor.predict(new.examples()).values - 0.5).mean() < 0.17
    held = fitted.predictor.scorer.prototypes(data)
    assert (held.rows.origin == held.positions).all()


def test_no_copy_of_a_stored_row_is_its_neighbour():
    rng = np.random.default_rng(0)
    data = training(forest(**noise(rng)), rng.random(100)[THRICE], classes=0)

    said = fit("knn", data, Params(k=1)).predictor.predict(data.examples(), own=np.arange(300)).values[:, 0]

    assert not np.isclose(said, data.targets).any()
