"""Classes, numbers, and the kinds of key."""

import pytest

from tests.helpers.datasets import Shop, accepted, refused
from tests.helpers.models import condition, csv, one_table


@pytest.fixture
def client(emptied_client):
    return emptied_client


def labelled(client, labels, **fields):
    return one_table(client, csv("id,x,y", [(n, n, label) for n, label in enumerate(labels, 1)]), **fields)


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize(
    ("labels", "classes", "positive"),
    [
        (["0.0", "0.0", "1.0", ""], ["0.0", "1.0"], "1.0"),
        (["0.0", "-0.0", "0.0", "1.0"], ["0.0", "1.0"], "1.0"),
        (["Yes", "No", "Yes", "Yes"], ["No", "Yes"], "No"),
        (["007", "7", "07", "7"], ["007", "07", "7"], None),
    ],
)
def test_classes_are_spelt_as_in_the_file_and_the_rarer_is_positive(client, labels, classes, positive):
    model = labelled(client, labels)
    described = model.train()

    assert (described["task"], described["classes"], described["positive"]) == ("classification", classes, positive)
    assert list(model.predict(keys=[4])[0]["probabilities"]) == classes
    assert model.items("predictions")[3]["in_training"] == (labels[3] != "")
    assert {item["actual"] for item in model.items("predictions")} - {None} == set(classes)


def test_a_class_is_known_by_its_value_however_it_is_spelt_later(client):
    model = labelled(client, ["0.0", "0.0", "0.0", "1.0", "1.0", "1.0"])
    assert model.train(positive=0)["positive"] == "0.0"
    accepted(Shop(client).upsert("t", [{"id": 7, "x": 7, "y": 1}]))

    assert [item["actual"] for item in model.items("predictions")[5:]] == ["1.0", "1.0"]
    for value in (1, "1.0"):
        assert [item["key"] for item in model.items("predictions", condition("_actual", "=", value))] == [4, 5, 6, 7]
    assert accepted(model.get("predictions", condition("_prediction", "in", [0, 1])))["total"] == 7
    assert (
        "'0.0'" in refused(model.get("predictions", condition("_prediction", "=", "0,0x")), "unknown_class")["detail"]
    )


def test_the_threshold_decides_from_the_probability_of_positive(client):
    model = labelled(client, "aaabaabbcbcc")
    model.train(positive="c", threshold=0.2)

    items = model.items("predictions")
    assert [item["probability"] for item in items] == [item["probabilities"]["c"] for item in items]
    assert [item["prediction"] == "c" for item in items] == [item["probability"] >= 0.2 for item in items]
    refused(model.request("?replace=true", threshold=0.2), "invalid_threshold")


def test_classes_sort_and_compare_in_their_own_order(client):
    levels = ["low", "mid", "high"]
    model = labelled(client, sorted(levels * 3), columns={"y": {"kind": "ordinal", "levels": levels}})
    assert model.train()["classes"] == levels

    for field in ("prediction", "actual"):
        items = model.items("predictions", condition(f"_{field}", ">=", "mid"), sort=f"_{field}")
        assert list(dict.fromkeys(item[field] for item in items)) == ["mid", "high"]


@pytest.mark.parametrize(
    ("labels", "code"),
    [([], "empty_table"), (["", ""], "no_examples"), ([f"c{n}" for n in range(501)], "too_many_classes")],
)
def test_a_target_that_cannot_be_learnt_is_refused(client, labels, code):
    assert refused(labelled(client, labels).request(), code)["table"] == "t"


def test_a_number_is_regressed_with_an_interval_unless_classes_are_asked_for(client):
    model = labelled(client, [3 * n for n in range(1, 31)])
    described = model.train()

    (found,) = model.predict(examples=[{"x": 10.5}])
    assert (described["task"], described["classes"], found["probabilities"]) == ("regression", None, None)
    assert found["interval"][0] <= found["prediction"] == pytest.approx(31.5, abs=1.5)
    assert described["metrics"]["mse"] < described["baseline"]["mse"] / 10
    assert model.items("predictions", sort="-_prediction")[0]["actual"] > 80
    assert model.plan(task="classification", train_keys=[1, 4, 30])["classes"] == {"3": 1, "12": 1, "90": 1}


def test_with_no_target_a_model_only_compares(client):
    model = one_table(client, "id,hue,cut\n1,red,oval\n2,red,flat\n3,tan,flat\n", target=None)
    model.train()

    assert model.distances([1, 2], [2, 3]) == [[0.5, 1], [0, 0.5]]
    for reply in (model.post("predict", keys=[1]), model.get("predictions"), model.get("prototypes")):
        refused(reply, "no_target", 409)
    model.train(weights=[{"column": "hue", "weight": 0.5}])
    assert model.distances([1, 2], [2, 3]) == [[0.5, 0.75], [0, 0.25]]


@pytest.mark.parametrize(
    ("header", "cells", "keys"),
    [
        ("id", ["007", "7", "a/b c"], ["007", "7", "a/b c"]),
        ("id", [1, 2, 2**53 + 1], [1, 2, str(2**53 + 1)]),
        (
            "id,day",
            ["1,2024-01-01", "1,2024-01-02", "2,2024-01-01"],
            [[1, "2024-01-01"], [1, "2024-01-02"], [2, "2024-01-01"]],
        ),
        ("name", ["z", "b", "a"], [1, 2, 3]),
    ],
    ids=["text", "huge", "composite", "_row"],
)
def test_every_kind_of_key_names_its_row_on_every_route(client, header, cells, keys):
    text = csv(f"{header},x,y", zip(cells, (1, 2, 9), "aab", strict=True))
    model = one_table(client, text, key=[name for name in header.split(",") if name != "name"])
    model.train(train_keys=keys)

    answers = model.answers(keys)
    assert [each["key"] for each in answers["predict"]] == [each["key"] for each in answers["predictions"]] == keys
    assert answers["inline"] == answers["predict"]
    assert [each["key"] for each in answers["similar"]] == keys[1:]
    members = [model.items("members", key=each["key"]) for each in answers["prototypes"]]
    assert sorted(keys.index(member["key"]) for region in members for member in region) == [0, 1, 2]
