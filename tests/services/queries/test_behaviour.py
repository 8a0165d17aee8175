"""With no target, rows are compared by their own behaviour and taste."""

import json
import re
from datetime import date, timedelta

import numpy as np
import pytest

from kinwise.cli import demo_data
from tests.helpers.datasets import Shop, accepted
from tests.helpers.models import Model, csv, keyed, link, one_table

END = date(2025, 6, 30)
# Purchases, the days before the end that they lie in, and their usual amount.
KINDS = {"lapsed": (3, (250, 360), 20), "loyal": (16, (0, 360), 20), "big": (4, (0, 60), 900), "never": (0, (0, 1), 0)}
PLANTED = ["lapsed"] * 50 + ["loyal"] * 40 + ["big"] * 20 + ["never"] * 70
SHELVES = 3  # Customer n buys only from shelf n % 3, whatever its kind. Each shelf has ten products.


def purchases():
    rng, rows = np.random.default_rng(0), []
    for customer, kind in enumerate(PLANTED):
        count, days, amount = KINDS[kind]
        for _ in range(count):
            day, product = END - timedelta(int(rng.integers(*days))), SHELVES * rng.integers(10) + customer % SHELVES
            rows.append((len(rows), customer, product, day, round(amount * rng.lognormal(0, 0.3), 2)))
    return rows


