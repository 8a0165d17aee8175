"""Every pair of task, algorithm, shape and oddity trains, and gives answers that can be true."""

from itertools import combinations, product

import numpy as np
import pytest

from tests.helpers.datasets import Shop
from tests.helpers.models import ALGORITHMS, Model, csv, link

ROWS = 120
TASKS = ("two classes", "many classes", "regression", "clustering", "no target")
SHAPES = ("child", "nested", "look-up", "self-reference", "composite key", "as_of", "future")
ODDITIES = ("constant", "missing", "one-row class", "empty child table")


def possible(task, algorithm, shape, oddity):
    if shape == "future" and task not in ("two classes", "regression"):
        return False
    return algorithm != "lfw-rnpc" or "classes" in task


def covering():
    """Few cases, chosen greedily, that hold every pair of values that can go together."""
    cases = [case for case in product(TASKS, ALGORITHMS, SHAPES, ODDITIES) if possible(*case)]
    pairs = {case: set(combinations(case, 2)) for case in cases}
    missing, chosen = set().union(*pairs.values()), []
    while missing:
        chosen.append(max(cases, key=lambda case: len(pairs[case] & missing)))
        missing -= pairs[chosen[-1]]
    return chosen


def day(number):
    return str(np.datetime64("2023-01-01") + int(number))


def tables_and_question(task, shape, oddity, rng):
    def numbers(count):
        values = np.full(count, 1.5) if oddity == "constant" else rng.random(count).round(3)
        return ["" if oddity == "missing" and rng.random() < 0.3 else value for value in values]

    ids, kids = range(ROWS), range(3 * ROWS)
    y = [n % 7 * 1.5 if task == "regression" else "abcd"[n % (2 if task == "two classes" else 3)] for n in ids]
    y[0] = (1e6 if task == "regression" else "lone") if oddity == "one-row class" else y[0]
    root = {"id": ids, "x": numbers(ROWS), "y": y}
    child = {"id": kids, "root_id": [n % ROWS for n in kids], "u": numbers(len(kids)), "v": rng.random(len(kids))}
    tables, keys = {"root": root, "child": child}, [link("child", "root_id", "root")]
    schema = {name: {"primary_key": ["id"]} for name in ("root", "child", "other")}
    question = {"target": "y"} if task not in ("clustering", "no target") else {"ignore": ["root.y"]}
    question |= {"task": "clustering"} if task == "clustering" else {}
    if shape == "nested":
        tables["other"] = {"id": kids, "child_id": rng.integers(len(kids), size=len(kids)), "w": numbers(len(kids))}
        keys.append(link("other", "child_id", "child"))
    elif shape == "look-up":
        tables["other"], root["other_id"] = {"id": range(9), "w": numbers(9)}, rng.integers(9, size=ROWS)
        keys.append(link("root", "other_id", "other"))
    elif shape == "self-reference":
        root["boss_id"] = [n // 4 if n else "" for n in ids]
        keys.append(link("root", "boss_id", "root"))
    elif shape == "composite key":
        root["part"], child["part"] = ["pq"[n % 2] for n in ids], ["pq"[n % 2] for n in kids]
        schema["root"] = {"primary_key": ["id", "part"]}
        keys = [{"table": "child", "columns": ["root_id", "part"], "references": "root"}]
    elif shape in ("as_of", "future"):
        child["at"], schema["child"]["time_column"] = list(map(day, rng.integers(360, size=len(kids)))), "at"
        root["seen"] = [day(rng.integers(100, 400) if shape == "as_of" else -5) for _ in ids]
        schema["root"]["time_column"] = "seen"
        question |= {"as_of": "seen"}
    if shape == "future":
        # The events that are asked about cannot be the empty table.
        tables["other"], schema["other"] = dict(child), schema["child"]
        keys.append(link("other", "root_id", "root"))
        question = {"target": {"path": ["other"], "within": "90d"} | ({"above": 0} if task == "two classes" else {})}
    if oddity == "empty child table":
        tables["child"] = {name: [] for name in child}
        schema["child"] = schema["child"] | {"columns": {"at": {"kind": "datetime"}} if "at" in child else {}}
    files = {name: csv(",".join(table), zip(*table.values(), strict=True)) for name, table in tables.items()}
    return {"tables": {name: schema[name] for name in tables}, "foreign_keys": keys}, files, question


@pytest.mark.thorough(every=3)
@pytest.mark.parametrize(("task", "algorithm", "shape", "oddity"), covering())
def test_it_trains_and_answers(emptied_client, task, algorithm, shape, oddity):
    schema, files, question = tables_and_question(task, shape, oddity, np.random.default_rng(0))
    Shop(emptied_client).create(schema, **files)
    model = Model(emptied_client, root="root", algorithm=algorithm, **question)
    key = [5, "q"] if shape == "composite key" else 5

    described = model.train()

    assert described["examples"] >= ROWS
    distances = [each["distance"] for each in model.similar(key=key, k=5)]
    assert len(distances) == 5
    assert distances == sorted(distances)
    if task == "no target":
        return
    (answer,) = model.predict(keys=[key], explain=True)
    if task == "regression":
        assert 0 <= answer["interval"][0] <= answer["prediction"] <= answer["interval"][1]
    else:
        assert answer["prediction"] in described["classes"]
    if "classes" in task:
        assert sum(answer["probabilities"].values()) == pytest.approx(1)
        assert 0 <= described["metrics"]["accuracy"] <= 1


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("classes", [3, 10])
def test_auto_seeks_witnesses_among_many_classes(emptied_client, classes):
    schema, files, question = tables_and_question("many classes", "child", None, np.random.default_rng(1))
    files["root"] = csv("id,y", [(n, f"c{n % classes}") for n in range(ROWS)])
    Shop(emptied_client).create(schema, **files)

    assert len(Model(emptied_client, root="root", algorithm="auto", **question).train()["classes"]) == classes
