"""Held-out figures by group, against pandas and scikit-learn; and the columns that `by` can reach."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.stats import binomtest, ttest_1samp
from sklearn import metrics

import kinwise
from kinwise.learn.validation.group_figures import auc, rate
from kinwise.services.queries.partitions import partition
from kinwise.tables.filters import SqlField
from tests.helpers.commands import run
from tests.helpers.datasets import Shop, accepted, refused
from tests.helpers.future import day, future_model, open_history
from tests.helpers.models import Model, condition, csv, keyed, link

LOANS = range(120)
SEXES = ("female", "male", "Female ", "male", "female", "")
OWNER = condition("holder.role", "=", "owner")


@pytest.fixture(scope="module")
def site(make_site):
    """Loan n is of person n, who moves from Lyon to Nice on day 60. Every fourth also has a guarantor."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=len(LOANS))
    y = x + rng.normal(size=len(LOANS))
    loans = [
        (n, n, n % 2, 1 - n % 2, day(n), x[n], "bad" if y[n] > 0.5 else "good", y[n], "abc"[np.digitize(y[n], [-1, 1])])
        for n in LOANS
    ]
    holders = [(n, n, n, "owner") for n in LOANS] + [(200 + n, n, n + 1, "guarantor") for n in LOANS[::4]]
    homes = [(n, n, day(-9), day(60 - n % 2), "Lyon") for n in LOANS] + [
        (200 + n, n, day(60), "", "Nice") for n in LOANS
    ]
    links = [link(table, "person_id", "person") for table in ("loan", "holder", "home")]
    links += [link("loan", f"{name}_id", "branch", name=name, reverse_name=name) for name in ("seller", "payer")]
    schema = keyed("loan", "person", "holder", "home", "branch", links=[*links, link("holder", "loan_id", "loan")])
    schema["tables"]["home"] |= {"time_column": "since", "end_column": "until"}
    schema["tables"]["person"]["columns"] = {"age": {"kind": "ignore"}}
    with make_site() as http:
        Shop(http).create(
            schema,
            loan=csv("id,person_id,seller_id,payer_id,day,x,status,loss,grade", loans),
            person=csv("id,sex,age", [(n, SEXES[n % 6], 18 + n * 7 % 53) for n in LOANS]),
            holder=csv("id,loan_id,person_id,role", holders),
            home=csv("id,person_id,since,until,town", homes),
            branch=csv("id,size", [(0, "small"), (1, "large")]),
        )
        yield http


def trained(site, target, **fields):
    ignore = [f"loan.{name}" for name in ("status", "loss", "grade") if name != target]
    model = Model(site, target, root="loan", target=target, max_depth=0, ignore=ignore, **{"as_of": False} | fields)
    model.train()
    return model


@pytest.fixture(scope="module")
def risk(site):
    return trained(site, "status")


def by_sex(model, **params):
    """Each group beside its held-out rows, and then all rows."""
    held = pd.DataFrame(model.items("held-out", limit=1000))
    sex = held["key"].map(lambda n: SEXES[n % 6].strip().lower())
    reply = accepted(model.get("groups", by="sex", **params))
    assert [(group["value"], group["rows"]) for group in reply["items"]] == [("female", 60), ("male", 40), (None, 20)]
    return [*((group, held[sex == (group["value"] or "")]) for group in reply["items"]), (reply["overall"], held)]


def sizes(model, by, where=None, **params):
    return [(group["value"], group["rows"]) for group in model.items("groups", where, by=by, **params)]


@pytest.mark.parametrize(("target", "label"), [("status", "bad"), ("grade", "b")])
def test_the_figures_of_classes_by_a_column_that_the_model_does_not_read(site, risk, target, label):
    model = risk if target == "status" else trained(site, target)
    for group, rows in by_sex(model, **{"class": label}):
        actual, said = rows["actual"] == label, rows["prediction"] == label
        scores = rows["probabilities"].map(lambda shares: shares[label])
        expected = {
            "outcome_rate": actual.mean(),
            "mean_score": scores.mean(),
            "bias": scores.mean() - actual.mean(),
            "error": 1 - metrics.accuracy_score(rows["actual"], rows["prediction"]),
            "predicted_rate": said.mean(),
            "true_positive_rate": metrics.recall_score(actual, said),
            "false_positive_rate": said[~actual].mean(),
            "precision": metrics.precision_score(actual, said),
            "auc": metrics.roc_auc_score(actual, scores),
        }
        assert {name: group[name] for name in expected} == pytest.approx(expected)
        assert group["classes"][label] == pytest.approx({"actual": actual.mean(), "predicted": said.mean()})
        wilson = binomtest(actual.sum(), len(rows)).proportion_ci(method="wilson")
        assert group["intervals"]["outcome_rate"] == pytest.approx(wilson)
    assert group["calibration_error"] == pytest.approx(model.describe()["metrics"]["calibration_error"])


def test_the_figures_of_numbers(site):
    for group, rows in by_sex(trained(site, "loss")):
        actual, said = rows["actual"], rows["prediction"]
        expected = {
            "mean_outcome": actual.mean(),
            "mean_score": said.mean(),
            "error": metrics.mean_absolute_error(actual, said),
            "rmse": metrics.mean_squared_error(actual, said) ** 0.5,
            "r2": metrics.r2_score(actual, said),
            "coverage": actual.between(rows["interval"].str[0], rows["interval"].str[1]).mean(),
        }
        assert {name: group[name] for name in expected} == pytest.approx(expected)
        assert group["intervals"]["bias"] == pytest.approx(ttest_1samp(said - actual, 0).confidence_interval())


