"""A model's figures describe the model that is served."""

import numpy as np
import pytest

from kinwise.learn import fitting
from kinwise.learn.auto import neurons
from kinwise.learn.validation import splits
from kinwise.services.models import learning
from tests.helpers.datasets import Shop, accepted, refused
from tests.helpers.forests import forest, training
from tests.helpers.models import csv, keyed, link, one_table


def day(number):
    return np.datetime64("2022-01-01") + int(number)


def evaluate(model, route="evaluations", **fields):
    body = {name: value for name, value in model.fields.items() if name != "name"} | fields
    return model.client.post(f"/v1/{route}?wait=120", json=body)


@pytest.mark.parametrize("rows", [190, 210, 310])
@pytest.mark.parametrize("timing", [{}, {"as_of": "at"}])
def test_folds_take_the_served_models_form_on_both_sides_of_each_size(emptied_client, monkeypatch, rows, timing):
    monkeypatch.setattr(neurons, "NEURONS", 200)
    monkeypatch.setattr(splits, "LARGE", 300)
    forms = []

    def fit(*arguments):
        fitted = fitting.fit(*arguments)
        forms.append(tuple(view["name"] for view in fitted.views if "left_out" not in view))
        return fitted

    monkeypatch.setattr(learning, "fit", fit)
    x, z = np.random.default_rng(0).random((2, rows))
    text = csv("id,at,x,z,y", [(n, day(n), x[n], z[n], x[n] * z[n]) for n in range(rows)])

    one_table(emptied_client, text, algorithm="auto", **timing).train()

    assert len(forms) > 1
    assert set(forms) == {("learnt", "trees", "random trees", "linear", *["plain"] * (rows <= 200))}


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_a_large_tables_model_carries_its_fold_on_and_learns_the_held_out_rows(emptied_client, monkeypatch, classes):
    """Each shop has its own target. The last shops have only held-out rows, so the fold cannot know theirs."""
    for name, value in (("LARGE", 300), ("_PRECISE", 100), ("_PRECISE_RARE", 10)):
        monkeypatch.setattr(splits, name, value)
    monkeypatch.setattr(neurons, "NEURONS", 100)
    monkeypatch.setattr(neurons, "_BLOCK", 100)
    rng, fits = np.random.default_rng(0), []
    monkeypatch.setattr(learning, "fit", lambda *given: fits.append(given[1]) or fitting.fit(*given))
    monkeypatch.setattr(learning, "held_out", lambda *_: ("", [splits.Split(np.arange(720), np.arange(720, 800))]))
    shops, outcomes = np.arange(800) // 10, rng.permutation(80) % (classes or 5)
    wanted = [f"c{each}" if classes else each + 0.5 for each in outcomes]
    rows = [(n, f"s{shop}", rng.random(), wanted[shop]) for n, shop in enumerate(shops)]
    model = one_table(emptied_client, csv("id,shop,x,y", rows), algorithm="auto")

    described = model.train()

    said = [each["prediction"] for each in model.predict(examples=[{"shop": f"s{n}", "x": 0.5} for n in range(72, 80)])]
    assert [len(each) for each in fits] == [720]
    assert (
        described["metrics"]["accuracy" if classes else "r2"]
        < 0.8
        < described["validation"]["accuracy" if classes else "r2"]
    )
    assert said == (wanted[72:] if classes else pytest.approx(wanted[72:], abs=0.5))


@pytest.mark.parametrize(
    ("count", "rare", "timed", "held"),
    [
        (100_000, 0.5, False, 20_000),
        (200_000, 0.5, False, 20_000),
        (200_000, 0.01, False, 40_000),
        (200_000, 0.5, True, 40_000),
    ],
)
def test_a_large_table_holds_out_only_what_precise_figures_need(count, rare, timed, held):
    places = np.arange(count)
    data = training(forest(x=places), places % 100 < 100 * rare, 2, times=places * 1.0 if timed else None)

    (split,) = splits.held_out(data, places)[1]

    assert (len(split.test), len(np.union1d(split.train, split.test))) == (held, count)
    assert data.targets[split.test].mean() == pytest.approx(rare)
    assert fitting.is_carried_on("auto", data) == (held < count / 5)


def test_copies_of_noise_earn_nothing(emptied_client):
    rng = np.random.default_rng(0)
    records = [(n % 17, *rng.random(4), rng.choice(["a", "b"])) for n in range(100)]
    text = csv("id,shop,p,q,r,s,y", [(n, *records[n % 100]) for n in range(300)])
    model = one_table(emptied_client, text, algorithm="auto")

    described = model.train()
    evaluations = [accepted(evaluate(model, cv=cv)) for cv in ({"folds": 3}, {"folds": 3, "group_by": "id"})]
    compared = accepted(evaluate(model, "comparisons", candidates=["knn", "snn"]))

    scored = [described, *evaluations, *compared["candidates"]]
    assert max(described["validation"]["auc"], *(each["metrics"]["auc"] for each in scored)) < 0.66
    assert "copies" in described["metrics_method"]
    for evaluation in evaluations:
        page = accepted(emptied_client.get(f"/v1/evaluations/{evaluation['id']}/predictions?limit=300"))["items"]
        assert len({(item["key"] % 100, item["fold"]) for item in page}) == 100


