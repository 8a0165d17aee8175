"""A future target that is a class: the first or the most frequent value in the window."""

from collections import Counter
from random import Random

import pytest

from tests.helpers.datasets import Shop, accepted, refused
from tests.helpers.future import day, window_end
from tests.helpers.models import Model, csv, keyed, link, warned

SHOPS = [f"shop {n}" for n in range(6)]
CUTOFFS = [day(60), day(90), day(120)]
FIRST = {"path": ["visit"], "aggregate": "first", "column": "shop", "within": "30d"}


def visits():
    """In order of time and key. Many share a day, and some have no shop."""
    rng = Random(0)
    found = [(day(5 * rng.randrange(32)), who) for who in range(20) for _ in range(3 if who < 4 else 20)]
    return [
        (n, who, at, rng.choice([SHOPS[who % 6], SHOPS[who % 6], rng.choice(SHOPS), ""]) if n != 200 else "kiosk")
        for n, (at, who) in enumerate(sorted(found))
    ]


def shops(who, start, stop):
    return [shop for _, own, at, shop in visits() if own == who and start <= at < stop and shop]


@pytest.fixture(scope="module")
def model(module_client):
    Shop(module_client).create(
        keyed("customer", "visit", links=[link("visit", "customer_id", "customer")], visit="at"),
        customer=csv("id,age", [(n, 20 + n) for n in range(20)]),
        visit=csv("id,customer_id,at,shop", visits()),
    )
    return Model(module_client, root="customer", target=FIRST, cutoffs={"at": CUTOFFS})


@pytest.mark.parametrize("aggregate", ["first", "most_frequent"])
def test_the_outcome_is_the_first_or_the_most_frequent_value(model, aggregate):
    described = model.train(target=FIRST | {"aggregate": aggregate})

    assert (described["task"], described["positive"]) == ("classification", None)
    assert "empty_windows" in warned(described)
    for at in CUTOFFS:
        for item in model.items("predictions", at=at):
            seen = shops(item["key"], at, window_end(at, 30))
            # Of values that are as frequent, `most_common` gives the first to come.
            expected = seen[0] if seen and aggregate == "first" else seen and Counter(seen).most_common(1)[0][0]
            assert item["actual"] == (expected or None)


def test_the_last_and_the_most_frequent_earlier_values_are_inputs(model):
    model.train()
    page = accepted(model.get("attributes", at=CUTOFFS[1], format="json"))

    for item in page["items"]:
        seen, values = shops(item["key"], "", CUTOFFS[1]), item["values"]
        assert values["last shop"] == (seen[-1] if seen else None)
        assert values["most frequent shop"] == max(reversed(seen), key=seen.count, default=None)
    stored, inline = model.predict(keys=[7], explain=True), model.predict(examples=[model.example(7) | {"id": 99}])
    assert inline[0]["probabilities"] == pytest.approx(stored[0]["probabilities"])
    assert not [each for each in model.plan(ignore=["visit.shop"])["attributes"] if "shop" in each["attribute"]]


def test_rare_classes_are_warned_of_and_a_class_has_no_bound(model):
    assert "rare_classes" in warned(model.plan(cutoffs={"at": CUTOFFS[:1]}))
    assert "Leave out `above`" in refused(model.ask_plan(target=FIRST | {"above": 0}), "invalid_target")["detail"]
    assert "'shop'" in refused(model.ask_plan(target=FIRST | {"column": None}), "invalid_target")["detail"]
    assert "'mode'" in refused(model.ask_plan(target=FIRST | {"aggregate": "commonest"}), "invalid_value")["detail"]
