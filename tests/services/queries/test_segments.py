"""Segments with no target, and the map."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

from tests.helpers.datasets import accepted, refused
from tests.helpers.models import Model, condition, csv, one_table, warned

GROUPS = [0] * 40 + [1] * 30 + [2] * 20


def table(groups):
    """Group 0 is rich, group 1 is old, and group 2 lives in Nice."""
    noise = np.random.default_rng(0).normal(size=(len(groups), 2)).round(2)
    rows = [
        (
            n,
            100 * (group == 0) + 3 * noise[n, 0],
            30 + 40 * (group == 1) + noise[n, 1],
            "Nice" if group == 2 else "Lyon",
        )
        for n, group in enumerate(groups)
    ]
    return csv("id,income,age,town", rows)


@pytest.fixture
def model(emptied_client):
    return one_table(emptied_client, table(GROUPS), target=None, task="clustering")


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize(
    ("algorithm", "params"),
    [("auto", {}), ("knn", {}), ("snn", {}), ("auto", {"segments": 3}), ("knn", {"s0": 0.7}), ("snn", {"s0": 0.42})],
)
def test_planted_groups_are_found(model, algorithm, params):
    described = model.train(algorithm=algorithm, params=params)
    segments = model.items("prototypes")

    assert described["classes"] == [segment["label"] for segment in segments] == ["1", "2", "3"]
    assert described["params"].items() >= (params or {"segments": 3}).items()
    assert described["validation"]["silhouette"] > 0.3
    assert described["warnings"] == []
    assert [segment["distinctive"][0]["column"] for segment in segments] == ["income", "age", "town"]
    for group, segment in enumerate(segments):
        members = [member["key"] for member in model.items("members", key=segment["key"])]
        assert members == [n for n, each in enumerate(GROUPS) if each == group]
    assert [int(item["prediction"]) - 1 for item in model.items("predictions")] == GROUPS


def test_a_new_row_is_assigned_and_explained(model):
    model.train(algorithm="auto")
    nice = model.items("prototypes")[2]

    (answer,) = model.predict(examples=[{"income": 0, "age": 30, "town": "Nice"}], explain=True)

    assert (nice["distinctive"][0]["value"], nice["distinctive"][0]["typical"]) == ("Nice", "Lyon")
    assert (answer["prediction"], answer["prototype"], answer["probabilities"]) == ("3", nice["key"], None)
    assert answer["explanation"]["reasons"][0]["column"] == "town"
    assert {each["label"] for each in answer["explanation"]["precedents"]} == {"3"}
    assert len(model.items("predictions", condition("_prediction", "=", 3))) == 20
    assert model.get("predictions", format="csv").text.count("\n") == 91


@pytest.mark.thorough
def test_large_data_is_sampled_and_survives_a_restart(make_client, tmp_path):
    with make_client(tmp_path) as client:
        model = one_table(client, table(GROUPS * 30), target=None, task="clustering")
        model.train()
        segments, drawn = model.items("prototypes"), accepted(model.get("map"))
    assert [segment["size"] for segment in segments] == [1200, 900, 600]
    assert 2000 <= len(drawn["examples"]) < drawn["total"] == 2700
    assert [point["key"] for point in drawn["prototypes"]] == [segment["key"] for segment in segments]
    with make_client(tmp_path) as client:
        model = Model(client, "shop")
        assert (model.items("prototypes"), accepted(model.get("map"))) == (segments, drawn)
        assert model.predict(keys=[89])[0]["prediction"] == "3"


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("algorithm", ["knn", "snn"])
def test_copies_share_a_segment(client, algorithm):
    model = one_table(client, csv("id,x", [(n, "ab"[n % 3 == 0]) for n in range(9)]), target=None, task="clustering")

    described = model.train(algorithm=algorithm, params={"segments": 4})

    assert (described["classes"], warned(described)) == (["1", "2"], {"fewer_segments"})
    assert model.train(algorithm=algorithm, train_keys=[1])["classes"] == ["1"]
    assert model.predict(keys=[1], explain=True)[0]["explanation"]["precedents"] == []


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"params": {"segments": 2, "s0": 0.5}}, "invalid_parameter"),
        ({"params": {"segments": 91}}, "invalid_parameter"),
        ({"params": {"k": 3}}, "unknown_parameter"),
        ({"params": {"segments": 2}, "task": None}, "unknown_parameter"),
        ({"target": "town"}, "unsupported_task"),
    ],
)
def test_mistakes(model, fields, code):
    refused(model.request(**fields), code, 422)


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize(("algorithm", "target"), [("knn", None), ("snn", None), ("lfw-rnpc", "town"), ("knn", "age")])
def test_the_map_follows_the_models_distance(model, algorithm, target):
    model.train(algorithm=algorithm, target=target, task=None)
    drawn = accepted(model.get("map"))
    keys = [point["key"] for point in drawn["examples"]]

    on_map = pdist([(point["x"], point["y"]) for point in drawn["examples"]])

    distances = np.array(model.distances(keys, keys))
    assert np.corrcoef(on_map, squareform(distances + distances.T, checks=False))[0, 1] > 0.9
    assert len(drawn["prototypes"]) == (len(model.items("prototypes")) if target else 0)
