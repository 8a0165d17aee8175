"""Why neighbours are near, and weights for one query."""

import pytest

from tests.helpers.datasets import refused
from tests.helpers.models import ALGORITHMS, open_shop, sales_model
from tests.helpers.planted import bank_model, open_bank

HEAVY_FEES = [{"table": "event", "column": "fee", "weight": 5}, {"table": "account", "column": "age", "weight": 0}]


@pytest.fixture(scope="module")
def accounts(module_client):
    return open_bank(module_client, 40)


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize(
    ("algorithm", "set_distance"),
    [*((each, "profile") for each in ALGORITHMS), ("knn", "chamfer"), ("snn", "ribl"), ("lfw-rnpc", "ribl")],
)
def test_parts_sum_to_the_distance_and_matches_are_real_rows(module_client, accounts, algorithm, set_distance):
    model = bank_model(module_client, "overdrawn", algorithm=algorithm)
    model.train(params={"set_distance": set_distance} | ({"iterations": 3} if algorithm == "lfw-rnpc" else {}))

    for weights in ([], HEAVY_FEES):
        for neighbor in model.similar(key=4, k=3, explain=True, weights=weights):
            terms = [part["distance"] for part in neighbor["parts"]]
            assert sum(terms) == pytest.approx(neighbor["distance"], abs=1e-5)
            assert terms == sorted(terms, reverse=True)
            (age,) = (part for part in neighbor["parts"] if part["column"] == "age")
            assert (age["value"], age["neighbor_value"]) == (accounts[4]["age"], neighbor["row"]["age"])
            assert not weights or age["distance"] == 0
            ours, theirs = model.example(4)["event"], model.example(neighbor["key"])["event"]
            assert neighbor["matches"]
            assert all(match["row"] in ours and match["neighbor_row"] in theirs for match in neighbor["matches"])


def test_the_matches_of_a_set_make_up_its_part(module_client, accounts):
    model = bank_model(module_client, None, params={"set_distance": "chamfer"})
    model.train()

    (neighbor,) = model.similar(key=4, k=1, explain=True)

    (events,) = (part["distance"] for part in neighbor["parts"] if part["path"] == ["event"])
    assert sum(match["weight"] * match["distance"] for match in neighbor["matches"]) == pytest.approx(events, abs=1e-6)


@pytest.mark.parametrize("algorithm", ["knn", "snn"])
def test_weights_for_a_query_equal_weights_for_a_model(module_client, accounts, algorithm):
    model = bank_model(module_client, None, algorithm=algorithm)
    model.train(weights=HEAVY_FEES)
    expected = {each["key"]: each["distance"] for each in model.similar(key=4)}
    model.train()

    found = {each["key"]: each["distance"] for each in model.similar(key=4, weights=HEAVY_FEES)}

    assert found == pytest.approx(expected, abs=1e-6)
    assert [each["key"] for each in model.similar(key=4)] != list(expected)


def test_a_twin_is_paired_with_its_own_rows_through_a_look_up(client):
    open_shop(client)
    model = sales_model(client, algorithm="auto")
    model.train()

    (twin,) = model.similar(example=model.example(20) | {"id": None}, k=1, explain=True)

    assert twin["key"] == 20
    assert {tuple(match["path"]) for match in twin["matches"]} == {("buyer", "visit"), ("buyer", "sale")}
    assert all(match["row"] == match["neighbor_row"] and match["distance"] == 0 for match in twin["matches"])
    refused(model.post("similar", key=1, k=101, explain=True), "too_many_explanations", 413)
    refused(
        model.post("similar", key=1, weights=[{"table": "sale", "column": "id", "weight": 2}]), "unused_weight", 422
    )
