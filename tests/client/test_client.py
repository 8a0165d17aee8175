"""The Python client: models, connections and errors."""

import json
import pickle
from concurrent.futures import Future
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import kinwise
from kinwise import Client, KinwiseError
from kinwise.client import prediction_calls, routes, session
from kinwise_schemas.models import EventTarget, Params
from tests.helpers.future import BUYS, CUTOFFS, HEADERS, SCHEMA, history

SPEND = {"dataset": "shop", "root": "invoice", "target": "total", "algorithm": "snn", "max_depth": 1}


def tables():
    return {name: pd.DataFrame(rows, columns=HEADERS[name].split(",")) for name, rows in history().items()}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("data")


@pytest.fixture(scope="module")
def shop(home):
    with Client(data_dir=home) as shop:
        shop.load("shop", tables(), schema=SCHEMA)
        shop.train("spend", **SPEND)
        future = {"target": EventTarget(**BUYS), "cutoffs": {"at": pd.to_datetime(CUTOFFS)}}
        shop.train("buys", dataset="shop", root="customer", algorithm="knn", params=Params(k=3), **future)
        yield shop


def refusal(call, *arguments, **named):
    with pytest.raises(KinwiseError) as raised:
        call(*arguments, **named)
    assert str(raised.value) == raised.value.detail
    return raised.value.status, raised.value.code


@pytest.mark.parametrize("model", ["spend", "buys"])
def test_keys_are_predicted_as_all_rows_are(shop, monkeypatch, model):
    monkeypatch.setattr(prediction_calls, "BATCH", 7)
    everyone = shop.predict_all(model, where=[{"column": "id", "op": "<=", "value": np.int64(20)}], sort="-id")

    some = shop.predict(model, everyone["id"])

    assert list(some["id"]) == list(range(20, 0, -1))
    shared = some.columns.drop("_prototype")
    pd.testing.assert_frame_equal(some[shared], everyone[shared])
    assert list(shop.predict(model, []).columns) == list(some.columns)


def test_new_rows_and_nested_examples_are_predicted(shop):
    stored = shop.predict("spend", [1, 2])["_prediction"].to_numpy()
    nested = shop.request("GET", "/v1/models/spend/examples", params={"key": 2})
    rows = shop.rows("shop", "invoice", limit=2)

    assert shop.predict("spend", examples=rows)["_prediction"].to_numpy() == pytest.approx(stored)
    assert shop.predict("spend", examples=pl.from_pandas(rows))["_prediction"].to_numpy() == pytest.approx(stored)
    assert shop.predict("spend", examples=nested)["_prediction"][0] == pytest.approx(stored[1])
    assert shop.predict("spend", 1, set={"at": date(2023, 12, 30)})["_prediction"][0] != stored[0]
    assert shop.similar("spend", example=rows.iloc[1]).equals(shop.similar("spend", example=rows[1:]))
    assert refusal(shop.predict, "spend") == (422, "invalid_value")


def test_explanations_add_up(shop, monkeypatch):
    monkeypatch.setattr(prediction_calls, "MOST_EXPLAINED", 2)

    why = shop.explain("buys", [4, 3, 2], at=date(2023, 12, 1))

    told, effects = why.predictions, why.reasons.groupby("_example")["effect"].sum()
    assert list(told["id"]) == [4, 3, 2]
    assert list(told["_base"] + effects + told["_rest"]) == pytest.approx(list(told["_score"]), abs=1e-4)
    cases = why.precedents.merge(told, on="_example")
    assert (cases["_label"] != cases["_prediction"])[cases["_rival"]].tolist() == [True] * 3


@pytest.mark.parametrize("model", ["spend", "buys"])
def test_the_frames_carry_the_words_of_the_reply(shop, model):
    reply = shop.request("POST", f"models/{model}/predict", json={"keys": [3], "explain": True})
    told, why = reply["predictions"][0]["explanation"], shop.explain(model, 3)
    listed = shop.predict_all(model, where=[{"column": "id", "op": "=", "value": 3}], explain=True)

    for name in ("name", "text"):
        assert list(why.reasons[name]) == [reason[name] for reason in told["reasons"]]
    rows = [json.loads(child["row"]) for children in why.reasons["rows"] for child in children]
    assert rows == [child["row"] for reason in told["reasons"] for child in reason["rows"]]
    assert list(why.precedents["_alike"][0]) == [alike["text"] for alike in told["precedents"][0]["alike"]]
    counts = {f"rows_{label}": count for label, count in told["evidence"].pop("classes", {}).items()}
    for name, value in (told["evidence"] | counts).items():
        assert why.predictions[f"_evidence_{name}"][0] == value
    assert listed["_reason_1"][0] == told["reasons"][0]["text"]


def test_edits_are_sent_in_parts(shop, monkeypatch):
    monkeypatch.setattr(routes, "MOST_EDITED", 2)
    monkeypatch.setattr("kinwise.services.queries.what_if.MOST_EDITED", 2)
    edit = {"path": "line", "add": {"units": np.int64(9)}}

    tried = shop.predict("spend", [1, 2, 3], edits=[edit])["_prediction"]

    assert (tried != shop.predict("spend", [1, 2, 3])["_prediction"]).all()
    assert shop.explain("spend", 3, edits=edit).predictions["_prediction"][0] == tried[2]


