"""API keys, hosts, browsers' origins, and what DuckDB may touch."""

import re

import duckdb
import pytest
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError

from kinwise.storage.database import Database

LISTED = "https://app.example"


@pytest.fixture(scope="module")
def guarded(make_client):
    with make_client(api_key="writé", read_key="read", cors_origins=f"{LISTED}/") as client:
        yield client


def bearer(key):
    return {"authorization": f"Bearer {key}".encode()}


def test_replies_to_the_read_key_say_so(guarded):
    said = [guarded.get("/v1/jobs", headers=bearer(key)).headers.get("kinwise-access") for key in ("read", "writé")]

    assert said == ["read", None]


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


def test_every_route_needs_a_key_and_every_one_that_writes_refuses_the_read_key(guarded):
    open_to = {None: set(), "read": set()}
    routes = [(method.upper(), path) for path, methods in guarded.app.openapi()["paths"].items() for method in methods]
    for method, path in routes:
        # Names that are also the words of the routes that only query.
        for name in ("x", "predict", "models"):
            url = re.sub(r"\{.*?\}", name, path)
            if guarded.request(method, url).status_code != 401:
                open_to[None].add(path)
            if method != "GET" and guarded.request(method, url, headers=bearer("read")).status_code != 403:
                open_to["read"].add(f"{method} {path}")

    assert open_to[None] == {"/healthz"}
    assert open_to["read"] == {"POST /v1/model-plans"} | {
        f"POST /v1/models/{{name}}/{query}" for query in ("predict", "similar", "distances", "recommend", "audience")
    }


def test_a_read_key_alone_makes_the_service_read_only(make_client):
    with make_client(read_key="read") as client:
        assert client.get("/v1/jobs", headers=bearer("read")).status_code == 200
        assert client.get("/v1/jobs", headers=bearer("")).status_code == 401
        assert client.post("/v1/jobs/j/cancel", headers=bearer("read")).status_code == 403


@pytest.mark.parametrize("origin", ["https://other.example", "null", "http://localhost:81"])
def test_another_origin_is_refused(client, origin):
    reply = client.post("/v1/jobs/j/cancel", headers={"origin": origin})

    assert (reply.status_code, reply.json()["code"]) == (403, "origin_not_allowed")


def test_the_same_origin_is_served(client):
    assert client.get("/v1/jobs", headers={"origin": "http://localhost"}).status_code == 200


def test_a_listed_origin_passes_preflight_and_can_read_errors(guarded):
    asked = {"access-control-request-method": "DELETE", "access-control-request-headers": "authorization"}

    replies = [
        guarded.options("/v1/jobs", headers={"origin": LISTED} | asked),
        guarded.get("/v1/jobs", headers={"origin": LISTED}),
        guarded.get("/v1/jobs", headers={"origin": LISTED} | bearer("read")),
    ]

    assert [reply.status_code for reply in replies] == [200, 401, 200]
    assert {reply.headers["access-control-allow-origin"] for reply in replies} == {LISTED}


def status_as(client, host):
    return client.get("/v1/jobs", headers={"host": host}).status_code


def test_with_no_key_only_loopback_names_are_served(module_client):
    ours = ["localhost", "LocalHost:9", "localhost.", "app.localhost:8000", "127.0.0.1:80", "127.8.0.1", "[::1]:8000"]
    others = ["site.example", "localhost.example", "notlocalhost", "127.0.0.1.example", "192.0.2.1", "[::2]", ""]
    others += ["site.example/.localhost", "localhost:80@site.example", "testserver"]

    assert [host for host in ours + others if status_as(module_client, host) == 200] == ours
    reply = module_client.get("/healthz", headers={"host": "site.example", "origin": "http://site.example"})
    assert (reply.status_code, reply.json()["code"]) == (403, "host_not_allowed")
    assert "KINWISE_ALLOWED_HOSTS" in reply.json()["detail"]


@pytest.mark.parametrize(
    ("settings", "statuses"),
    [
        ({"allowed_hosts": "Proxy.example, b.example"}, [200, 403]),
        ({"allow_open": True}, [200, 200]),
        ({"allow_open": True, "allowed_hosts": "proxy.example"}, [200, 403]),
        ({"read_key": "read"}, [401, 401]),
    ],
)
def test_other_hosts_are_listed_or_the_check_is_off(make_client, settings, statuses):
    with make_client(**settings) as client:
        assert [status_as(client, host) for host in ("proxy.example:443", "site.example")] == statuses


def test_duckdb_reaches_nothing_outside_the_data_directory(guarded, tmp_path):
    (tmp_path / "beside.csv").write_text("a\n1\n")
    tables = Database(tmp_path / "data", threads=1)
    for statement in (
        f"FROM read_csv('{tmp_path}/beside.csv')",
        f"FROM read_csv('{tables.directory}/../../beside.csv')",
        f"COPY (SELECT 1) TO '{tmp_path}/out.csv'",
        f"ATTACH '{tmp_path}/out.duckdb'",
        "SET enable_external_access = true",
    ):
        with pytest.raises(duckdb.Error, match=r"Permission|locked"):
            tables.cursor().execute(statement)
        with (
            pytest.raises(DBAPIError, match=r"Permission|locked"),
            guarded.app.state.service.catalog.transaction() as s,
        ):
            s.execute(text(statement))
    tables.close()

    assert sorted(path.name for path in tmp_path.iterdir()) == ["beside.csv", "data"]
