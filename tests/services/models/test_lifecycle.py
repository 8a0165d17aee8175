"""A model from its request to its deletion."""

import gc
import threading
import weakref

import pytest

from kinwise.services.models import training
from kinwise.services.queries.serving.reader import prefetch
from tests.helpers.datasets import accepted, refused
from tests.helpers.models import ALGORITHMS, ended, open_shop, sales_model

ENDLESS = {"algorithm": "lfw-rnpc", "params": {"iterations": 100_000, "z": 0.5}}


@pytest.fixture
def client(emptied_client):
    return emptied_client


@pytest.fixture
def model(client):
    open_shop(client)
    return sales_model(client)


@pytest.fixture
def learning(monkeypatch):
    """Set once a training has begun to learn."""
    began, learn = threading.Event(), training.learn

    def announce(*arguments):
        began.set()
        return learn(*arguments)

    monkeypatch.setattr(training, "learn", announce)
    return began


def files(client):
    return list((client.app.state.service.settings.data_dir / "models").iterdir())


def test_without_wait_the_reply_is_202_and_the_job_ends_ready(client, model):
    reply = model.request("")
    job = ended(client, reply.json()["job"])

    assert (reply.status_code, reply.headers["location"]) == (202, "/v1/models/m")
    assert (job["status"], job["progress"], job["error"]) == ("ready", 1, None)
    described = model.describe()
    assert (described["status"], described["version"], described["dataset_version"]) == ("ready", 1, 1)
    assert described["request"] == model.fields
    assert accepted(client.get("/v1/models"))["items"] == [described]


def test_a_name_in_use_is_kept_unless_it_is_replaced(client, model):
    first = model.train()

    refused(model.request(), "model_exists", 409)
    assert model.describe() == first
    second = model.train(params={"k": 2})
    assert (second["version"], second["params"]["k"], len(files(client))) == (2, 2, 2)


def test_a_running_training_is_cancelled_and_frees_its_name(client, model, learning):
    job = accepted(model.request("?wait=0.01", **ENDLESS))["job"]
    assert learning.wait(60)

    assert 0 < accepted(client.get(f"/v1/jobs/{job}"))["progress"] < 1
    assert model.describe()["status"] == "running"
    assert refused(model.post("predict", keys=[1]), "model_not_ready", 409)["job"] == job
    refused(model.request("?replace=true"), "model_exists", 409)
    client.post(f"/v1/jobs/{job}/cancel")

    assert (ended(client, job)["status"], model.describe()["status"], files(client)) == ("cancelled", "cancelled", [])
    assert accepted(model.request())["version"] == 1


def test_the_old_version_serves_until_its_replacement_is_ready(client, model):
    first, before = model.train(), model.predict(keys=[1, 3])

    queued = accepted(model.request("?replace=true", **ENDLESS))
    assert (queued["version"], model.describe(), model.predict(keys=[1, 3])) == (2, first, before)
    client.post(f"/v1/jobs/{queued['job']}/cancel")
    ended(client, queued["job"])
    assert (model.describe(), model.predict(keys=[1, 3])) == (first, before)


@pytest.mark.parametrize("url", ["/v1/models/m", "/v1/datasets/shop?cascade=true"])
def test_deleting_stops_a_training_and_leaves_nothing(client, model, learning, url):
    model.train()
    learning.clear()
    job = accepted(model.request("?replace=true", **ENDLESS))["job"]
    assert learning.wait(60)

    refused(client.delete("/v1/datasets/shop"), "dataset_in_use", 409)
    assert client.delete(url).status_code == 204
    assert ended(client, job)["status"] == "cancelled"
    refused(model.post("predict", keys=[1]), "unknown_model", 404)
    assert (accepted(client.get("/v1/models"))["total"], files(client)) == (0, [])


def test_a_deleted_model_frees_the_examples_that_it_had_read(client, model):
    model.train()
    with client.app.state.service.served.open("m") as served:
        kept = weakref.ref(prefetch(served))
    del served
    client.delete(model.url)
    gc.collect()

    assert kept() is None


def test_a_failed_job_gives_its_error_and_spares_the_ready_version(make_client):
    with make_client(max_forest_cells=10) as client:
        open_shop(client)
        model = sales_model(client)

        assert refused(model.request(), "too_many_rows", 413)["path"] == ["buyer"]
        failed = model.describe()
        assert (failed["status"], failed["error"]["code"]) == ("failed", "too_many_rows")
        ready = model.train(max_depth=0)
        refused(model.request("?wait=120&replace=true"), "too_many_rows", 413)
        assert model.describe() == ready


@pytest.mark.thorough
def test_every_algorithm_answers_the_same_after_a_restart(make_client, tmp_path):
    requests = [{"algorithm": algorithm} for algorithm in ALGORITHMS] + [
        {"algorithm": "snn", "target": "price", "params": {"set_distance": "chamfer"}},
        {"algorithm": "lfw-rnpc", "params": {"paper": True, "iterations": 3, "z": 0.5}},
    ]

    def ask(client):
        asked = [sales_model(client, f"m{n}") for n in range(len(requests))]
        return [(model.describe(), model.answers([1, 9, 24])) for model in asked]

    with make_client(tmp_path) as client:
        open_shop(client)
        for n, request in enumerate(requests):
            sales_model(client, f"m{n}").train(**request)
        before = ask(client)
    with make_client(tmp_path) as client:
        assert ask(client) == before


def test_a_damaged_model_is_a_conflict_that_training_again_mends(make_client, tmp_path):
    with make_client(tmp_path) as client:
        open_shop(client)
        sales_model(client).train()
        before = sales_model(client).predict(keys=[3, 4])
        files(client)[0].write_bytes(b"PK\x03\x04 and no more")
    with make_client(tmp_path) as client:
        model = sales_model(client)
        refused(model.post("predict", keys=[3]), "damaged_model", 409)
        model.train()
        assert model.predict(keys=[3, 4]) == before
    assert [answer["prediction"] for answer in before] == ["bad", "good"]


def test_weights_that_multiply_beyond_what_a_distance_holds_are_refused(model):
    heavy = {"column": "price", "weight": 1e6}

    refused(model.request(weights=[heavy] * 7), "invalid_parameter")
    assert model.train(weights=[heavy] * 3)["status"] == "ready"
