"""The spellings of one level are one class of a target, and no drift."""

import pytest

from tests.helpers.datasets import Shop, accepted
from tests.helpers.models import condition, csv, one_table

ANSWERS = ("Yes", "No", "Yes", "No", "yes ", "NO")


@pytest.fixture(scope="module")
def model(module_client):
    rows = [(n, ("Gold", "Tin", "Gold", "Tin", "gold", "tin")[n % 6], ANSWERS[n % 6]) for n in range(60)]
    model = one_table(module_client, csv("id,tier,y", rows))
    model.train(positive="YES")
    later = [{"id": 60 + n, "tier": ("GOLD", " TIN")[n % 2], "y": ("YES", " no")[n % 2]} for n in range(40)]
    accepted(Shop(module_client).upsert("t", later))
    return model


def test_a_class_goes_by_its_commonest_spelling(model):
    described = model.describe()

    assert (described["classes"], described["positive"]) == (["No", "Yes"], "Yes")
    assert described["metrics"]["accuracy"] == 1


def test_later_rows_have_their_class_in_any_spelling(model):
    assert [item["key"] for item in model.items("predictions", condition("_actual", "=", "yes"))] == [*range(0, 100, 2)]


def test_a_new_spelling_is_no_drift(model):
    (tier,) = model.items("drift", new=True)

    assert (tier["psi"], tier["new_levels"]) == (0, [])


def test_classes_that_are_codes_stay_apart(module_client):
    model = one_table(module_client, csv("id,x,y", [(n, n % 2, "aA"[n % 2]) for n in range(20)]), name="codes")

    assert model.train()["classes"] == ["A", "a"]
