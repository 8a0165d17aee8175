"""`auto`, through the service, on the kinds of signal that business tables hold."""

from datetime import datetime, timedelta

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from kinwise.learn.auto import neurons, screening
from kinwise.learn.validation import splits
from tests.helpers.datasets import Shop
from tests.helpers.models import Model, csv, keyed, link, one_table, warned

START = datetime(2024, 1, 1)


@pytest.fixture(autouse=True)
def as_if_large(monkeypatch):
    """A few hundred rows then take the ways of many thousands, and one fold."""
    monkeypatch.setattr(neurons, "NEURONS", 100)
    monkeypatch.setattr(screening, "_SAMPLE", (200, 200))
    monkeypatch.setattr(screening, "_REMEMBERED_VALUES", 0)
    monkeypatch.setattr(screening, "_KEPT_VALUES", 0)
    monkeypatch.setattr(screening, "_KEPT", 30)
    monkeypatch.setattr(splits, "LARGE", 200)


def at(days):
    return (START + timedelta(minutes=round(1440 * days))).isoformat()


def top(model):
    return model.items("importances")[0]


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("timing", [{}, {"as_of": "placed"}])
def test_deliveries_are_late_by_the_hour_of_their_order(emptied_client, timing):
    times = [at(days) for days in np.random.default_rng(0).random(300) * 200]
    rows = [(n, time, n % 7, "late" if time[11:13] < "08" else "fine") for n, time in enumerate(times)]
    model = one_table(emptied_client, csv("id,placed,weight,y", rows), algorithm="auto", **timing)

    assert model.train()["metrics"]["auc"] > 0.99
    assert (top(model)["column"], top(model)["summary"]) == ("placed", "hour")
    asked = model.predict(examples=[{"placed": f"2025-03-01T{hour}:30:00"} for hour in ("06", "15")])
    assert [each["prediction"] for each in asked] == ["late", "fine"]


def test_a_habit_that_lapses_is_told_from_a_slow_one(emptied_client):
    """A customer has left if the wait is long by their own rhythm. Many other columns are noise."""
    rng, customers, orders = np.random.default_rng(0), [], []
    for n in range(500):
        gap, waited, now = np.exp(rng.uniform(0, 3.5)), np.exp(rng.uniform(-1, 1.5)), 400 + n / 5
        customers.append((n, at(now), "left" if waited > 1.6 else "stays"))
        for k in range(rng.integers(4, 12)):
            orders.append((len(orders), n, at(now - gap * (waited + k)), *rng.integers(100, size=6)))
    schema = keyed("t", "order", links=[link("order", "t_id", "t")], t="seen", order="at")
    Shop(emptied_client).create(schema, t=csv("id,seen,y", customers), order=csv("id,t_id,at,a,b,c,d,e,f", orders))
    model = Model(emptied_client, root="t", target="y", as_of="seen", algorithm="auto")

    described = model.train()

    assert described["metrics"]["auc"] > 0.98
    assert (top(model)["column"], top(model)["summary"]) == ("at", "ratio(min)")
    assert len(described["inputs"]) < 40
    assert warned(described) <= {"possible_leak"}


@pytest.mark.thorough
def test_codes_with_hundreds_of_values_tell_alone_and_in_pairs(emptied_client):
    rng = np.random.default_rng(0)
    code, team, site = rng.integers(200, size=3000), rng.integers(15, size=3000), rng.integers(15, size=3000)
    teams, sites = rng.normal(size=(2, 15))
    y = rng.normal(size=200)[code] + teams[team] + sites[site] + 2 * rng.normal(size=(15, 15))[team, site]
    rows = [(n, f"c{code[n]}", f"t{team[n]}", f"s{site[n]}", y[n].round(3)) for n in range(3000)]
    model = one_table(emptied_client, csv("id,code,team,site,y", rows), algorithm="auto")

    described = model.train()

    assert described["metrics"]["r2"] > 0.85
    names = [each["attribute"] for each in described["inputs"]]
    assert names[:3] == ["code", "team", "site"]
    assert {"score(team with site)", "score(site with team)"} & set(names)