def test_a_column_has_several_names(risk):
    for name in ("sex", "person.sex", "loan.person.sex", "person/.sex"):
        assert accepted(risk.get("groups", by=name))["by"] == "person.sex"
    assert sizes(risk, "payer.size", condition("id", "<", 3)) == [("large", 2), ("small", 1)]
    assert refused(risk.get("groups", by="branch.size"), "ambiguous_column")["columns"] == ["payer.size", "seller.size"]
    assert "Did you mean 'sex'?" in refused(risk.get("groups", by="person.sx"), "unknown_column")["detail"]


def test_a_set_is_refused_until_a_condition_leaves_one_row(risk):
    problem = refused(risk.get("groups", by="holder.person.sex"), "column_in_set")

    assert (problem["path"], problem["where"]) == (["holder"], OWNER)
    assert risk.items("groups", OWNER, by="holder.person.sex") == risk.items("groups", by="sex")
    refused(risk.get("groups", condition("role", "!=", "none"), by="sex"), "column_in_set")
    refused(risk.get("groups", by="town"), "column_in_set")


def test_a_history_is_read_at_each_examples_time(site):
    model = Model(site, "timed", root="loan", target="loss", max_depth=0, as_of="day")
    model.train()

    assert sizes(model, "town") == [("Nice", 60), ("Lyon", 12)]


def test_the_future_by_cut_off_has_the_auc_of_the_metrics(site):
    open_history(site, name="history")
    model = future_model(site, dataset="history")
    stated, reply = model.train()["metrics"], accepted(model.get("groups", by="_at"))

    assert [group["value"] for group in reply["items"]] == ["2023-07-01", "2023-09-01", "2023-11-01"]
    assert reply["overall"]["auc"] == pytest.approx(stated["auc"])
    assert sizes(model, "agent.grade") == [(3, 24), (5, 24), (8, 24)]


def test_ranges_edges_and_pages(risk):
    ages = np.array([18 + n * 7 % 53 for n in LOANS])
    found = risk.items("groups", by="age")
    assert [group["text"] for group in found][:2] == ["under 30", "30 to under 40"]
    assert [group["rows"] for group in found] == [
        ((ages >= (g["low"] or 0)) & (ages < (g["high"] or 99))).sum() for g in found
    ]
    assert sizes(risk, "day", edges=[day(31)]) == [("before 2023-02-01", 31), ("2023-02-01 or later", 89)]
    assert sizes(risk, "day", edges=[day(0)]) == [("2023 or later", 120)]
    first = accepted(risk.get("groups", by="sex", limit=2))
    assert (first["total"], sizes(risk, "sex", cursor=first["next"])) == (3, [(None, 20)])
    for by in ("sex", "x", "day"):
        assert sizes(risk, by, condition("x", ">", 99)) == []
        refused(risk.get("groups", by=by, edges="old"), "invalid_parameter")


@pytest.mark.parametrize("seed", range(8))
def test_every_number_lies_in_its_range_whatever_its_scale_and_ties(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=200) * 10.0 ** rng.integers(-300, 300) + (seed % 2) * 1e9
    values[: rng.integers(180)] = (values.min(), 0, values.max())[seed % 3]

    headings, codes = partition(pa.array(values), SqlField("x", "DOUBLE"), is_key=False)

    assert len({heading.text for heading in headings}) == len(headings) >= min(len(set(values)), 2)
    for value, heading in zip(values, (headings[code] for code in codes), strict=True):
        assert (heading.low is None or heading.low <= value) and (heading.high is None or value < heading.high)  # noqa: PT018


def test_intervals_hold_the_truth_and_do_not_narrow_when_rows_repeat():
    rng, actual, owners = np.random.default_rng(0), np.arange(40) < 8, np.arange(40)
    # Normal scores that are one deviation apart have an AUC of 0.760.
    found = [auc(actual, rng.normal(size=40) + actual, 0 * owners, owners).interval for _ in range(300)]

    assert 0.93 <= np.mean([low <= 0.760 <= high for low, high in found]) <= 0.99
    assert rate(np.tile(actual, 5), np.tile(owners, 5)).interval == pytest.approx(rate(actual, owners).interval)


def test_the_commands_and_the_client_give_the_same(site, risk, tmp_path):
    url, file = str(site.base_url), tmp_path / "held.parquet"
    reply = accepted(risk.get("groups", by="age", edges=[25, 62]))
    asked = "groups", "status", "--by", "age", "--edges", "25,62", "--url", url

    assert json.loads(run(*asked, "--json").stdout) == reply
    assert "25 to under 62" in run(*asked).stdout
    assert "20 of 120 held-out predictions" in run("held-out", "status", "--url", url).stdout
    assert run("held-out", "status", "--output", file, "--url", url).exit_code == 0
    with kinwise.Client(url, frames="pandas") as client:
        pd.testing.assert_frame_equal(client.held_out("status", sort="-_error"), pd.read_parquet(file))
        frame, importances = client.groups("status", "age", edges=[25, 62]), client.importances("status")
    lines = [*reply["items"], reply["overall"]]
    assert frame["auc_low"].tolist() == [line["intervals"]["auc"][0] for line in lines]
    assert frame["overall"].tolist() == [False, False, False, True]
    assert importances[["name", "text"]].values.tolist() == [
        [each["name"], each["text"]] for each in risk.items("importances")
    ]
