"""The questions that a ready model answers."""

import csv
import io

import pytest
from pyarrow import parquet

from kinwise.services.queries import predictions
from tests.helpers.datasets import Shop, accepted, refused
from tests.helpers.models import Model, condition, keyed, link, one_table, open_shop, sales_model

NEW = {"day": "2024-03-01", "price": 50}


@pytest.fixture(scope="module")
def model(make_client):
    with make_client() as client:
        open_shop(client)
        model = sales_model(client)
        model.train(train_keys=[*range(1, 21)])
        yield model


def distances_from(model, example):
    return {each["key"]: each["distance"] for each in model.similar(example=example, k=24)}


def test_predictions_come_in_request_order(model):
    found = model.predict(keys=[24, "7", 24])

    assert [(each["key"], each["prediction"], each["in_training"]) for each in found] == [
        (24, "bad", False),
        (7, "good", True),
        (24, "bad", False),
    ]
    assert model.predict(keys=[]) == model.predict(examples=[]) == []


def test_a_reply_is_the_same_however_many_predictions_are_written_at_once(model, monkeypatch):
    examples = [model.example(key) for key in range(1, 8)]
    whole = model.predict(examples=examples)
    monkeypatch.setattr(predictions, "_HELD_PREDICTIONS", 3)

    assert model.predict(examples=examples) == whole
    assert [each["key"] for each in whole] == [*range(1, 8)]


def test_a_fault_in_a_set_is_placed_among_its_own_parents_rows(model):
    examples = [NEW | {"buyer": {"visit": visits}} for visits in ([{}, {}], [], [{}, {"nope": 1}])]

    assert (
        "examples[2].buyer.visit[1]: " in refused(model.post("predict", examples=examples), "unknown_column")["detail"]
    )


def test_what_an_example_leaves_out_is_read_from_the_tables(model):
    whole = model.example(23)
    bare = {name: whole[name] for name in ("buyer_id", "day", "price")}
    buyer = {name: whole["buyer"][name] for name in ("town", "age")}
    expected = distances_from(model, bare | {"buyer": whole["buyer"]})

    assert distances_from(model, bare | {"status": ["unused"]}) == expected
    assert distances_from(model, bare | {"buyer": buyer | {"id": whole["buyer_id"]}}) == expected
    assert distances_from(model, bare | {"buyer": buyer}) == expected
    assert distances_from(model, bare | {"buyer": buyer | {"visit": []}}) != expected


def test_a_null_or_unknown_look_up_is_absent(model):
    absent = distances_from(model, NEW)

    assert distances_from(model, NEW | {"buyer_id": 1, "buyer": None}) == absent
    assert distances_from(model, NEW | {"buyer_id": 99}) == absent != distances_from(model, NEW | {"buyer_id": 1})


def test_examples_of_different_shapes_are_predicted_as_they_are_alone(model):
    examples = [NEW, model.example(9), NEW | {"buyer_id": 2}, NEW | {"buyer": {"town": "Metz", "visit": [{}]}}]

    assert model.predict(examples=examples) == [model.predict(examples=[example])[0] for example in examples]


def test_predictions_are_filtered_sorted_and_paged(model):
    where = condition("_in_training", "=", True) + condition("price", ">", 10)
    everything = model.items("predictions")
    first = accepted(model.get("predictions", where, sort="-_probability", limit=9))
    second = accepted(model.get("predictions", where, sort="-_probability", limit=9, cursor=first["next"]))

    passing = [item for item in everything if item["in_training"] and item["row"]["price"] > 10]
    assert first["items"] + second["items"] == sorted(passing, key=lambda item: -item["probability"])
    assert (second["total"], second["next"]) == (13, None)
    assert [item["probabilities"] for item in everything] == [
        each["probabilities"] for each in model.predict(keys=[*range(1, 25)])
    ]
    assert model.items("predictions", condition("price", "<", 0)) == []


def test_exports_hold_every_row_and_no_formula(client):
    model = one_table(client, "id,=note,x,y\n007,=1+1,-1.50,@a\n8,<b>x</b>,2,b\n9,-3,,b\n")
    model.train()

    rows = list(csv.DictReader(io.StringIO(model.get("predictions", format="csv").text)))
    assert [(row["id"], row["'=note"], row["x"], row["_actual"]) for row in rows] == [
        ("007", "'=1+1", "-1.50", "'@a"),
        ("8", "<b>x</b>", "2", "b"),
        ("9", "-3", "", "b"),
    ]
    table = parquet.read_table(io.BytesIO(model.get("predictions", format="parquet").content)).to_pydict()
    assert (table["=note"][0], table["x"]) == ("=1+1", [-1.5, 2, None])
    assert table["_probability"] == [item["probability"] for item in model.items("predictions")]
    assert len(model.get("predictions", condition("x", ">", 5), format="csv").text.splitlines()) == 1


def test_names_may_hold_dots_spaces_and_quotes(client):
    schema = keyed("order", "a.b c", links=[link("a.b c", "it's", "order")])
    lines = 'id,it\'s,"x""y",z.z\n1,1,5,1\n2,2,6,2\n3,3,9,4\n'
    Shop(client).create(schema, **{"order": "id,select,é t\n1,1,a\n2,2,a\n3,7,b\n", "a.b c": lines})
    model = Model(client, root="order", target="é t", ignore=["a.b c.z.z"])

    assert {each["column"] for each in model.train()["inputs"]} == {"select", 'x"y'}
    assert model.example(3)["a.b c"] == [{"id": 3, 'x"y': 9}]
    assert model.predict(examples=[model.example(3)]) == model.predict(keys=[3])
    assert [item["key"] for item in model.items("predictions", condition("é t", "=", "a"), sort="-select")] == [2, 1]


def test_similar_rows_are_the_nearest_others_that_pass(model):
    keys = [*range(1, 25)]
    gaps = dict(zip(keys, model.distances([9], keys)[0], strict=True))
    others = sorted(set(keys) - {9}, key=gaps.get)

    assert [(each["key"], each["distance"]) for each in model.similar(key=9, k=99)] == [(k, gaps[k]) for k in others]
    good = model.similar(key=9, k=3, where=condition("status", "=", "good"))
    assert [each["row"]["id"] for each in good] == [key for key in others if key % 3][:3]
    assert model.similar(example=model.example(9)) == model.similar(key=9)
    assert model.similar(key=9, where=condition("id", "=", 9)) == []


@pytest.mark.parametrize(("a", "b", "expected"), [([], [], []), ([], [1], []), ([1, 2], [], [[], []])])
def test_distances_of_empty_lists(model, a, b, expected):
    assert model.distances(a, b) == expected


def test_prototypes_share_out_the_training_rows(model):
    prototypes = model.items("prototypes")
    regions = [model.items("members", key=prototype["key"]) for prototype in prototypes]

    assert sorted(member["key"] for region in regions for member in region) == [*range(1, 21)]
    for prototype, region in zip(prototypes, regions, strict=True):
        agreeing = sum(member["label"] == prototype["label"] for member in region)
        assert (prototype["size"], prototype["purity"]) == (len(region), agreeing / len(region))
        assert {each["prototype"] for each in model.predict(keys=[m["key"] for m in region])} == {prototype["key"]}
    refused(model.get("members", key=24), "unknown_prototype", 404)
