"""Explanations of predictions, importances, curves and what-if."""

import io
import re
from collections import Counter

import numpy as np
import pyarrow.csv
import pyarrow.parquet
import pytest

from kinwise.examples.targets import Outcome
from kinwise.learn.explain import reasons
from kinwise.learn.held_out import Decision
from kinwise.services.queries.precedents import evidence_of
from tests.helpers.datasets import accepted, refused
from tests.helpers.models import ALGORITHMS, condition, csv, one_table, open_shop, sales_model, warned
from tests.helpers.planted import CAUSES, bank_model, open_bank, place

TASKS = [
    *((algorithm, "overdrawn", sets) for algorithm in ALGORITHMS for sets in ("profile", "chamfer")),
    *(("knn", "worth", "ribl"), ("auto", "worth", None), ("snn", "worth", "profile")),
]


@pytest.fixture(scope="module")
def accounts(module_client):
    return open_bank(module_client)


@pytest.fixture(scope="module")
def sales(module_client):
    open_shop(module_client)
    model = sales_model(module_client, "sales", algorithm="auto")
    model.train()
    return model


def explained(model, **body):
    return [answer["explanation"] for answer in model.predict(explain=True, **body)]


def effects(explanation):
    return {reason["attribute"]: reason["effect"] for reason in explanation["reasons"]}


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize(("algorithm", "target", "set_distance"), TASKS)
def test_reasons_add_up_and_precedents_are_the_nearest(
    module_client, accounts, monkeypatch, algorithm, target, set_distance
):
    monkeypatch.setattr(reasons, "REASONS", 1000)
    params = {"set_distance": set_distance} | ({"iterations": 3, "z": 0.5} if algorithm == "lfw-rnpc" else {})
    model = bank_model(module_client, target, algorithm=algorithm, params=params, train_keys=list(range(60)))
    model.train()

    for answer in model.predict(keys=[0, 1, 100], explain=True):
        why = answer["explanation"]
        assert why["score"] == (answer["prediction"] if target == "worth" else max(answer["probabilities"].values()))
        assert why["base"] + sum(effects(why).values()) + why["rest"] == pytest.approx(why["score"])
        assert why["rest"] == pytest.approx(0, abs=1e-4 * why["score"])
        assert all(reason["value"] != reason["typical"] for reason in why["reasons"])
        assert not [reason["text"] for reason in why["reasons"] if re.search(r"\w\(|landmark|distance", reason["text"])]
        distances = np.array(model.distances([answer["key"]], list(range(60)))[0])
        nearest = [key for key in np.argsort(distances, kind="stable") if key != answer["key"]]
        outcomes = {key: str(accounts[key][target]).lower() for key in nearest}
        assert [each["key"] for each in why["precedents"]] == nearest[:3]
        assert why["precedents"][0]["similarity"] == pytest.approx(1 - distances[nearest[0]], abs=1e-6)
        if target == "worth":
            worths = [accounts[key]["worth"] for key in nearest[:25]]
            expected = {"mean": pytest.approx(np.mean(worths)), "low": min(worths), "high": max(worths)}
        else:
            expected = {"classes": Counter(outcomes[key] for key in nearest[:25])}
            assert why["rival"]["key"] == next(key for key in nearest if outcomes[key] != why["for"])
        assert why["evidence"] == expected | {"rows": 25, "agrees": why["evidence"]["agrees"]}


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("target", CAUSES)
@pytest.mark.parametrize("algorithm", ["auto", "snn", "knn"])
def test_a_planted_cause_is_the_top_reason_and_importance(module_client, accounts, algorithm, target):
    model = bank_model(module_client, target, algorithm=algorithm)
    model.train(params={} if algorithm == "auto" else {"set_distance": "profile"})
    struck = sorted(accounts, key=lambda account: -account[target])[:8]

    whys = explained(model, keys=[account["id"] for account in struck])

    tops = [why["reasons"][0] for why in whys]
    # With equal weights, a model misses some of these accounts. The cause then speaks against its prediction.
    caused = [
        place(top) == CAUSES[target] and (top["effect"] < 0) == (why["for"] == "false")
        for top, why in zip(tops, whys, strict=True)
    ]
    assert sum(caused) >= {"auto": 8, "snn": 6, "knn": 5}[algorithm]
    assert place(model.items("importances")[0]) == CAUSES[target]
    if algorithm == "auto" and target == "flagged":
        assert {(top["level"], top["typical"]) for top in tops} == {("fraud", 0)}
    if algorithm == "auto" and target == "overdrawn":
        assert {top["summary"] for top in tops} <= {"min", "share_below_zero"}
        assert all(top["value"] != top["typical"] for top in tops)
    if algorithm == "auto" and target == "old":
        assert [top["value"] for top in tops] == [account["age"] for account in struck]


