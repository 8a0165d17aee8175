"""API keys and browsers' origins."""

import pytest

LISTED = "https://app.example"


@pytest.fixture(scope="module")
def guarded(make_client):
    with make_client(api_key="writé", read_key="read", cors_origins=f"{LISTED}/") as client:
        yield client


def bearer(key):
    return {"authorization": f"Bearer {key}".encode()}


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({}, "missing_api_key"),
        ({"authorization": "Basic read"}, "missing_api_key"),
        (bearer(""), "wrong_api_key"),
        (bearer("rea"), "wrong_api_key"),
        (bearer("réad"), "wrong_api_key"),
    ],
)
def test_v1_needs_a_key(guarded, headers, code):
    reply = guarded.get("/v1/jobs", headers=headers)

    assert (reply.status_code, reply.json()["code"], reply.headers["www-authenticate"]) == (401, code, "Bearer")


def test_the_key_is_checked_before_the_body(guarded):
    assert guarded.post("/v1/models", content="{").status_code == 401


def test_health_and_the_spec_need_no_key(guarded):
    assert [guarded.get(path).status_code for path in ("/healthz", "/openapi.json")] == [200, 200]


@pytest.mark.parametrize(
    ("method", "path", "read_key_may"),
    [
        ("GET", "/v1/jobs", True),
        ("POST", "/v1/model-plans", True),
        ("POST", "/v1/models/m/predict", True),
        ("POST", "/v1/models/m/similar", True),
        ("POST", "/v1/models/m/distances", True),
        ("POST", "/v1/models", False),
        ("POST", "/v1/jobs/j/cancel", False),
        ("DELETE", "/v1/models/predict", False),
        ("PUT", "/v1/datasets/d/tables/predict", False),
        ("POST", "/v1/datasets/models/tables/similar/rows", False),
    ],
)
def test_the_read_key_only_reads_and_queries(guarded, method, path, read_key_may):
    assert guarded.request(method, path, headers=bearer("writé")).status_code not in (401, 403)
    assert (guarded.request(method, path, headers=bearer("read")).status_code not in (401, 403)) == read_key_may


def test_a_read_key_alone_makes_the_service_read_only(make_client):
    with make_client(read_key="read") as client:
        assert client.get("/v1/jobs", headers=bearer("read")).status_code == 200
        assert client.get("/v1/jobs", headers=bearer("")).status_code == 401
        assert client.post("/v1/jobs/j/cancel", headers=bearer("read")).status_code == 403


@pytest.mark.parametrize("origin", ["https://other.example", "null", "http://testserver:81"])
def test_another_origin_is_refused(client, origin):
    reply = client.post("/v1/jobs/j/cancel", headers={"origin": origin})

    assert (reply.status_code, reply.json()["code"]) == (403, "origin_not_allowed")


def test_the_same_origin_is_served(client):
    assert client.get("/v1/jobs", headers={"origin": "http://testserver"}).status_code == 200


def test_a_listed_origin_passes_preflight_and_can_read_errors(guarded):
    asked = {"access-control-request-method": "DELETE", "access-control-request-headers": "authorization"}

    replies = [
        guarded.options("/v1/jobs", headers={"origin": LISTED} | asked),
        guarded.get("/v1/jobs", headers={"origin": LISTED}),
        guarded.get("/v1/jobs", headers={"origin": LISTED} | bearer("read")),
    ]

    assert [reply.status_code for reply in replies] == [200, 401, 200]
    assert {reply.headers["access-control-allow-origin"] for reply in replies} == {LISTED}
