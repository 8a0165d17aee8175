"""Every algorithm trains on tiny and degenerate data, and answers with numbers that make sense."""

import itertools

import numpy as np
import pytest

from tests.helpers.datasets import Shop
from tests.helpers.models import ALGORITHMS, Model, csv, keyed, link, one_table, warned

COLUMNS = {
    "two rows": [1, 2],
    "three rows": ["a", "b", "a"],
    "five rows": [1, 5, "", 2, 4],
    "constant": [7] * 4,
    "missing": [""] * 4,
    "huge": ["1.7e308", "-1.7e308", "1e-320", 0],
    "extreme dates": ["0001-01-01", "9999-12-31 23:59:59.999999", "1970-01-01", ""],
}
NUMERIC = {"kind": "numeric"}
NAMES = (f"d{n}" for n in itertools.count())


@pytest.fixture(scope="module")
def client(module_client):
    return module_client


def check(model, **fields):
    """Returns the description of the trained model."""
    described = model.train(**fields)
    assert model.plan(**fields)["examples"] == described["examples"]
    predictions, distances = model.predict(keys=[1, 2]), np.array(model.distances([1, 2], [1, 2]), float)
    assert ((distances >= 0) & (distances <= 1)).all()
    for each in predictions:
        if described["classes"]:
            assert sum(each["probabilities"].values()) == pytest.approx(1)
        else:
            assert each["interval"][0] <= each["prediction"] <= each["interval"][1]
    assert sum(prototype["size"] for prototype in model.items("prototypes")) == described["examples"]
    return described


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("values", COLUMNS.values(), ids=COLUMNS)
def test_one_odd_column(client, values):
    rows = [(n, value, "ab"[n % 2]) for n, value in enumerate(values, 1)]
    columns = {"x": NUMERIC} if values == COLUMNS["huge"] else {}
    model = one_table(client, csv("id,x,y", rows), name=next(NAMES), columns=columns)

    for algorithm in ALGORITHMS:
        described = check(model, algorithm=algorithm)
        assert ("no_attributes" in warned(described)) == (len(set(values)) == 1)
        assert ("too_few_rows" in warned(described)) == (described["metrics"] is None) == (len(values) < 4)


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("targets", [[1, 2], [0, 0, 0, 1], ["1e100", "-1e100", 0, 1, 2], ["1e-300", "2e-300", 0, 0]])
def test_odd_numeric_targets(client, targets):
    text = csv("id,x,y", [(n, n % 3, y) for n, y in enumerate(targets, 1)])
    model = one_table(client, text, name=next(NAMES), columns={"y": NUMERIC})

    for algorithm in ("knn", "auto", "snn"):
        assert check(model, algorithm=algorithm, task="regression")["task"] == "regression"


@pytest.mark.parametrize(
    ("children", "set_distance"),
    [
        ("", "chamfer"),
        ("1,1,1.7e308,1700-01-01\n2,1,1.7e308,2000-01-01\n3,2,-1.7e308,0001-01-01\n4,3,,\n", "profile"),
        ("1,1,1.7e308,1700-01-01\n2,1,1.7e308,2000-01-01\n3,2,-1.7e308,0001-01-01\n4,3,,\n", "chamfer"),
    ],
    ids=["empty", "extreme profiles", "extreme matching"],
)
def test_odd_sets_under_as_of(client, children, set_distance):
    name = next(NAMES)
    schema = keyed("t", "c", links=[link("c", "t_id", "t")], t="at", c="at" if children else None)
    schema["tables"]["c"]["columns"] = {"x": NUMERIC}
    Shop(client, name).create(
        schema,
        t="id,at,y\n1,9999-12-31,a\n2,0001-01-02,b\n3,2020-01-01,a\n4,2020-01-01,b\n5,2021-01-01,b\n",
        c=f"id,t_id,x,at\n{children}",
    )
    model = Model(client, name, dataset=name, root="t", target="y", as_of="at", window="99999mo")

    for algorithm in ALGORITHMS:
        params = {"set_distance": set_distance} | ({"iterations": 3} if algorithm == "lfw-rnpc" else {})
        assert check(model, algorithm=algorithm, params=params)["examples"] == 5
    assert len(model.example(1)["c"]) == (2 if children else 0)


def test_classes_with_one_row_each(client):
    model = one_table(client, csv("id,x,y", [(n, n, f"c{n:02}") for n in range(1, 13)]), name=next(NAMES))

    for algorithm in ALGORITHMS:
        described = check(model, algorithm=algorithm)
        assert (len(described["classes"]), described["metrics"]["accuracy"]) == (12, 0)
