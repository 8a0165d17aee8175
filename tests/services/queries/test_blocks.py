"""Rows that are read a block at a time give the answers of rows that are read at once."""

from io import BytesIO
from random import Random

import pytest
from pyarrow import parquet

from kinwise.engine.measures import pruning
from kinwise.errors import TooLarge
from kinwise.examples.fetch import dealing
from kinwise.services.queries.serving import anchors, blocks
from tests.helpers import orders
from tests.helpers.datasets import accepted, refused
from tests.helpers.models import Model, condition

COUNT = 120
FUTURE = {"target": {"path": ["order"], "aggregate": "count", "within": "60d", "above": 0}, "ignore": ["customer.y"]}
QUESTIONS = {
    "auto": {"algorithm": "auto", "params": {"set_distance": "profile"}},
    "matched": {"params": {"set_distance": "chamfer"}},
    "owned": {"algorithm": "lfw-rnpc"},
    "population": {"where": [{"path": ["order"], "aggregate": "count", "op": ">", "value": 1}]},
    "future": FUTURE,
    "keyless": {"root": "line", "target": "n", "max_depth": 2},
}


@pytest.fixture(scope="module")
def shop(module_client):
    return orders.open_orders(module_client, COUNT, keyless=True)


@pytest.fixture(scope="module")
def trained(module_client, shop):
    models = {}

    def model(name):
        if name not in models:
            models[name] = Model(module_client, name, **{"root": "customer", "target": "y"} | QUESTIONS[name])
            models[name].train()
        forget(models[name])
        return models[name]

    return model


@pytest.fixture
def read(monkeypatch):
    """The number of examples in each block that is read."""
    sizes, read_listed = [], blocks.read_listed

    def counted(served, roster, positions, tables):
        sizes.append(len(positions))
        return read_listed(served, roster, positions, tables)

    monkeypatch.setattr(blocks, "read_listed", counted)
    return sizes


def forget(model):
    service = model.client.app.state.service
    service.served._memories.drop(service.models.ready(model.fields["name"])[0])


def close(found):
    """Equal, but for the last digits of single precision."""
    if isinstance(found, dict):
        return {name: close(value) for name, value in found.items()}
    if isinstance(found, list):
        return list(map(close, found))
    return pytest.approx(found, rel=1e-4, abs=1e-5) if isinstance(found, float) else found


def file(model, route, where=None, **params):
    reply = model.get(route, where, format="parquet", **params)
    assert reply.is_success, reply.text
    return parquet.read_table(BytesIO(reply.content)).to_pylist(), reply.headers.get("kinwise-warnings")


def answers(model):
    key = model.items("predictions", limit=1)[0]["key"]
    forget(model)
    run = accepted(model.client.post(f"{model.url}/runs?wait=60", json={"explain": True}))
    kept = accepted(model.get(f"runs/{run['id']}/predictions", limit=1000))["items"]
    return {
        "run": kept,
        "file": file(model, "predictions"),
        "page": accepted(model.get("predictions", sort="-_probability", limit=3, explain=True)),
        "first": file(model, "predictions", condition("_in_training", "=", True), sort="-id", limit=50, explain=True),
        "attributes": file(model, "attributes"),
        "similar": model.similar(key=key, k=3, explain=True),
        "neighbors": file(model, "neighbors", k=1),
    }


