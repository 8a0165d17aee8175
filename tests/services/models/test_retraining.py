"""A model beside data that has changed: staleness, deleted rows and retraining."""

import threading
from datetime import date, timedelta
from pathlib import Path

import pytest

from kinwise.errors import InvalidInput
from kinwise.services.models import training
from tests.helpers.datasets import Shop, accepted, refused
from tests.helpers.models import Model, csv, ended, keyed, link, one_table, open_shop, sales_model, warned
from tests.stored.test_releases import unpack

FUTURE = {"root": "buyer", "target": {"path": ["visit"], "within": "30d", "above": 0}}


@pytest.fixture
def client(emptied_client):
    return emptied_client


@pytest.fixture
def shop(client):
    return open_shop(client)


@pytest.fixture
def gate(monkeypatch):
    """Once `close` is called, trainings wait until `open` is set."""
    train, opened = training.learn, threading.Event()

    def wait(*arguments):
        opened.wait(60)
        return train(*arguments)

    opened.close = lambda: monkeypatch.setattr(training, "learn", wait)
    yield opened
    opened.set()


def retrain(model, wait=120):
    return model.client.post(f"{model.url}/retrain?wait={wait}", json={"force": True})


def visits(weeks):
    days = ((n, date(2024, 1, 1) + timedelta(weeks=week)) for week in weeks for n in range(1, 9) if week % (2 * n) == 0)
    return [{"id": f"{n}-{day}", "buyer_id": n, "at": str(day)} for n, day in days]


def open_club(client):
    shop = Shop(client)
    shop.create(
        keyed("buyer", "visit", links=[link("visit", "buyer_id", "buyer")], visit="at"),
        buyer=csv("id,age", [(n, 20 + n) for n in range(1, 9)]),
        visit=csv("id,buyer_id,at", [row.values() for row in visits(range(25))]),
    )
    return shop


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize(
    "fields",
    [
        {"algorithm": "snn", "params": {"lambda": 2.0}},
        {"target": None, "task": "clustering", "params": {"segments": 2}},
        {"target": None},
    ],
)
def test_a_changed_dataset_makes_a_model_stale_until_it_is_retrained(client, shop, fields):
    model = sales_model(client, **fields)
    first = model.train()
    accepted(shop.upsert("sale", [{"id": 25, "buyer_id": 1, "day": "2024-02-25", "price": 9, "status": "good"}]))

    stale, (listed,) = model.describe(), accepted(client.get("/v1/models"))["items"]
    reply = retrain(model)

    assert (first["stale"], first["current_dataset_version"], first["deleted_rows"]) == (False, 1, 0)
    assert (stale["stale"], stale["dataset_version"], stale["current_dataset_version"]) == (True, 1, 2)
    assert warned(stale) - warned(first) == {"stale_model"}
    assert listed == stale | {"deleted_rows": None}
    second = reply.json()
    assert (reply.status_code, second["version"], second["examples"], second["stale"]) == (201, 2, 25, False)
    assert (second["request"], warned(second)) == (model.fields, warned(first))


def test_regular_cutoffs_move_on_with_the_data_and_fixed_ones_say_that_they_do_not(client):
    shop = open_club(client)
    moving = Model(client, **FUTURE, cutoffs={"from": "2024-02-01", "every": "1mo"})
    fixed = Model(client, "fixed", **FUTURE, cutoffs={"from": "2024-02-01", "every": "1mo", "to": "2024-05-01"})
    before = [moving.train(), fixed.train()]
    accepted(shop.upsert("visit", visits(range(25, 35))))

    after = [accepted(retrain(moving)), accepted(retrain(fixed))]

    assert [len(each["cutoffs"]) for each in before + after] == [4, 4, 6, 4]
    assert ["fixed_cutoffs" in warned(each) for each in after] == [False, True]
    assert after[0]["request"]["cutoffs"] == {"from": "2024-02-01", "every": "1mo"}


def test_deleted_train_keys_are_dropped_with_a_warning(client, shop):
    model = sales_model(client, train_keys=list(range(1, 13)))
    model.train()
    accepted(shop.delete_rows("sale", [1, 2, 20]))

    second = accepted(retrain(model))
    accepted(shop.delete_rows("sale", list(range(3, 13))))

    assert (second["request"]["train_keys"], second["examples"]) == (list(range(3, 13)), 10)
    assert "train_keys_dropped" in warned(second)
    refused(retrain(model), "no_examples")


def test_retraining_follows_a_new_schema_unless_the_request_no_longer_fits(client):
    model, shop = one_table(client, csv("id,a,b,y", [(n, n, n % 3, n % 2) for n in range(12)])), Shop(client)
    model.train()
    accepted(shop.put_table("t", csv("id,a,y", [(n, n, n % 2) for n in range(1, 12)]), force=True))

    refused(model.get("drift"), "schema_changed", 409)
    assert [row["key"] for row in model.items("deleted-rows")] == [0]
    assert [each["attribute"] for each in accepted(retrain(model))["inputs"]] == ["a"]
    accepted(shop.put_table("t", csv("id,a", [(n, n) for n in range(12)])))
    assert retrain(model).json()["code"] == "unknown_column"
    assert (model.describe()["version"], len(model.predict(keys=[1]))) == (2, 1)


