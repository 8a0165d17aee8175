"""Explanations of predictions, importances, curves and what-if."""

import numpy as np
import pytest

from tests.helpers.datasets import accepted, refused
from tests.helpers.models import ALGORITHMS, csv, one_table, open_shop, sales_model, warned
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


@pytest.mark.parametrize(("algorithm", "target", "set_distance"), TASKS)
def test_reasons_add_up_and_precedents_are_the_nearest(module_client, accounts, algorithm, target, set_distance):
    params = {"set_distance": set_distance} | ({"iterations": 3, "z": 0.5} if algorithm == "lfw-rnpc" else {})
    model = bank_model(module_client, target, algorithm=algorithm, params=params, train_keys=list(range(60)))
    model.train()

    for answer in model.predict(keys=[0, 1, 100], explain=True):
        why = answer["explanation"]
        assert why["score"] == (answer["prediction"] if target == "worth" else max(answer["probabilities"].values()))
        assert why["base"] + sum(effects(why).values()) + why["rest"] == pytest.approx(why["score"])
        # There are few enough columns for all to be listed.
        assert why["rest"] == pytest.approx(0, abs=1e-4 * why["score"])
        distances = np.array(model.distances([answer["key"]], list(range(60)))[0])
        nearest = [key for key in np.argsort(distances, kind="stable") if key != answer["key"]]
        alike = [key for key in nearest if why["for"] in (None, str(accounts[key][target]).lower())]
        assert [each["key"] for each in why["precedents"]] == alike[:3]
        assert why["precedents"][0]["similarity"] == pytest.approx(1 - distances[alike[0]], abs=1e-6)
        assert (why["rival"] or {}).get("key") == next((key for key in nearest if key not in alike), None)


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
    model.train()

    usual, odd = explained(model, examples=[{"x": 1, "note": "a rude note 1"}, {"x": 500, "note": "what"}])

    assert (usual["reasons"][0]["column"], usual["reasons"][0]["value"]) == ("note", "a rude note 1")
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
    refused(sales.post("predict", keys=[1] * 101, explain=True), "too_many_explanations", 413)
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
