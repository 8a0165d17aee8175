"""A deleted row is never shown again, and scores stay as they were."""

import json
from random import Random

import pytest

from tests.helpers.datasets import Shop, accepted, refused
from tests.helpers.future import future_model, open_history
from tests.helpers.models import Model, csv, one_table

NAMES = [f"person-{n:02}" for n in range(40)]
PEOPLE = csv("id,x,z,y", [(name, n * 7 % 23 + 20 * (n % 2), n % 5, "ab"[n % 2]) for n, name in enumerate(NAMES)])
EXAMPLES = [{"x": x, "z": x % 5} for x in range(0, 44, 11)]


@pytest.fixture
def client(emptied_client):
    return emptied_client


def shown(model, examples=EXAMPLES):
    """Every reply that can name a training example without being asked for it."""
    prototypes = model.items("prototypes")
    return {
        "predict": model.predict(examples=examples, explain=True),
        "prototypes": prototypes,
        "members": [
            model.items("members", key=each["key"], **{"at": each["at"]} if "at" in each else {}) for each in prototypes
        ],
        "map": accepted(model.get("map")),
    }


def keys_in(reply):
    if isinstance(reply, dict):
        own = {reply[name] for name in ("key", "prototype") if reply.get(name) is not None}
        return own.union(*map(keys_in, reply.values()))
    return set().union(*map(keys_in, reply)) if isinstance(reply, list) else set()


def scores(replies):
    return [
        (each["prediction"], each["probabilities"], each["explanation"]["reasons"], each["explanation"]["novelty"])
        for each in replies["predict"]
    ]


def most_shown(replies):
    """The first prototypes, and the first example's precedents."""
    return list(keys_in([replies["prototypes"][:2], replies["predict"][0]["explanation"]]))


def copy_of(model, **form):
    content = model.get("export").content
    accepted(model.client.post("/v1/model-imports?replace=true", data={"name": "copy"} | form, files={"file": content}))
    return Model(model.client, "copy"), content


@pytest.mark.parametrize(
    "fields",
    [
        *({"algorithm": algorithm} for algorithm in ("auto", "snn", "lfw-rnpc")),
        {"target": "x", "algorithm": "knn"},
        {"target": None, "task": "clustering", "params": {"segments": 3}},
    ],
    ids=str,
)
def test_no_reply_and_no_export_names_a_deleted_row(client, fields):
    model = one_table(client, PEOPLE, **fields)
    model.train()
    before = shown(model)
    deleted = {*most_shown(before), *Random(str(fields)).sample(NAMES, 8)}
    accepted(Shop(client).delete_rows("t", list(deleted)))

    after, left = shown(model), sorted(set(NAMES) - deleted)
    copy, content = copy_of(model, dataset="shop")

    said = json.dumps([after, model.similar(key=left[0], k=99), model.items("predictions"), model.describe()])
    assert [name for name in deleted if name in said or name.encode() in content] == []
    assert scores(after) == scores(before)
    assert sorted(member["key"] for members in after["members"] for member in members) == left
    assert [each["size"] for each in after["prototypes"]] == list(map(len, after["members"]))
    assert all(each["row"]["id"] == each["key"] for each in after["prototypes"])
    assert (
        keys_in(after["map"]["prototypes"])
        == keys_in(after["prototypes"])
        >= {each["prototype"] for each in after["predict"]}
    )
    assert shown(copy) == after
    assert copy.items("deleted-rows") == []
    refused(model.get("members", key=before["prototypes"][0]["key"]), "unknown_prototype", 404)


def test_a_deleted_prototype_is_shown_by_its_nearest_member(client):
    rows = [(n, x, "ab"[x > 50]) for n, x in enumerate([0, 9, 10, 13, 20, 80, 85, 90, 95, 100])]
    model = one_table(client, csv("id,x,y", rows))
    model.train()
    before = [each["row"]["x"] for each in model.items("prototypes")]
    accepted(Shop(client).delete_rows("t", [2]))

    assert (before, [each["row"]["x"] for each in model.items("prototypes")]) == ([10, 90], [90, 9])


def test_rows_with_no_primary_key_are_not_shown_once_deleted(client):
    model = one_table(client, PEOPLE, key=(), ignore=["t.id"])
    model.train()
    before = shown(model)
    deleted = most_shown(before)
    accepted(Shop(client).delete_rows("t", deleted))

    for after in (shown(model), shown(copy_of(model)[0])):
        assert keys_in(after) == set(range(1, 41)) - set(deleted)
        assert scores(after) == scores(before)


def test_a_deleted_row_is_shown_at_no_cutoff(client):
    shop, model, examples = open_history(client), future_model(client, max_depth=1), [{"age": 30}, {"age": 60}]
    model.train()
    before = shown(model, examples)
    deleted = most_shown(before)
    accepted(shop.delete_rows("customer", deleted))
    left = set(range(1, 25)) - set(deleted)

    for after in (shown(model, examples), shown(copy_of(model)[0], examples)):
        assert keys_in(after) == left
        assert scores(after) == scores(before)
    assert keys_in(model.similar(example=examples[0], k=500)) == left


def test_a_model_whose_rows_were_all_deleted_can_still_be_moved(client):
    model = one_table(client, PEOPLE)
    model.train()
    before = shown(model)
    accepted(Shop(client).delete_rows("t", NAMES))

    after = shown(copy_of(model)[0])

    assert (scores(after), "person" in json.dumps(after)) == (scores(before), False)