def test_a_failure_says_why_and_leaves_what_was_there(client, shop, monkeypatch):
    def fail(*_):
        raise InvalidInput("No.", code="planted")

    model, train = sales_model(client), training.learn
    monkeypatch.setattr(training, "learn", fail)
    refused(model.request(), "planted")
    assert (model.describe()["status"], model.describe()["stale"]) == ("failed", None)
    monkeypatch.setattr(training, "learn", train)
    first = accepted(retrain(model))
    monkeypatch.setattr(training, "learn", fail)

    refused(retrain(model), "planted")
    assert (first["version"], first["status"], model.describe()) == (1, "ready", first)


def test_the_old_version_serves_meanwhile_and_after_a_cancellation(client, shop, gate):
    model = sales_model(client)
    first, answers = model.train(), model.predict(keys=[1, 3])
    gate.close()

    queued = retrain(model, wait=0)
    job = queued.json()["job"]

    assert (queued.status_code, queued.json()["version"]) == (202, 2)
    assert refused(retrain(model), "already_training", 409)["job"] == job
    assert model.predict(keys=[1, 3]) == answers
    client.app.state.service.jobs.cancel(job)
    gate.set()
    assert (ended(client, job)["status"], model.describe()) == ("cancelled", first)
    assert accepted(retrain(model))["version"] == 2


def test_deleted_rows_are_listed_until_retraining_removes_them(client, shop):
    model = sales_model(client, algorithm="lfw-rnpc")
    model.train()
    prototypes = [each["key"] for each in model.items("prototypes")]
    other = min(set(range(1, 25)) - set(prototypes))
    accepted(shop.delete_rows("sale", [prototypes[0], other]))

    page, described = accepted(model.get("deleted-rows", limit=1)), model.describe()
    rows = page["items"] + model.items("deleted-rows", cursor=page["next"])
    accepted(retrain(model))

    assert {row["key"]: row["prototype"] for row in rows} == {prototypes[0]: True, other: False}
    assert (described["deleted_rows"], "deleted_rows" in warned(described)) == (2, True)
    assert (model.items("deleted-rows"), model.describe()["deleted_rows"]) == ([], 0)
    assert not {prototypes[0], other} & set(client.app.state.service.models.load("m")[2].keys)


def test_a_row_at_many_cutoffs_is_one_deleted_row(client):
    shop, model = open_club(client), Model(client, **FUTURE)
    model.train()
    accepted(shop.delete_rows("buyer", [3]))

    assert [row["key"] for row in model.items("deleted-rows")] == [3]


def test_a_keyless_row_is_known_by_its_number_and_its_values(client):
    rows = [(n * n, n % 2) for n in range(12)]
    model, shop = one_table(client, csv("a,y", rows), key=(), train_keys=list(range(1, 11))), Shop(client)
    model.train()

    accepted(shop.delete_rows("t", [2]))
    assert [row["key"] for row in model.items("deleted-rows")] == [2]
    accepted(shop.put_table("t", csv("a,y", [*rows[:4], (500, 0), *rows[5:]])))
    assert [row["key"] for row in model.items("deleted-rows")] == [5]
    assert accepted(retrain(model))["request"]["train_keys"] == [1, 2, 3, 4, 6, 7, 8, 9, 10]


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_bytes(b"junk" * 5000)])
def test_a_dataset_that_cannot_be_read_does_not_break_the_listing(make_client, tmp_path, harm):
    with make_client(tmp_path) as client:
        open_shop(client)
        sales_model(client).train()
    harm(next((tmp_path / "datasets").glob("*.duckdb")))

    with make_client(tmp_path, api_key="all", read_key="some") as client:
        client.headers["Authorization"] = "Bearer some"
        (listed,) = accepted(client.get("/v1/models"))["items"]

        assert (listed["stale"], "unreadable_dataset" in warned(listed)) == (None, True)
        assert listed == sales_model(client).describe()
        refused(retrain(sales_model(client)), "read_only", 403)


def test_a_model_of_the_first_release_is_kept_up_too(make_client, tmp_path):
    with make_client(unpack(Path(__file__).parents[2] / "stored" / "formats-1.tar.xz", tmp_path)) as client:
        model = Model(client, "knn")
        accepted(Shop(client, "gym").delete_rows("member", [4]))
        before = model.describe()

        assert (before["stale"], before["deleted_rows"]) == (True, 1)
        assert "retrain" in refused(model.get("drift"), "no_reference", 409)["detail"]
        after = accepted(retrain(model))
        assert (after["version"], after["examples"], after["request"]) == (2, 29, before["request"])
        assert accepted(model.get("drift"))["moved"] == 0