def test_lists_are_whole(shop, monkeypatch):
    drift, prototypes = shop.drift("buys"), shop.prototypes("spend")
    monkeypatch.setattr(routes, "PAGE", 1)

    assert [model.name for model in shop.models("shop")] == ["buys", "spend"]
    assert list(shop.rows("shop", "agent", sort="-id")["id"]) == [3, 2, 1]
    assert len(shop.rows("shop", "invoice", limit=3)) == 3
    assert prototypes["_size"].sum() == shop.model("spend").examples
    assert shop.importances("spend")["importance"].is_monotonic_decreasing
    monkeypatch.setattr(routes, "PAGE", drift.total - 1)
    assert shop.drift("buys") == drift


@pytest.mark.parametrize(("frames", "kind"), [("pandas", pd.DataFrame), ("polars", pl.DataFrame), ("arrow", pa.Table)])
def test_a_second_client_shares_the_directory_and_chooses_its_frames(shop, home, frames, kind):
    with Client(data_dir=home, frames=frames) as other:
        similar, prototypes = other.similar("buys", 2, k=3), other.prototypes("spend")

    assert (type(similar), type(prototypes), len(similar)) == (kind, kind, 3)
    assert refusal(other.datasets) == (409, "client_closed")
    assert [dataset.name for dataset in shop.datasets()] == ["shop"]


def test_plans_evaluations_and_progress(shop):
    told = []

    scores = shop.evaluate(**SPEND, cv={"folds": 2}, progress=lambda *step: told.append(step))

    assert (scores.status, len(scores.folds), scores.examples) == ("ready", 2, shop.plan(**SPEND).examples)
    assert told[-1] == ("Done", 1)
    assert refusal(shop.plan, **SPEND, depth=2)[0] == 422


def test_an_interrupt_before_the_job_is_known_cancels_it(shop, monkeypatch):
    real_result, jobs = Future.result, []

    def result(self, *arguments):
        if isinstance(value := real_result(self, *arguments), dict) and "job" in value and not jobs:
            jobs.append(value["job"])
            raise KeyboardInterrupt
        return value

    monkeypatch.setattr(Future, "result", result)
    with pytest.raises(KeyboardInterrupt):
        shop.evaluate(**SPEND, cv={"folds": 10, "repeats": 100})

    assert shop.request("GET", f"jobs/{jobs[0]}", params={"wait": 60})["status"] == "cancelled"


def test_a_terminal_is_shown_the_progress(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    with session.reporting(True) as report:
        report("Learning [bold]", 1, 4)

    assert "Learning [bold] (25%)" in capsys.readouterr().err


def test_a_model_is_exported_imported_retrained_and_deleted(shop, tmp_path):
    file, example = tmp_path / "m.kinwise", shop.request("GET", "models/spend/examples", params={"key": 2})
    shop.export_model("spend", file)
    assert refusal(shop.export_model, "absent", file)[0] == 404

    shop.import_model("copy", file)
    alone = shop.predict("copy", examples=[example])
    before = shop.import_model("copy", file, dataset="shop", replace=True)

    assert alone["_prediction"][0] == pytest.approx(shop.predict("spend", 2)["_prediction"][0])
    assert shop.retrain("copy").version == before.version + 1
    assert shop.retrain("copy").decision.outcome == "unchanged"
    assert shop.promote("copy", 2).live
    shop.delete_version("copy", 1)
    assert [(each.version, each.live) for each in shop.versions("copy")] == [(3, False), (2, True)]
    assert [each.predict("copy", 2)["_version"][0] for each in (shop, shop.at_version(3))] == [2, 3]
    assert shop.compare_versions("copy", [2, 3]).rows == 0
    shop.delete_model("copy")
    assert refusal(shop.model, "copy")[0] == 404
    assert refusal(shop.import_model, "copy", tmp_path / "absent") == (422, "bad_file")


def test_a_failed_job_raises_its_problem(shop):
    with pytest.raises(KinwiseError) as raised:
        shop.train("bad", **SPEND, params={"s0": 0.99, "max_prototypes": 1})
    shop.delete_model("bad")

    copy = pickle.loads(pickle.dumps(raised.value))
    assert (copy.status, copy.code) == (422, "too_many_prototypes")


@pytest.mark.parametrize(
    "name", ["spend?x", "spend#", "..", ".", "sp%65nd", "spend/prototypes", "../datasets/shop", ""]
)
def test_a_name_reaches_no_other_resource(shop, name):
    for call in (shop.model, shop.delete_model):
        assert refusal(call, name)[1] == ("invalid_name" if "/" in name or not name else "unknown_model")


def test_the_arguments_of_a_client_are_checked(tmp_path):
    assert refusal(Client, "localhost", data_dir=tmp_path) == (422, "invalid_value")
    assert refusal(Client, data_dir=tmp_path, frames="excel") == (422, "invalid_value")


def test_every_public_name_can_be_imported():
    assert all(getattr(kinwise, name).__name__ == name for name in kinwise.__all__)
