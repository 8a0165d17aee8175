"""Request ids, logs and metrics."""

import json
import logging
import re
import threading
from io import StringIO

import pytest
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

from kinwise.logs import JsonLines, TextLines
from tests.helpers.jobs import submit
from tests.helpers.models import csv, one_table

TABLE = csv("id,x,y", [(n, n, "ab"[n > 5]) for n in range(12)])


@pytest.fixture
def logged(caplog):
    """`logged(formatter)` starts a log, and gives a function that returns its lines."""
    caplog.set_level(logging.INFO, "kinwise")
    handler = logging.StreamHandler(StringIO())

    def start(formatter):
        handler.setFormatter(formatter)
        logging.getLogger("kinwise").addHandler(handler)
        return lambda: handler.stream.getvalue().splitlines()

    yield start
    logging.getLogger("kinwise").removeHandler(handler)


def figures(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {(s.name, *dict(sorted(s.labels.items())).values()): s.value for f in families for s in f.samples}


def test_a_sane_id_is_kept_and_any_other_replaced(module_client):
    def answered(given):
        return module_client.get("/nowhere", headers={"x-request-id": given}).headers["x-request-id"]

    made = {answered(given) for given in ("", "a b", "a\x1b[0m", "x" * 129, 'a"]')}

    assert answered("trace-1.a") == "trace-1.a"
    assert len(made) == 5
    assert all(re.fullmatch("[0-9a-f]{16}", identity) for identity in made)


def test_a_request_is_one_line_with_no_secret(module_client, logged):
    lines = logged(TextLines())

    headers = {"authorization": "Bearer secret", "x-request-id": "r1"}
    module_client.post("/v1/models/a%0Ab%1B/predict?key=secret", json={"keys": ["secret"]}, headers=headers)
    module_client.get("/healthz")
    module_client.get("/v1/jobs", headers={"host": "site.example", "x-request-id": "r2"})

    assert [re.fullmatch(r"\S+ (.*) [\d.]+ ms", line)[1] for line in lines()] == [
        "INFO [r1] POST /v1/models/a%0Ab%1B/predict 422",
        "INFO [r2] GET /v1/jobs 403",
    ]


def test_a_users_text_starts_no_line(logged):
    lines = logged(TextLines())

    logging.getLogger("kinwise").error("Table %s", "a\nforged\u2028forged", exc_info=ValueError("b\nforged\rforged"))

    assert [line.startswith(" ") for line in lines()] == [False, True, True]


def test_a_job_logs_under_the_request_that_started_it(emptied_client, logged):
    model = one_table(emptied_client, TABLE)
    lines = logged(JsonLines())

    identity = model.request().headers["x-request-id"]

    *job, request = entries = [json.loads(line) for line in lines()]
    assert {entry["request_id"] for entry in entries} == {identity}
    assert [entry["outcome"] for entry in job] == ["running", "ready"]
    assert (request["method"], request["route"], request["status"]) == ("POST", "/v1/models", 201)


def test_a_fault_names_its_request(module_client, monkeypatch):
    monkeypatch.setattr(module_client.app.state.service.jobs, "page", None)

    reply = TestClient(module_client.app, "http://localhost", raise_server_exceptions=False).get("/v1/jobs")

    assert (reply.status_code, reply.json()["request_id"]) == (500, reply.headers["x-request-id"])
    assert figures(module_client)["kinwise_http_requests_total", "GET", "/v1/jobs", "500"] == 1


def test_metrics_count_what_happened_under_bounded_labels(make_client):
    with make_client(job_workers=1, api_key="write", read_key="read") as client:
        client.headers["authorization"] = "Bearer write"
        kind = client.get(f"/v1/jobs/{one_table(client, TABLE).train()['job']}").json()["kind"]
        for n in range(3):
            client.get(f"/v1/models/mine{n}")
            client.request(f"MINE{n}", f"/mine{n}")
        started, go = threading.Event(), threading.Event()
        for _ in range(3):
            submit(client.app.state.service.jobs, lambda _: (started.set(), go.wait(30)))
        started.wait(30)
        client.headers["authorization"] = "Bearer read"
        found = figures(client)
        go.set()

    assert found["kinwise_http_requests_total", "GET", "/v1/models/{name}", "404"] == 3
    assert found["kinwise_http_request_duration_seconds_count", "OTHER", "unrouted", "404"] == 3
    assert "mine" not in str(found).lower()
    assert found["kinwise_jobs_total", kind, "ready"] == 1
    assert [found[f"kinwise_{name}",] for name in ("jobs_queued", "jobs_running", "datasets", "models")] == [2, 1, 1, 1]
    assert found["kinwise_disk_free_bytes",] > 0