@pytest.mark.thorough(every=3)
@pytest.mark.parametrize("name", ["auto", "matched", "future"])
def test_every_answer_about_all_rows_is_the_same_in_blocks(trained, name, read, monkeypatch):
    model = trained(name)
    whole = answers(model)
    assert not read
    forget(model)
    monkeypatch.setattr(blocks, "BLOCK_EXAMPLES", 110)
    # The orders and their lines go through a file, a few at a time.
    for setting, value in (("FEWEST_BLOCKS", 2), ("FEWEST_ROWS", 1), ("_AT_ONCE", 100)):
        monkeypatch.setattr(dealing, setting, value)

    assert answers(model) == close(whole)
    assert len(whole["file"][0]) == COUNT
    assert read[:2] == [COUNT // 2] * 2


def test_a_block_that_reaches_too_much_is_halved_and_one_row_is_refused(trained, monkeypatch):
    model, read_listed, tried = trained("matched"), blocks.read_listed, []
    whole = file(model, "predictions")
    forget(model)

    def picky(served, roster, positions, tables, most=10):
        tried.append(len(positions))
        if 0 in positions and len(positions) > most:
            raise TooLarge("Too much.", code="too_many_rows")
        return read_listed(served, roster, positions, tables)

    monkeypatch.setattr(blocks, "BLOCK_EXAMPLES", 40)
    monkeypatch.setattr(blocks, "read_listed", picky)
    assert file(model, "predictions") == close(whole)
    assert tried[:3] == [40, 20, 10]
    assert max(tried[3:]) > 20
    monkeypatch.setattr(blocks, "read_listed", lambda *given: picky(*given, most=0))
    refused(model.get("predictions"), "too_many_rows", 413)


def change(shop, rng, fresh):
    """Add, update or delete a few rows of any table. A row may move to another parent."""
    customers, placed = range(2, 2 * COUNT, 2), range(1, 3 * COUNT)
    make = {
        "customer": lambda key: orders.customer(rng, key),
        "order": lambda key: orders.order(rng, key, customers),
        "line": lambda key: orders.line(rng, key, placed),
        "product": lambda key: orders.product(rng, key),
    }
    table, kind = rng.choice(list(make)), rng.choice(["add", "update", "delete"])
    stored = rng.sample([row for row in shop.rows(table, limit=60) if row["id"]], 2)
    if kind == "add":
        # An odd key lies among the others.
        rows = [make[table](next(fresh) if table == "customer" else 10_000 + next(fresh)) for _ in stored]
        accepted(shop.upsert(table, rows))
    elif kind == "update":
        accepted(shop.upsert(table, [row | make[table](row["id"]) for row in stored]))
    else:
        accepted(shop.delete_rows(table, [row.get("_row", row["id"]) for row in stored]))


FRESH = iter(range(1, 10_000, 2))


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("name", QUESTIONS)
def test_a_search_after_any_changes_is_that_of_a_fresh_start(shop, trained, name, monkeypatch):
    model, rng, afresh, starts = trained(name), Random(name), anchors._afresh, []
    monkeypatch.setattr(pruning, "FEWEST_ROWS", 1)
    monkeypatch.setattr(anchors, "_UNPRUNED", 1)
    monkeypatch.setattr(anchors, "_afresh", lambda *given: starts.append(given) or afresh(*given))
    query = {"example": model.example(model.items("predictions", limit=1)[0]["key"])}
    model.similar(**query)
    for _ in range(3):
        for _ in range(3):
            change(shop, rng, FRESH)
        nearest = model.similar(**query, k=5)
    everyone = model.similar(**query, k=1000)
    assert len(starts) == 1
    forget(model)

    assert model.similar(**query, k=1000) == close(everyone)
    assert nearest == close(everyone[:5])


def test_a_search_reads_only_the_rows_that_a_change_touched(shop, trained, read):
    model, rng = trained("auto"), Random(0)
    model.similar(key=2 * COUNT)
    accepted(shop.upsert("customer", [orders.customer(rng, 5001), orders.customer(rng, 5001) | {"id": 5003}]))
    accepted(shop.upsert("order", [orders.order(rng, 50_000, [2 * COUNT])]))

    assert 5003 in [each["key"] for each in model.similar(key=5001, k=1000)]
    assert read == [3]


def test_a_later_end_of_the_data_moves_every_age(shop, trained):
    model = trained("matched")
    query = {"example": model.example(2 * COUNT), "k": 1000}
    model.similar(**query)
    accepted(shop.upsert("order", [{"id": 60_000, "customer_id": 0, "day": "2025-01-20", "total": 1}]))
    after = model.similar(**query)
    forget(model)

    assert after == close(model.similar(**query))
