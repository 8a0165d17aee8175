"""Every error is a problem that says what is at fault, on routes declared as any other is."""

import json

import pytest
from fastapi import APIRouter, UploadFile
from fastapi.testclient import TestClient
from pydantic import Field

from kinwise.api.app import ROUTERS, create_app
from kinwise.api.deps import Cursor, Limit, Wait, Where
from kinwise.errors import InvalidInput
from kinwise.services.paging import page_of
from kinwise.settings import Settings
from kinwise_schemas.common import Condition, Key, Page, Request


class Part(Request):
    column: str
    weight: float = Field(default=1, ge=0)


class Order(Request):
    name: str
    key: Key | None = None
    parts: list[str | Part] = Field(default_factory=list)
    by_table: dict[str, Part] = Field(default_factory=dict)


router = APIRouter(prefix="/v1/trial")


@router.post("/orders/{name}")
def echo(name: str, order: Order, wait: Wait) -> Order:
    return order


@router.post("/file")
def size(file: UploadFile) -> int:
    return len(file.file.read())


@router.get("/numbers")
def numbers(limit: Limit, cursor: Cursor) -> Page[int]:
    return page_of(range(250), limit, cursor)


@router.get("/conditions")
def conditions(where: Where) -> list[Condition]:
    return where


@router.get("/refusal")
def refusal() -> None:
    raise InvalidInput("No.", code="no", table="loan", line=3, value=float("nan"), status="late")


@router.get("/bug")
def bug() -> None:
    raise ValueError("a secret")


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("kinwise.api.app.ROUTERS", (*ROUTERS, router))
        app = create_app(Settings(data_dir=tmp_path_factory.mktemp("data")))
    with TestClient(app, "http://localhost", raise_server_exceptions=False) as client:
        yield client


def problem(reply, status, code):
    assert reply.headers["content-type"] == "application/problem+json"
    assert (reply.status_code, reply.json()["status"], reply.json()["code"]) == (status, status, code), reply.text
    return reply.json()


