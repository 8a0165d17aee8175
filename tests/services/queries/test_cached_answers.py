"""What is kept in memory makes queries quick, and changes no answer."""

import pytest

from kinwise.engine.measures import pruning
from kinwise.services.queries import predictions
from kinwise.services.queries.serving import stored_rows
from kinwise.services.queries.serving.cache import ServedModels
from tests.helpers.datasets import accepted, refused
from tests.helpers.models import condition, open_shop, sales_model


@pytest.fixture
def client(emptied_client):
    return emptied_client


@pytest.fixture
def shop(client):
    return open_shop(client)


@pytest.fixture
def model(client, shop):
    model = sales_model(client, algorithm="auto")
    model.train()
    return model


def test_a_cached_prediction_opens_no_dataset_and_is_the_computed_one(model, monkeypatch):
    model.predict(keys=[1])
    with monkeypatch.context() as patch:
        patch.delattr(ServedModels, "open")
        cached = model.predict(keys=[9, "2", 9])
    monkeypatch.setattr(predictions, "_MOST_CACHED_KEYS", 0)

    for ours, computed in zip(cached, model.predict(keys=[9, "2", 9]), strict=True):
        assert ours == computed | {"probabilities": pytest.approx(computed["probabilities"])}


def test_cached_predictions_follow_the_dataset_and_the_model(client, shop, model):
    assert model.predict(keys=[1])[0]["prediction"] == "good"
    accepted(shop.upsert("sale", [{"id": 1, "buyer_id": 1, "day": "2024-02-24", "price": 64}]))
    assert model.predict(keys=[1])[0]["prediction"] == "bad"
    accepted(shop.delete_rows("sale", [1]))
    refused(model.post("predict", keys=[1]), "unknown_key", 404)
    model.predict(keys=[2])
    assert client.delete("/v1/models/m").is_success
    refused(model.post("predict", keys=[2]), "unknown_model", 404)
    sales_model(client, target="price").train()
    assert model.predict(keys=[2])[0]["interval"]


def test_neighbours_are_the_same_with_a_pruner_and_with_rows_from_sql(shop, model, monkeypatch):
    accepted(shop.delete_rows("sale", [4]))
    accepted(shop.upsert("sale", [{"id": 0, "buyer_id": 1, "day": "2024-02-24", "price": 64}, {"id": 30}]))
    asked = [{"key": 3}, {"key": 0, "k": 50}, {"example": model.example(5), "where": condition("price", ">", 20)}]
    before = [model.similar(**query) for query in asked]
    assert [found["key"] for found in before[1]] == [found["row"]["id"] for found in before[1]]
    assert min(found["row"]["price"] for found in before[2]) > 20
    monkeypatch.setattr(pruning, "FEWEST_ROWS", 1)
    monkeypatch.setattr(stored_rows, "CACHED_CELLS", 0)

    assert [model.similar(**query) for query in asked] == before
    with model.client.app.state.service.served.open("m") as served:
        assert served.memory.earlier.anchors.value.pruner.value
