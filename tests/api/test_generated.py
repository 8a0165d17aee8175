"""Schemathesis sends every route generated requests. No reply is a 5xx, or outside the OpenAPI document.

KINWISE_TEST_EXAMPLES sets the number of requests for each route, of which a quarter, and at least one, is invalid.
KINWISE_TEST_SEED sets the seed. KINWISE_TEST_ROUTES is a pattern that chooses routes, as `POST /v1/models`.
"""

import os
from random import Random

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.helpers.datasets import Shop, accepted
from tests.helpers.future import BUYS, CUTOFFS, future_model, open_history
from tests.helpers.models import condition, keyed, open_shop, sales_model

EXAMPLES = int(os.environ.get("KINWISE_TEST_EXAMPLES", "3"))
INVALID = max(1, EXAMPLES // 4)
VALID = max(1, EXAMPLES - INVALID)
SEED = int(os.environ.get("KINWISE_TEST_SEED", "0"))
ROUTES = os.environ.get("KINWISE_TEST_ROUTES", ".")
CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
SALES = {"dataset": "shop", "root": "sale", "target": "status", "as_of": "day"}
FUTURE = {"dataset": "history", "root": "customer", "target": BUYS, "cutoffs": {"at": CUTOFFS}}
ROWS = b"id,customer_id,at,minutes\n1,2,2023-01-05,7\n"
# Good bodies, by the end of their route. Generated fields are laid over them, to get past the first refusal.
BODIES = {
    "/model-plans": [SALES, FUTURE],
    "/models": [question | {"name": "new", "algorithm": "knn"} for question in (SALES, FUTURE)],
    "/evaluations": [SALES | {"algorithm": "knn"}],
    "/predict": [{"keys": [1, 2]}, {"keys": [3], "explain": True}, {"examples": [{"id": 1, "day": "2024-02-01"}]}],
    "/similar": [{"key": 1}, {"key": 2, "explain": True, "where": condition("id", ">", 3)}],
    "/distances": [{"a": [1], "b": [2, 3]}],
    "/rows/delete": [{"keys": [1]}],
}
QUERIES = {
    "key": [["1"], ["3"]],
    "sort": ["id", "-id", None],
    "where": ['[{"column": "id", "op": ">", "value": 2}]', None],
    "at": ["2023-07-01", None, None],
    "class": ["bad", None],
    "cursor": [None],
}


@pytest.fixture(scope="module")
def stocked(make_site):
    """A server, and what it holds: the real values of each path parameter, by the collection in the route."""
    with make_site() as server:
        open_shop(server)
        open_history(server, name="history")
        job = sales_model(server, "sales").train()["job"]
        sales_model(server, "prices", target="price").train()
        future_model(server, "buyers", dataset="history").train()
        evaluation = accepted(server.post("/v1/evaluations?wait=120", json=SALES | {"algorithm": "knn"}))
        held = {"models": ["sales", "prices", "buyers"], "datasets": ["history"], "jobs": [job]}
        yield server, held | {"evaluations": [evaluation["id"]]}


def aim(case, held, rng):
    """Point most requests at what exists. What changes or deletes is pointed at spares."""
    collection = case.path.split("/")[2] if case.path_parameters else None
    if collection in held and rng.random() < 0.9:
        names = held[collection]
        if case.method == "DELETE" or (collection == "datasets" and case.method != "GET"):
            names = ["spare"]
        real = {"name": rng.choice(names), "id": rng.choice(names), "table": "call"}
        case.path_parameters = {name: real.get(name, value) for name, value in case.path_parameters.items()}
    query = dict(case.query or {})
    for name in query.keys() & QUERIES.keys():
        if rng.random() < 0.7:
            query[name] = rng.choice(QUERIES[name])
    case.query = query | ({"wait": rng.choice([0, 1, "soon"])} if "wait" in query else {})
    bodies = next((bodies for end, bodies in BODIES.items() if case.path.endswith(end)), None)
    if bodies and isinstance(case.body, dict) and rng.random() < 0.85:
        fields = rng.sample(sorted(case.body.items(), key=str), min(len(case.body), rng.randint(1, 2)))
        case.body = rng.choice(bodies) | dict(fields)
    elif isinstance(case.body, bytes) and rng.random() < 0.5:
        case.body = ROWS + case.body
    elif case.media_type == "multipart/form-data" and isinstance(case.body, dict) and rng.random() < 0.7:
        case.body = case.body | {"name": f"upload{rng.randrange(10**9)}"}


def can_be_invalid(operation):
    """Any text is a valid part of a path, and the search for an invalid one is slow to give up."""
    return bool(operation.query or operation.body)


def try_route(operation, server, held, session):
    """The faults in its replies, and whether it refused a request that the schema calls invalid."""
    faults, refusals, rng = {}, [], Random(f"{SEED} {operation.label}")
    if operation.method.upper() != "GET" and operation.path.startswith("/v1/datasets/"):
        server.delete("/v1/datasets/spare?cascade=true")
        Shop(server, "spare").create(keyed("call", call="at"), call=ROWS)

    def send(case):
        aim(case, held, rng)
        reply = case.call(base_url=str(server.base_url), session=session, timeout=120)
        if case.meta.generation.mode == GenerationMode.NEGATIVE and reply.status_code == 422:
            refusals.append(reply)
        try:
            case.validate_response(reply, checks=CHECKS)
        except FailureGroup as group:
            for failure in group.exceptions:
                sent = f"{reply.request.url[:300]} {str(case.body)[:400]}"
                faults[failure.title, reply.status_code] = (
                    f"{operation.label}: {failure.title}: {sent} {reply.text[:300]}"
                )

    invalid = {GenerationMode.NEGATIVE: INVALID} if can_be_invalid(operation) else {}
    for mode, count in ({GenerationMode.POSITIVE: VALID} | invalid).items():
        rules = settings(
            max_examples=count,
            database=None,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        seed(SEED)(rules(given(operation.as_strategy(generation_mode=mode))(send)))()
    for job in accepted(server.get("/v1/jobs"))["items"]:
        if job["status"] in ("queued", "running"):
            server.post(f"/v1/jobs/{job['id']}/cancel")
    return list(faults.values()), bool(refusals)


def test_no_request_gets_a_5xx_or_a_reply_outside_the_schema(stocked):
    server, held = stocked
    schema = schemathesis.openapi.from_dict(accepted(server.get("/openapi.json")))
    operations = [each.ok() for each in schema.include(name_regex=ROUTES).get_all_operations()]
    faults, refusing = [], 0
    with requests.Session() as session:
        session.trust_env = False
        for operation in operations:
            found, refused = try_route(operation, server, held, session)
            print(operation.label, *found, sep="\n  ", flush=True)
            faults += found
            refusing += refused

    assert faults == []
    assert operations
    # `aim` mends some invalid requests, and points others at nothing.
    assert refusing >= sum(map(can_be_invalid, operations)) // 2
    assert [job for job in accepted(server.get("/v1/jobs?limit=100000"))["items"] if _crashed(job)] == []
    assert all(server.get(f"/v1/models/{name}").is_success for name in held["models"])


def _crashed(job):
    return job["error"] and job["error"]["status"] >= 500
