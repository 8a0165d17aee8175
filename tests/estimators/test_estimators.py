"""The scikit-learn estimators."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks
from threadpoolctl import threadpool_info, threadpool_limits

from kinwise import Client, LFWRNPCClassifier, SNNClassifier, SNNRegressor

SIZES = ["small", "medium", "large"]
LIGHT = [SNNClassifier(), SNNRegressor(), LFWRNPCClassifier(z=0.5, iterations=4)]


def mixed(count=90):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "weight": rng.normal(size=count),
            "colour": rng.choice(["red", "green", "blue"], count),
            "size": pd.Categorical(rng.choice(SIZES, count), SIZES, ordered=True),
            "sold": pd.array(rng.random(count) < 0.5, "boolean"),
            "made": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=count), "D"),
            "constant": 1.0,
        }
    )
    price = 3 * (table["colour"] == "red") + table["size"].cat.codes + table["weight"] / 4
    return table.mask(rng.random(table.shape) < [0.05, 0.05, 0.05, 0.05, 0.05, 0]), price


@parametrize_with_checks(LIGHT)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", LIGHT, ids=repr)
def test_column_names_are_checked(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    table, price = mixed()
    with Client(data_dir=tmp_path_factory.mktemp("data")) as client:
        client.load("goods", {"item": table.assign(id=table.index, price=price, dear=np.where(price > 2, "y", "n"))})
        yield client


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize(
    ("estimator", "algorithm", "params"),
    [
        (SNNClassifier(random_state=7), "snn", {}),
        (SNNRegressor(random_state=7, penalty=0.1), "snn", {"lambda": 0.1}),
        (LFWRNPCClassifier(random_state=7, iterations=6, z=0.5), "lfw-rnpc", {"iterations": 6, "z": 0.5}),
    ],
)
def test_an_estimator_agrees_with_the_service(service, estimator, algorithm, params):
    table, price = mixed()
    numeric = isinstance(estimator, SNNRegressor)
    target, other = ("price", "dear") if numeric else ("dear", "price")
    question = {"dataset": "goods", "root": "item", "target": target, "ignore": [f"item.{other}"]}
    model = service.train(
        "m", **question, algorithm=algorithm, params=params, seed=7, train_keys=range(70), replace=True
    )

    estimator.fit(table[:70], (price if numeric else np.where(price > 2, "y", "n"))[:70])

    served, prototypes = service.predict("m", range(70, 90)), service.prototypes("m")
    if numeric:
        assert estimator.predict(table[70:]) == pytest.approx(served["_prediction"].to_numpy(), abs=1e-5)
    else:
        expected = served[["_probability_n", "_probability_y"]].to_numpy()
        assert estimator.predict_proba(table[70:]) == pytest.approx(expected, abs=1e-5)
    labels = dict(zip(estimator.prototype_indices_, estimator.prototype_labels_, strict=True))
    assert labels == pytest.approx(dict(zip(prototypes["id"], prototypes["_label"], strict=True)))
    weights = dict(zip(estimator.prototype_indices_, estimator.prototype_weights_, strict=True))
    for key, shown in zip(prototypes["id"], prototypes["_weights"], strict=True):
        # A list shows the largest weights. Those of the calendar parts of `made` are added to its own.
        ours, listed = dict(zip(table, weights[key], strict=True)), {e["attribute"]: e["weight"] for e in shown}
        assert ours.pop("made") >= sum(weight for name, weight in listed.items() if "made" in name) - 1e-4
        assert ours.keys() & listed.keys()
        for column, weight in ours.items():
            assert weight == pytest.approx(listed.get(column, min(weight, *listed.values())), abs=1e-4)
    chosen = "s0" if algorithm == "snn" else "max_prototypes"
    assert getattr(estimator, f"{chosen}_") == model.params[chosen]


def test_polars_and_pandas_give_one_model_that_survives_pickling():
    table, price = mixed()
    other = pl.from_pandas(table).with_columns(pl.col("size").cast(pl.String).cast(pl.Enum(SIZES)))

    fitted = pickle.loads(pickle.dumps(SNNRegressor().fit(other, pl.from_pandas(price))))

    assert fitted.predict(table) == pytest.approx(SNNRegressor().fit(table, price).predict(other))
    assert fitted.score(table, price) > 0.6


def test_new_rows_are_read_as_the_training_columns_were():
    table, price = mixed()
    fitted = SNNRegressor().fit(table, price)
    row = {"weight": 1, "colour": "mauve", "size": "large", "sold": None, "made": "2021-01-01", "constant": None}
    typed = pd.DataFrame([row]).astype({"size": table["size"].dtype, "made": "datetime64[ns]", "weight": float})

    assert fitted.predict(pd.DataFrame([row])) == fitted.predict(typed)
    for column, value in {"size": "huge", "weight": "heavy"}.items():
        with pytest.raises(ValueError, match=column):
            fitted.predict(pd.DataFrame([row | {column: value}]))
    with pytest.raises(ValueError, match="infinity"):
        fitted.predict(pd.DataFrame([row | {"weight": np.inf}]))


@pytest.mark.parametrize(
    ("estimator", "words"),
    [
        (SNNClassifier(s0=2), "s0"),
        (SNNClassifier(s0=0.99, max_prototypes=2), "Lower `s0`"),
        (LFWRNPCClassifier(max_prototypes=1), "number of classes"),
    ],
)
def test_a_bad_parameter_is_a_value_error(estimator, words):
    table, price = mixed()

    with pytest.raises(ValueError, match=words):
        estimator.fit(table, price > 2)


def test_a_grid_search_of_a_pipeline_leaves_global_state_alone():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 3))
    pipeline = make_pipeline(StandardScaler(), LFWRNPCClassifier(z=0))
    with threadpool_limits(2):
        before = pickle.dumps(np.random.get_state()), np.geterr(), threadpool_info()

        search = GridSearchCV(clone(pipeline), {"lfwrnpcclassifier__iterations": np.array([2, 6])}, cv=2)
        search.fit(X, X[:, 0] > 0)

        assert (pickle.dumps(np.random.get_state()), np.geterr(), threadpool_info()) == before
    assert search.best_score_ > 0.7
