"""Very many examples are sampled, but only where more would teach nothing or do not fit."""

import numpy as np
import pytest

from kinwise.examples import study
from kinwise.services.models import sampling
from tests.helpers.datasets import Shop, accepted, refused
from tests.helpers.models import Model, csv, one_table, warned
from tests.helpers.orders import open_orders

COUNT = 3200


@pytest.fixture
def client(emptied_client, monkeypatch):
    monkeypatch.setattr(sampling, "FEWEST_SAMPLED", 400)
    monkeypatch.setattr(sampling, "AMPLE_CELLS", 30_000)
    return emptied_client


def rows(rule):
    """An id, two numbers, and a class that follows from them."""
    x, z = np.random.default_rng(0).integers(1000, size=(2, COUNT)).tolist()
    return [(n, x[n], z[n], rule(x[n], z[n])) for n in range(COUNT)]


def plain(x, z):
    return "no" if x < 500 else "yes"


def parted(rule):
    """With a gap between the classes, so that a few examples tell all."""
    return [(n, x + 2000 * (y == "yes"), z, y) for n, x, z, y in rows(rule)]


def chequered(x, z):
    return ("no", "yes")[(x // 100 + z // 100) % 2]


def learnt(model):
    return {each["key"] for each in model.items("predictions", limit=COUNT + 500) if each["in_training"]}


def test_a_flat_curve_stops_at_a_sample_that_new_rows_do_not_shuffle(client):
    model = one_table(client, csv("id,x,z,y", parted(plain)))
    plan, described = model.plan(), model.train()
    (step,), first = described["sample"]["curve"], learnt(model)

    assert (plan["examples"], sum(plan["classes"].values()), warned(plan) & {"plan_sampled"}) == (
        COUNT,
        COUNT,
        {"plan_sampled"},
    )
    assert (described["examples"], described["sample"]["of"], len(first)) == (COUNT // 4, COUNT, COUNT // 4)
    assert step["is_flat"]
    assert step["loss"] < 0.1 < step["constant"]
    assert "sample_limited" not in warned(described)
    accepted(Shop(client).upsert("t", [{"id": -n, "x": n, "z": n, "y": "no"} for n in range(1, 100)]))
    model.train()
    assert len(learnt(model) & first) > 0.95 * len(first)


def test_a_rising_curve_goes_on_to_all_the_examples(client):
    described = one_table(client, csv("id,x,z,y", rows(chequered))).train()

    assert (described["examples"], described["sample"]) == (COUNT, None)


@pytest.mark.parametrize("target", ["y", None])
def test_what_does_not_fit_is_left_out_with_a_warning(client, monkeypatch, target):
    check = study.check_attributes
    monkeypatch.setattr(study, "FEWEST_SAMPLED", 400)
    monkeypatch.setattr(study, "check_attributes", lambda node, count, most: check(node, count * (count > 2000), 0))
    monkeypatch.setattr("kinwise.examples.budget._FEW", 0)
    described = one_table(client, csv("id,x,z,y", rows(chequered)), target=target).train()

    assert (described["examples"], described["sample"]["of"]) == (COUNT // 2, COUNT)
    assert [step["is_flat"] for step in described["sample"]["curve"]] == ([False, False] if target else [])
    assert "sample_limited" in warned(described)


def test_a_rare_class_is_in_the_sample_and_the_order_of_a_file_with_no_key_changes_nothing(client):
    table = [(x, z, y) for _, x, z, y in parted(plain)] + [(9000 + n, n, "rare") for n in range(5)]
    models = [
        one_table(client, csv("x,z,y", each), key=(), name=name) for name, each in (("a", table), ("b", table[::-1]))
    ]
    forwards, backwards = (model.train() for model in models)

    assert forwards["examples"] < COUNT
    assert (forwards["sample"], forwards["metrics"]) == (backwards["sample"], backwards["metrics"])
    assert models[0].predict(examples=[{"x": 9002, "z": 2}])[0]["prediction"] == "rare"


def test_a_cleaned_version_keeps_its_sample(client):
    model = one_table(client, csv("id,x,z,y", parted(plain)))
    first = model.train()
    accepted(Shop(client).delete_rows("t", [min(learnt(model))]))
    accepted(client.post(f"{model.url}/retrain?wait=60"))
    cleaned = accepted(client.get(f"{model.url}/versions/1"))

    assert (cleaned["examples"], cleaned["sample"]) == (first["examples"] - 1, first["sample"])


def test_rows_at_more_cutoffs_than_can_be_listed_are_drawn_whole(make_client, monkeypatch):
    monkeypatch.setattr(sampling, "FEWEST_SAMPLED", 100)
    target = {"path": ["order"], "aggregate": "count", "within": "30d", "above": 0}
    with make_client(max_forest_cells=40_000) as client:
        open_orders(client, 200)
        model = Model(client, root="customer", target=target, cutoffs={"every": "1w"}, ignore=["line"])
        described = model.train(params={"set_distance": "profile"})
        refused(
            client.post("/v1/evaluations", json={k: v for k, v in model.fields.items() if k != "name"}),
            "too_many_rows",
            413,
        )

        assert described["examples"] <= 40_000 // 20 // 3 < 40_000 // 20 < described["sample"]["of"]
        assert described["request"].get("train_keys") is None
        assert described["cutoffs"][-1]["examples"] < 50
        assert len(model.items("predictions", limit=1000)) == 200


def test_a_model_that_has_found_nothing_takes_all_the_examples(client):
    coins = iter(np.random.default_rng(1).choice(["no", "yes"], COUNT).tolist())
    described = one_table(client, csv("id,x,z,y", rows(lambda x, z: next(coins)))).train()

    assert (described["examples"], described["sample"]) == (COUNT, None)
