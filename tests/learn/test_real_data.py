"""The algorithms on real data sets, with default parameters. `python -m benchmarks accuracy` scores every set."""

import csv
import json

import pytest

from tests.helpers.datasets import accepted


def upload(client, folder):
    """Returns the fields of the set's model."""
    files = [("files", (path.name, path.read_bytes())) for path in folder.glob("*.csv*")]
    form = {"name": folder.name, "schema": (folder / "schema.json").read_text()}
    accepted(client.post("/v1/datasets", data=form, files=files))
    return json.loads((folder / "task.json").read_text())["model"] | {"dataset": folder.name}


def train(client, fields):
    return accepted(client.post("/v1/models?wait=600&replace=true", json={"name": "model"} | fields))


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize(
    ("name", "algorithm", "loss"),
    [
        ("servo", "auto", "mse"),
        ("servo", "snn", "mse"),
        ("horse_colic", "auto", "brier"),
        ("voting", "lfw-rnpc", "brier"),
    ],
)
def test_flat_tables_of_levels_and_gaps_are_learnt(emptied_client, shared_data, name, algorithm, loss):
    model = train(emptied_client, upload(emptied_client, shared_data / name) | {"algorithm": algorithm})

    assert model["metrics"][loss] < model["baseline"][loss]


@pytest.fixture(scope="module")
def financial(make_client, shared_data):
    with make_client() as client:
        yield client, upload(client, shared_data / "financial")


@pytest.mark.thorough
@pytest.mark.parametrize("algorithm", ["snn", "lfw-rnpc"])
def test_on_financial_the_papers_algorithms_beat_always_good(financial, shared_data, algorithm):
    client, fields = financial
    folds = csv.DictReader((shared_data / "financial" / "folds.txt").read_text().splitlines())
    cv = {"assignments": [[{"key": row["loan_id"], "fold": int(row["r0"])} for row in folds]]}

    scores = accepted(client.post("/v1/evaluations?wait=600", json=fields | {"algorithm": algorithm, "cv": cv}))

    assert sum(fold["test"] for fold in scores["folds"]) == 682
    assert scores["metrics"]["accuracy"] > scores["baseline"]["accuracy"]


def test_financial_without_as_of_is_warned_of_its_leak(financial):
    client, fields = financial

    plan = accepted(client.post("/v1/model-plans", json=fields | {"as_of": None}))

    assert {"as_of_needed", "possible_leak"} <= {warning["code"] for warning in plan["warnings"]}


@pytest.mark.thorough
def test_on_financial_the_default_beats_its_baseline_and_an_overdraft_is_among_the_first_reasons(financial):
    client, fields = financial
    model = train(client, fields)
    assert model["metrics"]["brier"] < model["baseline"]["brier"]
    loans = accepted(client.get("/v1/models/model/predictions?limit=1000"))["items"]

    def overdrawn(key):
        example = accepted(client.get("/v1/models/model/examples", params={"key": key}))
        return any(row["balance"] < 0 for row in example["account"]["trans"])

    keys = [loan["key"] for loan in loans if loan["actual"] == "bad" and overdrawn(loan["key"])]
    answers = accepted(client.post("/v1/models/model/predict", json={"keys": keys, "explain": True}))["predictions"]

    assert len(answers) > 15
    columns = [[reason["column"] for reason in answer["explanation"]["reasons"]] for answer in answers]
    assert all("balance" in named[:3] for named in columns)
    assert accepted(client.get("/v1/models/model/importances"))["items"][0]["column"] == "balance"
