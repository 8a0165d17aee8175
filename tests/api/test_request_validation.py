"""Each mistake of a client is a clear 4xx, and changes nothing."""

import pytest

from tests.helpers.datasets import accepted, refused
from tests.helpers.models import condition, open_shop, sales_model

DAY = {"day": "2024-03-01"}


@pytest.fixture(scope="module")
def model(make_client):
    with make_client() as client:
        open_shop(client)
        model = sales_model(client)
        model.train()
        yield model


@pytest.mark.parametrize(
    ("fields", "code", "status"),
    [
        ({"dataset": "shoe"}, "unknown_dataset", 404),
        ({"root": "sales"}, "unknown_table", 422),
        ({"target": "Status"}, "unknown_column", 422),
        ({"target": "id"}, "invalid_target", 422),
        ({"target": "_row"}, "invalid_target", 422),
        ({"target": "day"}, "invalid_target", 422),
        ({"target": "day", "as_of": None}, "invalid_target", 422),
        ({"task": "regression"}, "invalid_target", 422),
        ({"task": "clustering"}, "unsupported_task", 422),
        ({"task": "clustering", "target": None, "algorithm": "lfw-rnpc", "params": {}}, "unsupported_task", 422),
        ({"task": "regression", "target": None}, "missing_target", 422),
        ({"algorithm": "lfw-rnpc", "target": "price"}, "unsupported_task", 422),
        ({"algorithm": "lfw-rnpc", "params": {"max_prototypes": 1}}, "invalid_parameter", 422),
        ({"params": {"z": 0.5}}, "unknown_parameter", 422),
        ({"as_of": "price"}, "not_a_time", 422),
        ({"as_of": ""}, "unknown_column", 422),
        ({"as_of": None, "window": "3d"}, "window_without_as_of", 422),
        ({"ignore": ["price"]}, "unknown_table", 422),
        ({"ignore": ["sale.cost"]}, "unknown_column", 422),
        ({"ignore": [{}]}, "invalid_place", 422),
        ({"ignore": [{"path": ["visit"]}]}, "unknown_path", 422),
        ({"weights": [{"column": "status", "weight": 2}]}, "unused_weight", 422),
        ({"positive": "ugly"}, "unknown_class", 422),
        ({"target": "price", "threshold": 0.5}, "invalid_threshold", 422),
        ({"train_keys": []}, "empty_table", 422),
        ({"train_keys": [1, 2]}, "one_class", 422),
        ({"train_keys": [1, 99]}, "unknown_key", 404),
        ({"train_keys": [[1, 2]]}, "invalid_key", 422),
        ({"params": {"k": 0}}, "invalid_value", 422),
        ({"window": "3 days"}, "invalid_value", 422),
    ],
    ids=str,
)
def test_a_bad_model_is_refused_at_once(model, fields, code, status):
    refused(model.request("?replace=true", **fields), code, status)
    refused(model.ask_plan(**fields), code, status)

    assert (model.describe()["version"], accepted(model.client.get("/v1/jobs"))["total"]) == (1, 1)


@pytest.mark.parametrize(
    ("example", "code"),
    [
        ({"prize": 1}, "unknown_column"),
        ({"price": "cheap"}, "not_a_number"),
        ({"price": 10**400}, "not_a_number"),
        ({"price": [1]}, "invalid_value"),
        ({"buyer_id": {"id": 1}}, "invalid_value"),
        ({"day": "soon"}, "not_a_time"),
        ({"day": 20240301.5}, "not_a_time"),
        ({"buyer": [{}]}, "invalid_example"),
        ({"buyer": 3}, "invalid_example"),
        ({"buyer": {"visit": {}}}, "invalid_example"),
        ({"buyer": {"visit": [None]}}, "invalid_example"),
        ({"buyer": {"visit": [{"pages": "many"}]}}, "not_a_number"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_example_is_named(model, example, code):
    assert "examples[1]" in refused(model.post("predict", examples=[DAY, DAY | example]), code)["detail"]


@pytest.mark.parametrize(
    ("route", "body", "status"),
    [
        ("predict", {}, 422),
        ("predict", {"keys": [1], "examples": [DAY]}, 422),
        ("predict", {"keys": [None]}, 422),
        ("predict", {"keys": [[]]}, 422),
        ("predict", {"keys": [10**400]}, 404),
        ("predict", {"keys": ["x", 1.5]}, 404),
        ("predict", {"examples": [DAY | {"buyer": {"\ud800": 1}}]}, 422),
        ("predict", {"examples": [DAY | {"buyer": {"town": "\ud800"}}]}, 422),
        ("similar", {}, 422),
        ("similar", {"key": 99}, 404),
        ("similar", {"key": 1, "k": 0}, 422),
        ("similar", {"key": 1, "where": condition("cost", "=", 1)}, 422),
        ("similar", {"key": 1, "where": condition("price", "<", "x")}, 422),
        ("distances", {"a": [1], "b": [99]}, 404),
        ("distances", {"a": [1] * 2001, "b": [1] * 2000}, 413),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_a_bad_query_is_refused(model, route, body, status):
    reply = model.post(route, **body)

    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/problem+json")


@pytest.mark.parametrize(
    ("route", "params", "status"),
    [
        ("predictions", {"sort": "-"}, 422),
        ("predictions", {"format": "xlsx"}, 422),
        ("predictions", {"format": "csv", "sort": "cost"}, 422),
        ("predictions", {"where": condition("_probability", ">", "high")}, 422),
        ("predictions", {"cursor": "x"}, 422),
        ("examples", {}, 422),
        ("examples", {"key": [1, 2]}, 422),
        ("examples", {"key": ""}, 404),
        ("members", {"key": "x"}, 404),
    ],
    ids=str,
)
def test_a_bad_url_is_refused(model, route, params, status):
    assert model.get(route, **params).status_code == status


def test_a_mistyped_column_of_the_prediction_gets_the_right_hint(model):
    assert "'_probability'" in refused(model.get("predictions", sort="-probability"), "unknown_column")["detail"]
