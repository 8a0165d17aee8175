"""Planted outliers come first, with what is unusual about them."""

from csv import DictReader
from random import Random

import numpy as np
import pytest

from kinwise.services.queries import outliers
from tests.helpers.datasets import accepted
from tests.helpers.models import condition, open_shop, sales_model
from tests.helpers.records import records_model


def parcels():
    """Weight goes with size. 1 has an absurd price, 2 is small and heavy, and 3 and 4 are twins like no other."""
    rng, rows = Random(0), []
    for n in range(1, 301):
        size = rng.uniform(10, 90)
        numbers = {"size": size, "weight": 2 * size + rng.gauss(0, 2), "price": rng.uniform(40, 60)}
        rows.append({"id": n} | {name: round(value, 1) for name, value in numbers.items()} | {"depot": "north"})
    rows[0]["price"] = 52_000
    rows[1] |= {"size": 20, "weight": 160}
    for row in rows[2:4]:
        row |= {"size": 50, "weight": 100, "price": 50, "depot": "moon"}
    return rows


@pytest.fixture(scope="module")
def model(module_client):
    return records_model(module_client, "parcels", parcels())


def test_a_wild_value_an_odd_combination_and_twins_come_first(model):
    items = model.items("outliers", limit=5)
    told = {item["key"]: item["unusual"][0] for item in items}
    median = sorted(row["price"] for row in parcels())[150]

    assert (items[0]["key"], {item["key"] for item in items[:4]}) == (1, {1, 2, 3, 4})
    assert (told[1]["text"], told[1]["value"], told[1]["typical"]) == (
        f"Price is 52,000 (typical: {median:g})",
        52e3,
        median,
    )
    assert told[2]["column"] in ("size", "weight")
    assert "(similar rows: " in told[2]["text"]
    assert told[3]["text"] == told[4]["text"] == 'Depot is "moon" (typical: "north")'
    assert items[3]["score"] > 1.5 * items[4]["score"]


def test_novelty_ranks_all_rows_and_a_row_is_not_its_own_neighbour(model):
    items = model.items("outliers", limit=999)
    keys, scores = [item["key"] for item in items], np.array([item["score"] for item in items])
    matrix = np.array(model.distances(keys, keys)) + np.diag([np.inf] * len(keys))
    distance = np.sort(matrix, axis=1)[:, :8].mean(axis=1)

    assert list(scores) == sorted(scores)[::-1]
    assert [item["novelty"] for item in items] == pytest.approx([(scores < score).sum() / 299 for score in scores])
    # Most rows have no value beyond the range of nearly all, and the distance is all of their score.
    assert np.median(np.abs(scores - np.log2(1 + (distance / distance.mean()) ** 2))) < 1e-5


def test_the_list_is_paged_filtered_and_exported(model):
    everything, where = model.items("outliers", limit=999), condition("size", ">", 40)
    large = [item for item in everything if item["row"]["size"] > 40]
    first = accepted(model.get("outliers", where, limit=3))
    exported = DictReader(model.get("outliers", where, format="csv").text.splitlines())

    assert first["total"] == len(large)
    assert first["items"] + model.items("outliers", where, limit=999, cursor=first["next"]) == large
    assert [(int(line["id"]), line["_unusual_1"]) for line in exported] == [
        (item["key"], item["unusual"][0]["text"] if item["unusual"] else "") for item in large
    ]


def test_a_large_table_is_measured_against_a_sample(module_client, monkeypatch):
    monkeypatch.setattr(outliers, "_BUDGET", 1)
    monkeypatch.setattr(outliers, "_FEWEST", 100)

    items = records_model(module_client, "sampled", parcels()).items("outliers", limit=4)

    assert {item["key"] for item in items} == {1, 2, 3, 4}


def test_any_model_finds_a_row_that_came_later_and_forgets_deleted_ones(module_client):
    shop = open_shop(module_client)
    models = [sales_model(module_client, each, algorithm=each) for each in ("auto", "snn", "lfw-rnpc")]
    for model in models:
        model.train()
    accepted(shop.upsert("sale", [{"id": 25, "buyer_id": 1, "day": "2024-02-09", "price": 1e6}]))

    firsts = [model.items("outliers", limit=1)[0] for model in models]

    assert [(each["key"], each["novelty"], each["unusual"][0]["column"]) for each in firsts] == [(25, 1, "price")] * 3
    for gone, left in ((range(2, 26), [1]), ([1], [])):
        accepted(shop.delete_rows("sale", list(gone)))
        assert [item["key"] for item in models[0].items("outliers")] == left
