"""What holds on any schema, tried on seeded random ones through the API."""

from copy import deepcopy
from datetime import timedelta
from random import Random

import pytest
from numpy.testing import assert_allclose

from kinwise.engine.threads import use_threads
from tests.reference.client import as_csv, distances, ok, train, upload
from tests.reference.distance import Distance
from tests.reference.generator import AS_OF, ROOT, TARGET, random_data
from tests.reference.requests import random_request
from tests.reference.similarity import Similarity
from tests.reference.trees import instant

ALGORITHMS = ["knn", "snn", "lfw-rnpc", "auto"]
LEARNERS = [(algorithm, sets) for algorithm in ALGORITHMS for sets in ("profile", "chamfer")]


def learners(*without):
    """Each algorithm with each way to compare sets, and a seed of its own."""
    cases = [(seed, *learner) for seed, learner in enumerate(LEARNERS) if learner not in without]
    return pytest.mark.parametrize(("seed", "algorithm", "sets"), cases)


@pytest.fixture(scope="module")
def client(make_client):
    with make_client() as client:
        yield client


@pytest.fixture(scope="module")
def threaded_client(make_client):
    with make_client(threads=3) as client:
        yield client


def timed_rows(data):
    return [row for row in data.tables[ROOT] if row[AS_OF] is not None]


def keys_of(data, rows):
    return [data.key_of(ROOT, row) for row in rows]


def supervised(algorithm, sets, *, timed):
    params = {"set_distance": sets} | ({"iterations": 5, "z": 0.5} if algorithm == "lfw-rnpc" else {})
    request = {"root": ROOT, "target": TARGET, "algorithm": algorithm, "params": params}
    return request | {"as_of": AS_OF if timed else False}


def probabilities(client, model, **query):
    predictions = ok(client.post(f"{model}/predict", json=query))["predictions"]
    return [prediction["probabilities"]["yes"] for prediction in predictions]


def examples(client, model, keys):
    return [ok(client.get(f"{model}/examples", params={"key": key})) for key in keys]


def similarities_to(client, model, keys, **query):
    """A finer mark of an example than its probability, which is flat where there is nothing to learn."""
    neighbors = ok(client.post(f"{model}/similar", json=query | {"k": 100}))["neighbors"]
    by_key = {str(neighbor["key"]): neighbor["similarity"] for neighbor in neighbors}
    return [by_key[str(key)] for key in keys]


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("seed", range(16))
def test_distances_match_the_reference(client, seed):
    data = random_data(seed)
    request, rows = random_request(seed, data, weighted=True), timed_rows(data)

    model = train(client, upload(client, data), request | {"algorithm": "knn"})

    found = distances(client, model, keys_of(data, rows))["distances"]
    assert_allclose(found, Distance(data, request).matrix(rows), atol=1e-5)


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("seed", range(100, 120))
def test_similarities_match_the_reference(client, seed):
    data = random_data(seed)
    request, rows = random_request(seed, data, weighted=False), timed_rows(data)

    model = train(client, upload(client, data), request | {"algorithm": "snn"})

    found = distances(client, model, keys_of(data, rows))["similarities"]
    assert_allclose(found, Similarity(data, request).matrix(rows), atol=1e-4)


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("sets", ["profile", "chamfer"])
def test_permuting_the_target_changes_no_input(client, sets, timed):
    data = random_data(1, examples=16, tangled=True)
    permuted = deepcopy(data)
    rows = timed_rows(permuted)
    for row, label in zip(rows, Random(0).sample([row[TARGET] for row in rows], len(rows)), strict=True):
        row[TARGET] = label
    keys = keys_of(data, rows)

    def inputs(tables):
        model = train(client, upload(client, tables), supervised("knn", sets, timed=timed) | {"max_depth": 2})
        return ok(client.get(model))["inputs"], examples(client, model, keys[:5]), distances(client, model, keys)

    assert permuted != data
    assert inputs(permuted) == inputs(data)


def add_rows_from(client, dataset, data, time):
    """Give every row of every table that has times a twin, at `time` or just after."""
    for table, rows in data.tables.items():
        if column := AS_OF if table == ROOT else data.time_column(table):
            times = [instant(time), instant(time).date(), instant(time) + timedelta(seconds=1)]
            twins = [
                row | {column: times[index % 3], "id": f"new{index}" if isinstance(row["id"], str) else 5000 + index}
                for index, row in enumerate(rows)
            ]
            files = {"file": ("rows.csv", as_csv(data.columns(table), rows + twins))}
            reply = client.put(f"/v1/datasets/{dataset}/tables/{table}", files=files)
            assert reply.is_success, reply.text


@learners()
def test_rows_at_or_after_as_of_change_no_prediction(client, seed, algorithm, sets):
    data = random_data(200 + seed, examples=24)
    rows = sorted(timed_rows(data), key=lambda row: instant(row[AS_OF]))[:16]
    keys, dataset = keys_of(data, rows), upload(client, data)
    request = supervised(algorithm, sets, timed=True) | {"train_keys": keys}
    model = train(client, dataset, request)
    before = probabilities(client, model, keys=keys), distances(client, model, keys)["distances"]

    add_rows_from(client, dataset, data, rows[-1][AS_OF])

    for after in (model, train(client, dataset, request)):
        assert_allclose(probabilities(client, after, keys=keys), before[0], atol=1e-6)
        assert_allclose(distances(client, after, keys)["distances"], before[1], atol=1e-6)


# All but `snn` and `auto` read their rows through one measure.
@pytest.mark.thorough(every=2)
@learners(("knn", "profile"), ("lfw-rnpc", "chamfer"))
def test_an_inline_example_equals_its_key(client, seed, algorithm, sets):
    data = random_data(300 + seed, examples=24)
    rows = timed_rows(data)[:6]
    keys = keys_of(data, rows)
    model = train(client, upload(client, data), supervised(algorithm, sets, timed=seed % 3 > 0))
    nested = examples(client, model, keys)
    short = [
        {name: value.isoformat() if hasattr(value, "day") else value for name, value in row.items()} for row in rows
    ]

    by_key = probabilities(client, model, keys=keys)
    marks = similarities_to(client, model, keys[1:], key=keys[0])

    for inline in (nested, short):
        assert_allclose(probabilities(client, model, examples=inline), by_key, atol=1e-5)
        assert_allclose(similarities_to(client, model, keys[1:], example=inline[0]), marks, atol=1e-5)


@pytest.mark.thorough(every=2)
@learners(("knn", "chamfer"), ("lfw-rnpc", "profile"), ("snn", "profile"), ("auto", "profile"))
def test_row_order_and_thread_count_change_nothing(client, threaded_client, seed, algorithm, sets):
    data = random_data(400 + seed, examples=24)
    shuffled = deepcopy(data)
    for rows in shuffled.tables.values():
        Random(seed).shuffle(rows)
    keys = keys_of(data, timed_rows(data))

    def outputs(client, tables):
        # The pool belongs to the process, and has the size that the last service to start gave it.
        use_threads(client.app.state.service.settings.threads)
        model = train(client, upload(client, tables), supervised(algorithm, sets, timed=seed % 3 > 0))
        description = ok(client.get(model))
        learnt = description["params"], description["metrics"], probabilities(client, model, keys=keys)
        return learnt, distances(client, model, keys)

    assert outputs(threaded_client, shuffled) == outputs(client, data)
