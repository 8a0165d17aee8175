"""`among` narrows `similar` to named rows, such as a prediction's precedents."""

import pytest

from tests.helpers.datasets import refused
from tests.helpers.future import future_model, open_history
from tests.helpers.models import condition, open_shop, sales_model


def test_among_leaves_out_other_rows_unknown_keys_and_the_row_itself(client):
    open_shop(client)
    model = sales_model(client)
    model.train()
    everyone = model.similar(key=1, k=100)
    among = [{"key": key} for key in (1, 6, "9", 20, 999)]

    assert model.similar(key=1, among=among) == [each for each in everyone if each["key"] in (6, 9, 20)]
    assert [each["key"] for each in model.similar(key=1, among=among, where=condition("status", "=", "good"))] == [20]
    assert model.similar(key=1, among=[]) == []
    assert model.similar(key=1, k=100) == everyone
    refused(model.post("similar", key=1, among=[{"key": 2, "at": "2024-01-01"}]), "unused_at")


def test_among_finds_each_precedent_of_the_future_at_its_own_cutoff(client):
    open_history(client)
    model = future_model(client)
    model.train()
    explanation = model.predict(keys=[1], explain=True)[0]["explanation"]
    named = {(each["key"], each["at"]): each for each in [*explanation["precedents"], explanation["rival"]]}

    found = model.similar(key=1, among=[{"key": key, "at": at} for key, at in named])

    assert {(each["key"], each["at"]): each["similarity"] for each in found} == pytest.approx(
        {place: each["similarity"] for place, each in named.items()}, abs=1e-5
    )
    assert model.similar(key=1, k=100, among=[{"key": 2}]) == model.similar(key=1, k=100, where=condition("id", "=", 2))
