"""JSON is measured before it is parsed, rows are read a few at a time, and errors stay short."""

import json
import random

import pytest

from kinwise.errors import InvalidInput
from kinwise.ingest import json_rows, json_shape, limits
from kinwise.ingest.limits import Limits
from kinwise.services.json_text import RowArray, parse_json
from kinwise.settings import Settings
from tests.helpers.datasets import Shop, accepted, refused

ROWS = "/v1/datasets/shop/tables/t/rows"
DEEP = "[" * 5000 + "]" * 5000
EMPTY = "[" + "{}," * 400_000 + "{}]"


@pytest.fixture(scope="module")
def shop(module_client):
    shop = Shop(module_client)
    shop.create(t="id,x,note\n1,2.5,a\n2,3.5,b\n")
    return shop


def random_json(rng, depth):
    text = lambda: "".join(rng.choices('\\"[]{},é a', k=rng.randrange(6)))  # noqa: E731
    kind = rng.randrange(4 if depth else 2)
    if kind < 2:
        return text() if kind else rng.random()
    items = [random_json(rng, depth - 1) for _ in range(rng.randrange(4))]
    return items if kind == 2 else {text(): item for item in items}


def depth_and_values(value):
    if not isinstance(value, list | dict):
        return 0, 1
    below = [depth_and_values(each) for each in (value.values() if isinstance(value, dict) else value)] or [(0, 1)]
    return 1 + max(depth for depth, _ in below), 3 + sum(values for _, values in below)


@pytest.mark.parametrize("chunk", [3, 16, 1 << 18])
def test_the_shape_is_that_of_the_parsed_value(chunk, monkeypatch):
    monkeypatch.setattr(json_shape, "_CHUNK_BYTES", chunk)
    rng = random.Random(chunk)
    for _ in range(60):
        value = [random_json(rng, 4)]
        text = json.dumps(value, ensure_ascii=False).encode()

        shape = json_shape.shape_of(text + b" [[[[[[[1, 2")

        assert (shape.size, shape.depth, shape.values) == (len(text), *depth_and_values(value))


@pytest.mark.parametrize("chunk", [1, 7, 40])
def test_rows_in_parts_are_the_rows_of_the_whole_with_its_faults(chunk, monkeypatch):
    monkeypatch.setattr(json_shape, "_CHUNK_BYTES", chunk)
    rng, bounds = random.Random(chunk), Limits(Settings())
    rows = [{"a": random_json(rng, 0), "b": n} for n in range(4)]
    text = json.dumps(rows, indent=0).encode()
    assert list(RowArray(text, bounds)) == rows

    for broken in (b"[," + text[1:], text[:-1] + b",]", text.replace(b"},", b"},,"), text[:-1], text + b",1"):
        with pytest.raises(InvalidInput) as whole:
            parse_json(broken)
        with pytest.raises(InvalidInput) as parts:
            RowArray(broken, bounds)
        assert parts.value.detail == whole.value.detail


@pytest.mark.parametrize(
    ("inner", "code", "status"), [(DEEP, "too_deep", 422), (EMPTY, "too_many_values", 413)], ids=["deep", "many"]
)
def test_every_place_that_takes_json_measures_it(shop, inner, code, status):
    client, schema = shop.client, f'{{"tables": {inner}}}'
    for reply in (
        client.post("/v1/models/m/predict", content=f'{{"examples": {inner}}}'),
        client.post("/v1/models", content=inner),
        client.post(ROWS, content=f'[{{"x": {inner}}}]'),
        client.put("/v1/datasets/shop/schema", content=schema),
        client.patch("/v1/datasets/shop/schema", content=schema),
        client.put("/v1/datasets/shop/tables/u", content=f'{{"rows": {inner}}}'),
        client.post("/v1/datasets", data={"name": "new"}, files={"schema": ("s.json", schema)}),
        client.post("/v1/datasets", data={"name": "new", "schema": schema}, files={"files": ("t.csv", "n\n1\n")}),
    ):
        refused(reply, code, status)


@pytest.mark.parametrize("depth", [65, 1000])
def test_a_deep_where_is_too_deep(shop, depth):
    refused(shop.client.get(ROWS, params={"where": "[" * depth + "]" * depth}), "too_deep")


def test_longer_text_may_hold_more_values_if_they_are_rows(monkeypatch):
    monkeypatch.setattr(limits, "FREE_VALUES", 100)
    bounds, rows = Limits(Settings()), [{"customer": "Ann Smith", "amount": 12.25, "day": "2024-01-31"}] * 500
    text = json.dumps(rows).encode()

    assert parse_json(text, "The body", bounds, holds_rows=True) == list(RowArray(text, bounds)) == rows
    with pytest.raises(limits.TooLarge, match="more than 100 JSON values"):
        parse_json(text, "The schema", bounds)
    with pytest.raises(limits.TooLarge, match="every column counted in every row"):
        RowArray(json.dumps([{f"column {n}": "some text"} for n in range(500)]).encode(), bounds)


def test_batches_of_rows_keep_what_is_left_out_and_their_numbers(shop, monkeypatch):
    monkeypatch.setattr(json_rows, "_BATCH_CELLS", 1)

    accepted(shop.upsert("t", [{"id": 1, "x": 7}, {"id": 2, "note": None}, {"id": 3}]))

    stored = accepted(shop.client.get(ROWS))["items"]
    assert [(row["x"], row["note"]) for row in stored] == [(7, "a"), (3.5, None), (None, None)]
    assert shop.upsert("t", [{"id": 4}, {"id": 5}, {"id": 6, "x": [1]}]).json()["detail"].startswith("Row 3,")


def test_errors_repeat_only_the_start_of_a_large_input(shop):
    client, long = shop.client, "x" * 200_000
    for reply, code in (
        (client.post("/v1/models", json={long: 1}), "unknown_field"),
        (client.post("/v1/models/m/predict", json={"keys": long}), "invalid_value"),
        (client.post("/v1/models/m/predict", json={"keys": [None] * 5000}), "invalid_value"),
        (client.post(ROWS, json=[{long: 1}]), "unknown_column"),
        (client.post(f"{ROWS}/delete", json={"keys": [long]}), "unknown_key"),
        (client.post(f"{ROWS}/delete", json={"keys": [[1] * 100_000]}), "invalid_key"),
    ):
        assert reply.json()["code"] == code
        assert len(reply.content) < 20_000