def open_shop(client, name):
    """A flag, a region and its many events say nothing of a customer."""
    links = [link("purchase", "customer_id", "customer"), link("purchase", "product_id", "product")]
    links += [link("customer", "region_id", "region"), link("fair", "region_id", "region")]
    shop = Shop(client, name)
    shop.create(
        keyed("customer", "purchase", "product", "region", "fair", links=links, purchase="day", fair="day"),
        customer=csv("id,region_id,member", [(n, n // 2 % 2, n % 2 == 0) for n in range(len(PLANTED))]),
        purchase=csv("id,customer_id,product_id,day,amount", purchases()),
        product=csv("id,name", [(n, f"Thing {n}") for n in range(10 * SHELVES)]),
        region=csv("id,area", [(0, "town"), (1, "country")]),
        fair=csv("id,region_id,day,stalls", [(n, int(n > 3), END - timedelta(5 * n + 9), n * n) for n in range(30)]),
    )
    return shop


def customers(client, name, dataset="habits", **fields):
    return Model(client, name, dataset=dataset, root="customer", algorithm="auto", **fields)


@pytest.fixture(scope="module")
def shop(module_client):
    return open_shop(module_client, "habits")


@pytest.fixture(scope="module")
def alike(shop):
    model = customers(shop.client, "alike")
    model.train()
    return model


def inputs(described):
    return {each["attribute"] for each in described["inputs"]}


def assigned(model):
    return [each["prediction"] for each in model.predict(keys=list(range(len(PLANTED))))]


def test_planted_behaviours_are_the_segments_and_follow_the_datas_end(module_client):
    shop = open_shop(module_client, "moving")
    model = customers(shop.client, "kinds", "moving", task="clustering")
    described = model.train()

    label = dict(zip(PLANTED, found := assigned(model), strict=True))
    assert found == [label[kind] for kind in PLANTED]
    assert len(described["classes"]) == len(set(label.values())) == 4
    assert {"purchase.sum(amount)", "purchase.count()", "purchase.min(age(day))"} <= inputs(described)
    assert not [name for name in inputs(described) if "fair" in name or "taste" in name]

    def history(last):
        days = [last - timedelta(22 * n) for n in range(16)]
        return {"purchase": [{"day": str(day), "amount": 20} for day in days]}

    def few(last):
        return {"purchase": history(last)["purchase"][:3]}

    later = END + timedelta(280)
    assert [each["prediction"] for each in model.predict(examples=[history(END), few(END - timedelta(280))])] == [
        label["loyal"],
        label["lapsed"],
    ]
    rows = [{"id": 9000 + n, "customer_id": 60, "day": str(later - timedelta(n)), "amount": 20} for n in range(280)]
    accepted(shop.upsert("purchase", rows))

    answers = model.predict(examples=[history(later), few(END)], explain=True)
    assert [each["prediction"] for each in answers] == [label["loyal"], label["lapsed"]]
    reasons = {each["attribute"]: each["value"] for each in answers[1]["explanation"]["reasons"]}
    assert reasons["purchase.min(age(day))"] == 281


def test_a_weight_brings_in_a_shared_parents_rows(shop):
    model = customers(shop.client, "fairs", task="clustering", params={"segments": 2})

    model.train(weights=[{"table": "fair", "weight": 50}])

    assert len(set(zip(assigned(model), np.arange(len(PLANTED)) // 2 % 2, strict=True))) == 2


def test_neighbours_share_taste_and_size(alike):
    loyal = [n for n, kind in enumerate(PLANTED) if kind == "loyal"][:6]

    found = {key: [each["key"] for each in alike.similar(key=key, k=5)] for key in loyal}

    assert {(key - other) % SHELVES for key, others in found.items() for other in others} == {0}
    assert {PLANTED[other] for others in found.values() for other in others} == {"loyal"}
    tasteless = alike.similar(key=loyal[0], k=10, weights=[{"path": ["purchase", "product"], "weight": 0}])
    assert len({each["key"] % SHELVES for each in tasteless}) > 1


def test_a_new_row_has_a_taste_in_what_training_knew(alike):
    bought = [{"product_id": product, "day": str(END), "amount": 20} for product in (1, 4, 7, 10, 999)]

    assert {each["key"] % SHELVES for each in alike.similar(example={"purchase": bought}, k=8)} == {1}
    assert {PLANTED[each["key"]] for each in alike.similar(example={"purchase": []}, k=8)} == {"never"}


def test_taste_survives_export_and_import(alike):
    form, file = {"name": "copy", "dataset": "habits"}, alike.get("export").content
    assert alike.client.post("/v1/model-imports", data=form, files={"file": file}).status_code == 201

    assert Model(alike.client, "copy").similar(key=55, explain=True) == alike.similar(key=55, explain=True)


def test_a_stray_time_does_not_move_the_datas_end(shop, alike):
    before = alike.distances([0, 55], [95, 60])
    stray = {"id": 9000, "customer_id": 1, "product_id": 1, "day": "2099-01-01", "amount": 20}
    accepted(shop.upsert("purchase", [stray]))

    assert alike.distances([0, 55], [95, 60]) == before


def test_the_demos_segments_differ_in_their_own_purchases(module_client):
    form = {"name": "demo", "schema": json.dumps(demo_data.SCHEMA)}
    module_client.post("/v1/datasets", data=form, files=[("files", file) for file in demo_data.files().items()])
    model = customers(module_client, "demo", "demo", task="clustering", ignore=["customer.outcome"])

    for as_of in (None, "reviewed"):
        model.train(as_of=as_of)
        segments = model.items("prototypes")
        assert len(segments) >= 3
        for paths in ([trait["path"][:1] for trait in segment["distinctive"]] for segment in segments):
            assert ["purchase"] in paths[:2]
            assert ["region"] not in paths


def single_table(client, name, columns, **params):
    rows = zip(range(10**6), *columns.values(), strict=False)
    model = one_table(client, csv(",".join(["id", *columns]), rows), name=name, target=None, task="clustering")
    model.train(algorithm="auto", params=params)
    return np.array([each["prediction"] for each in model.predict(keys=list(range(200)))])


def test_copies_of_one_fact_do_not_outvote_two_others(module_client):
    rng, group = np.random.default_rng(0), np.arange(200) % 2
    height = rng.random(200)
    copies = {f"height{n}": (n + 1) * height + rng.normal(0, 0.01, 200) for n in range(10)}
    facts = {"income": 5 * group + rng.normal(size=200) / 2, "age": 5 * group + rng.normal(size=200) / 2}

    assert len(set(zip(single_table(module_client, "copies", copies | facts, segments=2), group, strict=True))) == 2


def test_neither_a_long_tail_nor_a_flag_nor_a_few_odd_rows_decide(module_client):
    rng = np.random.default_rng(0)
    columns = {"spend": rng.lognormal(3, 2, 200), "visits": rng.lognormal(1, 1.5, 200), "flag": np.arange(200) % 2 == 0}
    columns["spend"][:3] = columns["visits"][:3] = 1e9

    sizes = np.unique(single_table(module_client, "tails", columns), return_counts=True)[1]

    assert len(sizes) >= 3
    assert 0.03 * 200 <= sizes.min() <= sizes.max() < 100


def test_a_taste_is_told_by_the_products_that_both_bought(alike):
    (neighbor,) = alike.similar(key=55, k=1, explain=True)
    ours, theirs = ({row[2] for row in purchases() if row[1] == key} for key in (55, neighbor["key"]))

    (part,) = (part for part in neighbor["parts"] if part["attribute"] == "purchase.taste(product)")

    assert part["value"] == f"{len(ours)} in all"
    assert part["neighbor_value"].startswith(f"{len(theirs)} in all, {len(ours & theirs)} shared")
    assert sum(f'"Thing {product}" ({product})' in part["neighbor_value"] for product in ours & theirs) == 3
    assert sum(part["distance"] for part in neighbor["parts"]) == pytest.approx(neighbor["distance"], abs=1e-5)


def test_an_odd_taste_is_told_by_products_that_only_the_row_bought(module_client):
    # Each buys four products of one shelf, but customer 0 has two that nobody else buys.
    bought = [(n, 4 * (n % 2) + k) for n in range(1, 40) for k in range(4)] + [(0, 0), (0, 4), (0, 8), (0, 9)]
    links = [link("purchase", "customer_id", "customer"), link("purchase", "product_id", "product")]
    Shop(module_client, "odd").create(
        keyed("customer", "purchase", "product", links=links),
        customer=csv("id,age", [(n, 30 + n % 3) for n in range(40)]),
        purchase=csv("id,customer_id,product_id", [(n, *pair) for n, pair in enumerate(bought)]),
        product=csv("id,name", [(n, f"Thing {n}") for n in range(10)]),
    )
    model = customers(module_client, "odd", "odd", ignore=["product.name"])
    model.train()

    (item,) = (each for each in model.items("outliers") if each["key"] == 0)

    text = item["unusual"][0]["text"]
    assert re.search(r": 4 in all, [23] that no similar row has: ", text)
    assert {"8", "9"} <= set(re.findall(r'"Thing (\d)"', text))


def test_with_no_dataset_ages_count_from_the_end_at_training(shop):
    model = customers(shop.client, "parted", task="clustering")
    assert model.plan()["attributes"] == model.train()["inputs"]
    shop.client.post("/v1/model-imports", data={"name": "alone"}, files={"file": model.get("export").content})
    lapsed = {"purchase": [{"day": str(END - timedelta(days)), "amount": 20} for days in (270, 300, 330)]}

    (answer,) = Model(shop.client, "alone").predict(examples=[lapsed | {"region": {"fair": []}}], explain=True)

    assert answer["prediction"] == assigned(model)[0]
    assert {each["attribute"]: each["value"] for each in answer["explanation"]["reasons"]}[
        "purchase.min(age(day))"
    ] > 270


def test_a_what_if_adds_a_row_at_the_datas_end_and_does_not_move_that(module_client):
    open_shop(module_client, "tried")
    model = customers(module_client, "tried", "tried", task="clustering")
    model.train()
    last = max(row[3] for row in purchases())

    def with_purchase(asked, **cells):
        (answer,) = model.predict(**asked, edits=[{"path": "purchase", "add": {"amount": 20} | cells}], explain=True)
        return {each["attribute"]: each["value"] for each in answer["explanation"]["reasons"]}

    # The first query finds where the data ends.
    with_purchase({"examples": [{"id": 0, "region_id": 0}]}, day=str(END + timedelta(20)))

    assert with_purchase({"keys": [0]}) == with_purchase({"keys": [0]}, day=str(last))
    assert with_purchase({"keys": [0]})["purchase.min(age(day))"] == 1