def test_an_explanation_is_the_same_by_key_inline_and_in_a_batch(sales):
    (alone,), (inline,) = explained(sales, keys=[3]), explained(sales, examples=[sales.example(3)])

    for other in (inline, explained(sales, keys=[1, 2, 3])[2]):
        assert effects(other) == pytest.approx(effects(alone), abs=1e-6)
        assert (other["precedents"], other["novelty"]) == (alone["precedents"], alone["novelty"])
    assert sales.predict(keys=[3])[0]["explanation"] is None


@pytest.mark.parametrize(("form", "read"), [("csv", pyarrow.csv.read_csv), ("parquet", pyarrow.parquet.read_table)])
def test_pages_and_files_have_the_reasons_of_predict(sales, form, read):
    asked = {"where": condition("price", ">", 5), "sort": "-_probability", "explain": True}

    page, rows = (
        sales.items("predictions", **asked),
        read(io.BytesIO(sales.get("predictions", **asked, format=form).content)),
    )

    whys = explained(sales, keys=[item["key"] for item in page])
    assert len(whys) == 20
    for item, row, why in zip(page, rows.to_pylist(), whys, strict=True):
        assert effects(item["explanation"]) == pytest.approx(effects(why), abs=1e-6)
        assert item["explanation"]["evidence"] == why["evidence"]
        for n, reason in enumerate(why["reasons"][:3], 1):
            assert (row[f"_reason_{n}"], row[f"_reason_{n}_effect"]) == (
                reason["text"],
                pytest.approx(reason["effect"]),
            )
    assert "explanation" not in sales.items("predictions")[0]
    assert sales.items("predictions", condition("price", ">", 500), explain=True) == []


def test_a_precedent_is_alike_in_values_that_its_row_has(module_client, accounts):
    model = bank_model(module_client, "old", algorithm="auto", params={"set_distance": "profile"})
    model.train()
    oldest = max(accounts, key=lambda account: account["age"])

    (why,) = explained(model, keys=[oldest["id"]])

    for precedent in why["precedents"]:
        first, age = precedent["alike"][0], accounts[precedent["key"]]["age"]
        assert (first["column"], first["value"], first["example_value"]) == ("age", age, oldest["age"])
        assert first["text"] == f"Age is {age}" + f" (this one: {oldest['age']})" * (age != oldest["age"])


@pytest.mark.parametrize(
    ("outcome", "targets", "score", "agrees"),
    [
        (("a", "b"), [0] * 19 + [1] * 6, 0.83, True),
        (("a", "b"), [0] * 8 + [1] * 17, 0.83, False),
        (("a", "b"), [0] * 22 + [1] * 3, 0.999, True),
        (("a", "b"), [0] * 19 + [1] * 6, 0.999, True),
        (("a", "b"), [0] * 14 + [1] * 11, 0.999, False),
        (("a", "b"), [0] * 25, 0.55, True),
        ((), range(100, 125), 110, True),
        ((), range(100, 125), 140, False),
        ((), [0] * 24 + [500], 15, True),
    ],
)
def test_evidence_disagrees_where_it_is_far_from_the_score(outcome, targets, score, agrees):
    outcome = Outcome("classification" if outcome else "regression", outcome, {}, Decision())

    assert evidence_of(outcome, np.array(targets, float), 0, score).agrees is agrees


@pytest.mark.thorough
def test_a_restart_changes_no_answer(make_client, tmp_path):
    def answers(model):
        return explained(model, keys=[6]), [accepted(model.get(route)) for route in ("importances", "curves", "map")]

    with make_client(tmp_path) as client:
        open_shop(client)
        for algorithm in ALGORITHMS:
            sales_model(client, algorithm, algorithm=algorithm, as_of=None).train()
        before = [answers(sales_model(client, algorithm)) for algorithm in ALGORITHMS]
    with make_client(tmp_path) as client:
        assert [answers(sales_model(client, algorithm)) for algorithm in ALGORITHMS] == before


def test_text_is_a_reason_and_an_outlier_is_novel(client):
    rows = [(n, n % 7, f"a {'rude' if n % 2 else 'kind'} note {n % 5}", "ab"[n % 2]) for n in range(40)]
    model = one_table(client, csv("id,x,note,y", rows), columns={"note": {"kind": "text"}})
    model.train(params={"k": 5})

    usual, odd = explained(model, examples=[{"x": 1, "note": "a rude note 1"}, {"x": 500, "note": "what"}])

    assert (usual["reasons"][0]["column"], usual["reasons"][0]["value"]) == ("note", "rude")
    assert usual["reasons"][0]["text"] == 'Note has "rude"'
    assert (usual["novelty"], odd["novelty"]) == (0, 1)


