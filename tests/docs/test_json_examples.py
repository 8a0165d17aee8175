"""Every request that the manual shows as JSON is accepted, and every reply that it shows has real fields."""

import json

import pytest

from tests.docs import manual, scenes
from tests.helpers.datasets import Shop, refused
from tests.helpers.files import as_csv
from tests.helpers.models import Model

# By the page and the first field.
SHOWN = [
    ((page, next(iter(example))), example)
    for page in manual.PAGES
    for example in map(json.loads, manual.blocks(page, "json"))
]


def model(client):
    return Model(client, "risk", dataset="bank", root="loan")


def evaluate(client, request):
    return client.post("/v1/evaluations?wait=120", json={"dataset": "bank"} | request)


def upload_loans(client, schema):
    tables = scenes.bank_tables()
    return Shop(client, "loans").upload(schema, **{name: as_csv(tables[name]) for name in ("account", "loan")})


REQUESTS = {
    ("accuracy.md", "root"): evaluate,
    ("schema.md", "tables"): upload_loans,
}
REPLIES = {
    ("api.md", "type"): lambda client: refused(model(client).request(traget="outcome"), "unknown_field"),
    ("explanations.md", "for"): lambda client: model(client).predict(keys=[4961], explain=True)[0]["explanation"],
}


@pytest.fixture(scope="module")
def bank(module_client):
    scenes.risk(module_client)
    return module_client


def fields(value, path=""):
    """The path of every field, at any depth.

    >>> sorted(fields({"a": [{"b": 1}], "c": None}))
    ['.a', '.a.b', '.c']
    """
    if isinstance(value, list):
        return {found for item in value for found in fields(item, path)}
    if isinstance(value, dict):
        return {found for name, item in value.items() for found in {f"{path}.{name}", *fields(item, f"{path}.{name}")}}
    return set()


def test_every_example_is_a_known_request_or_reply():
    assert sorted(place for place, _ in SHOWN) == sorted([*REQUESTS, *REPLIES])


@pytest.mark.parametrize("place", REQUESTS, ids="-".join)
def test_a_request_is_accepted(bank, place):
    reply = REQUESTS[place](bank, dict(SHOWN)[place])

    assert reply.status_code in (200, 201), reply.text


@pytest.mark.parametrize("place", REPLIES, ids="-".join)
def test_a_reply_has_the_fields_shown(bank, place):
    assert fields(dict(SHOWN)[place]) - fields(REPLIES[place](bank)) == set()
