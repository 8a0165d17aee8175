"""Which class `_probability` is about, at first and after retraining."""

import pytest

from tests.helpers.datasets import Shop, accepted, refused
from tests.helpers.future import BUYS, future_model, open_history
from tests.helpers.models import csv, one_table


@pytest.fixture
def model(emptied_client):
    model = one_table(emptied_client, csv("id,x,y", [(n, n % 3 + n / 99, "ab"[n % 3 > 0]) for n in range(12)]))
    assert model.train()["positive"] == "a"
    return model


def test_retraining_keeps_it_when_the_other_class_becomes_the_rarer(model):
    accepted(Shop(model.client, "shop").upsert("t", [{"id": n, "x": 0, "y": "a"} for n in range(20, 40)]))

    versions = [accepted(model.post("retrain?wait=60", force=True)) for _ in range(2)]

    assert [(each["version"], each["positive"]) for each in versions] == [(2, "a"), (3, "a")]
    assert model.train()["positive"] == "b"


def test_retraining_is_refused_once_it_is_gone(model):
    accepted(Shop(model.client, "shop").upsert("t", [{"id": n, "y": "c"} for n in range(0, 12, 3)]))

    assert refused(model.post("retrain"), "unknown_class")["value"] == "a"


def test_it_is_true_for_above_and_below_whichever_is_rarer(emptied_client):
    open_history(emptied_client)
    model = future_model(emptied_client, max_depth=1)

    for bound in ({"above": 0}, {"above": None, "below": 1}):
        assert model.train(target=BUYS | bound)["positive"] == "true"
    assert model.train(positive=False)["positive"] == "false"