@pytest.mark.parametrize("changes", [{"price": 70}, {"price": None}, {"buyer_id": 5}, {"day": "2024-01-05"}])
def test_set_equals_sending_the_changed_row(sales, changes):
    row = {"id": 1, "buyer_id": 2, "day": "2024-02-01", "price": 1}
    (expected,) = sales.predict(examples=[row | changes])

    assert sales.predict(keys=[1], set=changes) == sales.predict(examples=[row], set=changes) == [expected]
    assert sales.predict(examples=[sales.example(1)], set=changes) == [expected]
    # Trees may give two prices one answer, but an explanation shows what they were given.
    assert sales.predict(keys=[1], explain=True) != sales.predict(keys=[1], set=changes, explain=True)


def test_mistakes_in_explaining_and_what_if(sales):
    refused(sales.post("predict", keys=[1] * 5001, explain=True), "too_many_explanations", 413)
    refused(sales.post("predict", keys=[1], set={"prize": 1}), "unknown_column", 422)
    refused(sales.post("predict", keys=[1], set={"day": None}), "missing_time", 422)
    refused(sales.get("curves", **{"class": "fine"}), "unknown_class", 422)
    assert sales.post("predict", keys=[1], set={"price": "dear"}).status_code == 422
    assert warned(accepted(sales.post("predict", keys=[1], set={"status": "bad"}))) == {"unused_column"}


def test_curves_agree_with_the_metrics(module_client, accounts):
    model = bank_model(module_client, "old")
    metrics, curves = model.train()["metrics"], accepted(model.get("curves"))
    x, y = ([point[f"{name}_positive_rate"] for point in curves["roc"]] for name in ("false", "true"))

    assert (curves["class"], curves["rows"]) == ("true", 120)
    assert np.trapezoid(y, x) == pytest.approx(metrics["auc"])
    gaps = [abs(point["predicted"] - point["observed"]) for point in curves["calibration"]]
    assert np.mean(gaps) == pytest.approx(metrics["calibration_error"])
    assert curves["lift"][0]["lift"] > curves["lift"][-1]["lift"] == pytest.approx(1)
    assert curves["precision_recall"][-1]["precision"] == pytest.approx(np.mean([each["old"] for each in accounts]))
    assert accepted(model.get("curves", **{"class": "false"}))["class"] == "false"


def test_curves_of_a_number_are_thinned(client):
    model = one_table(client, csv("id,x,y", [(n, n, n + n % 7) for n in range(900)]))
    model.train()

    curves = accepted(model.get("curves"))

    assert (curves["class"], curves["roc"], curves["rows"]) == (None, [], 900)
    assert 100 < len(curves["lift"]) <= 300 >= len(curves["scatter"]) > 100
    assert curves["lift"][-1]["gain"] == pytest.approx(1)
    assert all(abs(point["predicted"] - point["observed"]) < 5 for point in curves["calibration"])
    refused(model.get("curves", **{"class": "1"}), "unknown_class", 422)


@pytest.mark.parametrize("route", ["curves", "importances"])
def test_held_out_figures_need_a_target_and_rows(client, route):
    model = one_table(client, csv("id,x,y", [(1, 1, "a"), (2, 2, "b"), (3, 4, "a")]))
    for fields, code in (({}, "too_few_rows"), ({"target": None}, "no_target")):
        model.train(**fields)
        refused(model.get(route), code, 409)


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_with_nothing_to_go_by_there_are_no_reasons(client, algorithm):
    model = one_table(client, csv("id,x,y", [(n, 1, "ab"[n % 3 == 0]) for n in range(12)]), algorithm=algorithm)
    model.train()

    (why,) = explained(model, keys=[1])

    assert (why["reasons"], model.items("importances")) == ([], [])
    assert why["base"] == pytest.approx(why["score"])


def test_a_column_of_several_levels_is_shown_by_its_level(client):
    rows = [(n, n % 7, "aabc"[n % 4], "yes" if n % 4 == 3 else "no") for n in range(60)]
    model = one_table(client, csv("id,x,town,y", rows), algorithm="auto")
    model.train()

    (why,), (neighbor,) = explained(model, keys=[3]), model.similar(key=3, k=1, explain=True)

    assert [why["reasons"][0][name] for name in ("attribute", "value", "typical")] == ["town", "c", "a"]
    assert [(part["value"], part["neighbor_value"]) for part in neighbor["parts"] if part["column"] == "town"] == [
        ("c", "c")
    ]
