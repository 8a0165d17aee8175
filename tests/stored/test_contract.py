"""Today's routes, settings and options keep all that earlier releases promised."""

from copy import deepcopy
from functools import reduce
from operator import getitem
from pathlib import Path

import pytest

from tests.stored.contract import SUFFIX, breaks, contract, kept

HERE = Path(__file__).parent
FIRST = kept(HERE / f"formats-1{SUFFIX}")["openapi"]
TRAIN, LIST = ("paths", "/v1/models", "post"), ("paths", "/v1/models", "get")
ASKED, REPLY = ("components", "schemas", "ModelRequest"), ("components", "schemas", "Model")
GONE = object()


@pytest.mark.parametrize("path", sorted(HERE.glob(f"*{SUFFIX}")), ids=lambda path: path.name)
def test_a_released_contract_still_holds(path):
    then, now = kept(path), contract()

    assert breaks(then["openapi"], now["openapi"]) == []
    assert set(then["settings"]) <= set(now["settings"])
    assert set(then["commands"]) <= set(now["commands"])


def changed(place, value):
    document = deepcopy(FIRST)
    holder = reduce(getitem, place[:-1], document)
    if value is GONE:
        del holder[place[-1]]
    else:
        holder[place[-1]] = value
    return document


@pytest.mark.parametrize(
    ("place", "value", "said"),
    [
        (TRAIN, GONE, "POST /v1/models: route removed"),
        ((*TRAIN, "responses", "201"), GONE, "status 201 removed"),
        ((*TRAIN, "responses", "200"), {}, "status 200 added"),
        ((*TRAIN, "requestBody", "content", "application/json"), GONE, "application/json: removed"),
        ((*LIST, "parameters"), [], "query:limit: removed"),
        ((*LIST, "parameters", 0, "required"), True, "newly required"),
        ((*LIST, "requestBody"), {"required": True}, "body: newly required"),
        ((*ASKED, "properties", "seed"), GONE, "seed: removed"),
        ((*ASKED, "required"), ["seed"], "seed: newly required"),
        ((*ASKED, "properties", "as_of"), {"type": "string"}, "as_of: null no longer accepted"),
        ((*ASKED, "properties", "max_depth", "maximum"), 7, "maximum narrowed"),
        ((*ASKED, "properties", "max_depth", "minimum"), 1, "minimum narrowed"),
        ((*ASKED, "properties", "root", "pattern"), "^a", "pattern narrowed"),
        ((*ASKED, "properties", "root", "enum"), ["a"], "enum narrowed"),
        ((*ASKED, "properties", "max_depth", "default"), 2, "max_depth: default changed"),
        ((*ASKED, "properties", "algorithm", "enum"), ["auto"], "value 'knn' removed"),
        (("components", "schemas", "WeightedPlace", "properties", "weight", "type"), "integer", "number no longer"),
        ((*REPLY, "properties", "job"), GONE, "items[] job: removed"),
        ((*REPLY, "properties", "job", "type"), ["string", "null"], "job: null newly returned"),
        ((*REPLY, "properties", "version", "type"), "number", "version: number newly returned"),
        ((*REPLY, "properties", "created_at", "format"), "date", "format changed"),
        ((*REPLY, "required"), [], "job: newly optional"),
    ],
)
def test_each_kind_of_break_is_caught(place, value, said):
    assert said in "\n".join(breaks(FIRST, changed(place, value)))


@pytest.mark.parametrize(
    ("place", "value"),
    [
        (("paths", "/v1/other"), {"get": {}}),
        ((*ASKED, "properties", "other"), {"type": "string"}),
        ((*ASKED, "properties", "max_depth", "maximum"), 9),
        ((*ASKED, "properties", "root", "type"), ["string", "null"]),
        ((*REPLY, "properties", "other"), {"type": "null"}),
    ],
)
def test_adding_and_widening_break_nothing(place, value):
    assert breaks(FIRST, changed(place, value)) == []