def test_texts_of_many_classes_are_read_despite_misspellings(emptied_client):
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abcdefghijklmnop"), 8)) for _ in range(60)]
    rows = [(n, " ".join([*rng.choice(words[20:], 4), words[n % 20]]), f"k{n % 20}") for n in range(400)]
    schema = {"tables": {"t": {"primary_key": ["id"], "columns": {"note": {"kind": "text"}}}}}
    Shop(emptied_client).create(schema, t=csv("id,note,y", rows))
    model = Model(emptied_client, root="t", target="y", algorithm="auto")

    assert model.train()["metrics"]["accuracy"] > 0.95
    (answer,) = model.predict(examples=[{"note": f"{words[7][:-1]}zz {words[30]}"}], explain=True)
    assert answer["prediction"] == "k7"
    assert [reason["attribute"] for reason in answer["explanation"]["reasons"]] == ["note"]


def open_papers(client, shape, labels, groups):
    """Papers refer to others of their group, and to themselves. Nothing else is known of them."""
    rng, count = np.random.default_rng(1), len(labels)
    near = [[n, *rng.choice(np.flatnonzero(groups == groups[n]), 2)] for n in range(count)]
    papers = csv("id,parent_id,y", [(n, near[n][n % 10 > 0], labels[n]) for n in range(count)])
    if shape == "self-reference":
        Shop(client).create(keyed("t", links=[link("t", "parent_id", "t")]), t=papers)
        return Model(client, root="t", target="y", algorithm="auto")
    cites = [(3 * n + k, n, other) for n in range(count) for k, other in enumerate(near[n])]
    schema = keyed("t", "cite", links=[link("cite", "from_id", "t"), link("cite", "to_id", "t")])
    Shop(client).create(schema, t=papers, cite=csv("id,from_id,to_id", cites))
    return Model(client, root="t", target="y", algorithm="auto", ignore=["t.parent_id"])


@pytest.mark.parametrize("shape", ["link table", "self-reference"])
@pytest.mark.parametrize(("shuffled", "low", "high"), [(False, 0.9, 1), (True, 0.39, 0.61)])
def test_linked_rows_show_their_outcomes_and_no_row_its_own(emptied_client, shape, shuffled, low, high):
    groups = np.arange(600) % 2
    labels = np.random.default_rng(0).permutation(groups) if shuffled else groups
    model = open_papers(emptied_client, shape, labels, groups)

    described = model.train(train_keys=list(range(450)))

    # The other rows hold their targets in the table, and refer to themselves and to each other.
    said = [each["probabilities"]["1"] for each in model.predict(keys=list(range(600)))]
    assert low <= described["metrics"]["auc"] <= high
    assert low - 0.05 <= roc_auc_score(labels[450:], said[450:]) <= high
    assert shuffled or "outcomes" in {each["summary"] for each in described["inputs"]}


def test_a_weight_of_nothing_keeps_a_column_from_the_trees_and_from_every_summary(emptied_client):
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=300)
    events = [(4 * n + k, n, "ab"[labels[n] * (k > 0)], rng.integers(99)) for n in range(300) for k in range(4)]
    rows = [(n, labels[n], f"c{labels[n] + 2 * (n % 20)}", labels[n]) for n in range(300)]
    schema = keyed("t", "u", links=[link("u", "t_id", "t")])
    Shop(emptied_client).create(schema, t=csv("id,x,code,y", rows), u=csv("id,t_id,kind,size", events))
    places = [{"table": "t", "column": "x"}, {"table": "t", "column": "code"}, {"table": "u", "column": "kind"}]
    model = Model(emptied_client, root="t", target="y", algorithm="auto")

    assert model.train(weights=[place | {"weight": 0} for place in places])["metrics"]["auc"] < 0.68