def test_equal_rows_of_a_few_categories_are_learnt_from_each_other(emptied_client):
    rng = np.random.default_rng(0)
    rule = rng.choice(["yes", "no"], (4, 4))
    text = csv(
        "id,a,b,y", [(n, f"a{a}", f"b{b}", rule[a, b]) for n, (a, b) in enumerate(rng.integers(4, size=(300, 2)))]
    )

    assert one_table(emptied_client, text, algorithm="auto").train()["metrics"]["accuracy"] == 1


@pytest.mark.parametrize("share", [1, 0.5])
def test_a_class_that_comes_late_is_not_ranked_by_the_folds_priors(emptied_client, share):
    rng = np.random.default_rng(0)
    rows = [(n, day(n), rng.random(), "new" if n >= 170 and rng.random() < share else "old") for n in range(200)]

    described = one_table(emptied_client, csv("id,at,x,y", rows), algorithm="auto", as_of="at").train()

    assert described["metrics_method"].startswith("by time")
    assert described["metrics"]["auc"] is None if share == 1 else 0.2 < described["metrics"]["auc"] < 0.8


def test_rows_are_ranked_within_their_fold_where_the_class_shares_move(emptied_client):
    rng = np.random.default_rng(0)
    shares = np.repeat([0.9, 0.9, 0.5, 0.1, 0.1, 0.1], 200)
    rows = [(n, day(n), rng.random(), "ab"[int(rng.random() < share)]) for n, share in enumerate(shares)]
    model = one_table(emptied_client, csv("id,at,x,y", rows), as_of="at")

    for found in (model.train(), accepted(evaluate(model))):
        assert found["metrics"]["auc"] == pytest.approx(0.5, abs=0.08)
        assert found["baseline"]["auc"] == 0.5


@pytest.mark.parametrize("algorithm", ["auto", "knn", "snn"])
def test_under_as_of_a_passing_mood_is_not_taken_for_certainty(emptied_client, algorithm):
    """Each customer is an example 8 times in a row, with one outcome. Later customers are new."""
    rng = np.random.default_rng(0)
    traits, leaves = rng.random((80, 3)), rng.random(80) < 0.5
    rows = [(n, day(n), *traits[n // 8] + rng.normal(0, 0.002, 3), leaves[n // 8]) for n in range(640)]
    model = one_table(emptied_client, csv("id,at,p,q,r,y", rows), algorithm=algorithm, as_of="at")

    described = model.train()

    new = [dict(zip("pqr", row, strict=True)) | {"at": str(day(700))} for row in rng.random((60, 3)).tolist()]
    sure = [max(answer["probabilities"].values()) for answer in model.predict(examples=new)]
    assert described["validation"]["auc"] < 0.8
    assert np.mean(sure) < 0.75


def test_a_timed_comparison_goes_by_time_and_draws_whole_customers(emptied_client):
    rng = np.random.default_rng(0)
    size = rng.random(40)
    sales = [(n, n % 40, day(n), x := rng.random(), x + size[n % 40]) for n in range(400)]
    schema = keyed("sale", "buyer", links=[link("sale", "buyer_id", "buyer")], sale="at")
    Shop(emptied_client).create(schema, sale=csv("id,buyer_id,at,x,y", sales), buyer=csv("id,size", enumerate(size)))
    candidates = [{"name": "all"}, {"name": "same"}, {"name": "blind", "ignore": ["buyer"]}]
    body = {"dataset": "shop", "root": "sale", "target": "y", "as_of": "at", "algorithm": "knn", "max_depth": 1}

    def compare(**fields):
        return emptied_client.post("/v1/comparisons?wait=120", json=body | {"candidates": candidates} | fields)

    found, by_row = accepted(compare()), accepted(compare(entity="id"))

    same, better, _ = found["tests"]
    assert (found["method"], found["warnings"]) == ("5 folds by time", [])
    assert (better["method"], better["entity"], better["significant"]) == ("bootstrap", ["buyer_id"], True)
    mse = [each["metrics"]["mse"] for each in found["candidates"]]
    assert better["interval"][0] < better["difference"] == pytest.approx(mse[0] - mse[2])
    assert better["difference"] < better["interval"][1] < 0
    assert (same["p_value"], same["significant"]) == (1, False)
    # A buyer's sales share their error, so counting them as independent would narrow the interval.
    assert np.ptp(better["interval"]) > 1.5 * np.ptp(by_row["tests"][1]["interval"])
    refused(compare(entity="buyer"), "unknown_column")