@pytest.mark.parametrize("content_type", [None, "application/x-www-form-urlencoded", "text/plain", "application/json"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_json_is_read_whatever_its_content_type(client, content_type, encoding):
    headers = {"content-type": content_type} if content_type else {}

    reply = client.post("/v1/trial/orders/a", content='{"name": "é&=😀"}'.encode(encoding), headers=headers)

    assert reply.json()["name"] == "é&=😀"


def test_a_form_is_left_as_it_is(client):
    assert client.post("/v1/trial/file", files={"file": ("a.csv", b"a,b")}).json() == 3


@pytest.mark.parametrize(
    "body",
    [b'{"name": ', b"name=a", b'{"key": NaN}', b"\xff\xfe\x00", b'{"name": "\\ud800"}', b"9" * 5000],
    ids=["cut", "form", "nan", "binary", "surrogate", "long number"],
)
def test_what_is_not_json_is_refused(client, body):
    problem(client.post("/v1/trial/orders/a", content=body), 422, "invalid_json")


@pytest.mark.parametrize(
    ("body", "code", "detail"),
    [
        ({"nmae": "a"}, "unknown_field", "There is no field 'nmae'. Did you mean 'name'? Field 'name' is required."),
        ({}, "missing_field", "Field 'name' is required."),
        ({"name": 7}, "invalid_value", "Field 'name' is 7, but should be a valid string."),
        ([1], "invalid_value", "The body is [1], but should be an object."),
        (
            {"name": "a", "parts": ["x", {"column": "c", "wieght": 2}]},
            "unknown_field",
            "There is no field 'parts[1].wieght'. Did you mean 'weight'?",
        ),
        (
            {"name": "a", "by_table": {"loan": {"column": "c", "weight": -1}}},
            "invalid_value",
            "Field 'by_table.loan.weight' is -1, but should be greater than or equal to 0.",
        ),
        (
            {"name": "a", "parts": [3]},
            "invalid_value",
            "Field 'parts[0]' is 3, but should be a valid string, or should be an object.",
        ),
    ],
)
def test_a_bad_field_is_named(client, body, code, detail):
    assert problem(client.post("/v1/trial/orders/a", json=body), 422, code)["detail"] == detail


@pytest.mark.parametrize("key", ["true", "[1, {}]", "1e999"])
def test_a_union_is_one_field(client, key):
    reply = client.post("/v1/trial/orders/a", content=f'{{"name": "a", "key": {key}}}')

    assert problem(reply, 422, "invalid_value")["field"] in ("key", "key[1]")


def test_many_faults_make_a_short_detail(client):
    reply = client.post("/v1/trial/orders/a", json={"name": "a"} | {f"x{n}": 1 for n in range(50)})

    assert problem(reply, 422, "unknown_field")["detail"].endswith("45 more fields are at fault.")


def test_a_list_is_checked_as_far_as_its_first_fault(client):
    reply = client.post("/v1/trial/orders/a", json={"name": "a", "parts": [1] * 500})

    assert "parts[1]" not in problem(reply, 422, "invalid_value")["detail"]


def test_a_missing_body_is_named(client):
    assert problem(client.post("/v1/trial/orders/a"), 422, "missing_field")["detail"] == "The body is required."


@pytest.mark.parametrize("wait", ["-1", "nan", "inf", "soon"])
def test_a_bad_parameter_is_named_with_its_value(client, wait):
    found = problem(client.post(f"/v1/trial/orders/a?wait={wait}", json={"name": "a"}), 422, "invalid_value")

    assert (found["field"], found["value"]) == ("wait", wait)


@pytest.mark.parametrize("content_type", ["multipart/form-data", "multipart/form-data; boundary=x"])
def test_bad_multipart_is_refused(client, content_type):
    reply = client.post("/v1/trial/file", content=b"not parts", headers={"content-type": content_type})

    problem(reply, 422, "unreadable_body")


def test_an_unknown_route_and_method_are_problems(client):
    assert "'/v1/nothing'" in problem(client.get("/v1/nothing"), 404, "unknown_route")["detail"]
    assert "DELETE" in problem(client.delete("/healthz"), 405, "method_not_allowed")["detail"]


def test_an_error_carries_its_fields(client):
    found = problem(client.get("/v1/trial/refusal"), 422, "no")

    assert (found["detail"], found["table"], found["line"], found["value"]) == ("No.", "loan", 3, None)


def test_a_bug_is_a_500_that_gives_nothing_away(client):
    assert "secret" not in str(problem(client.get("/v1/trial/bug"), 500, "internal_error"))


def test_pages_cover_a_list_once(client):
    pages = [client.get("/v1/trial/numbers").json()]
    while pages[-1]["next"]:
        pages.append(client.get("/v1/trial/numbers", params={"cursor": pages[-1]["next"]}).json())

    assert [(len(page["items"]), page["total"]) for page in pages] == [(100, 250), (100, 250), (50, 250)]
    assert [item for page in pages for item in page["items"]] == list(range(250))
    assert client.get("/v1/trial/numbers?limit=250").json()["next"] is None


@pytest.mark.parametrize("cursor", ["100", "é", "YXQ6LTE", "a"])
def test_a_bad_cursor_is_refused(client, cursor):
    problem(client.get("/v1/trial/numbers", params={"cursor": cursor}), 422, "bad_cursor")


def test_where_is_json_text(client):
    where = [{"column": "age", "op": "in", "value": [1, "b"]}]

    (read,) = client.get("/v1/trial/conditions", params={"where": json.dumps(where)}).json()

    assert {name: value for name, value in read.items() if value} == where[0]
    assert client.get("/v1/trial/conditions").json() == []


@pytest.mark.parametrize(
    ("where", "code", "words"),
    [
        ("age > 3", "invalid_json", "`where`"),
        ('{"column": "a", "op": "="}', "invalid_value", "list"),
        ('[{"column": "a", "op": "like"}]', "invalid_value", "'where[0].op' is \"like\""),
        ('[{"col": "a", "op": "="}]', "unknown_field", "Did you mean 'column'?"),
    ],
)
def test_a_bad_where_is_refused(client, where, code, words):
    assert words in problem(client.get("/v1/trial/conditions", params={"where": where}), 422, code)["detail"]


def test_openapi_declares_problems(client):
    spec = client.get("/openapi.json").json()
    replies = [operation["responses"] for path in spec["paths"].values() for operation in path.values()]

    assert all("application/problem+json" in reply["default"]["content"] for reply in replies)
    assert "ValidationError" not in json.dumps(spec)
    assert "code" in spec["components"]["schemas"]["Problem"]["required"]
