"""Evaluations and comparisons, and the honesty of every score."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from kinwise.learn.validation.significance import combined_f
from kinwise.storage import fold_files
from tests.helpers.datasets import Shop, accepted, refused
from tests.helpers.models import ALGORITHMS, Model, csv, keyed, link, one_table, warned

SIZE = 120
FIELDS = {"dataset": "shop", "root": "buyer", "target": "y", "algorithm": "knn", "ignore": ["buyer.spend"]}


def open_shop(client, name="shop", size=SIZE, shuffle=None):
    """A third of the buyers are `odd`, and have larger sales."""
    rng = np.random.default_rng(0)
    odd = np.arange(size) % 3 == 0
    labels = odd if shuffle is None else np.random.default_rng(shuffle).permutation(odd)
    days = np.datetime64("2024-01-01") + rng.permutation(size)
    buyers = [
        (n, n // 4, days[n], round(rng.random(), 3), round(odd[n] + rng.random(), 3), "odd" if labels[n] else "even")
        for n in range(size)
    ]
    sales = [(3 * n + k, n, round(rng.normal(1.5 * odd[n]), 3)) for n in range(size) for k in range(3)]
    schema = keyed("buyer", "sale", links=[link("sale", "buyer_id", "buyer")], buyer="day")
    Shop(client, name).create(
        schema, buyer=csv("id,family,day,x,spend,y", buyers), sale=csv("id,buyer_id,amount", sales)
    )
    return buyers


@pytest.fixture(scope="module")
def client(make_client):
    with make_client() as client:
        client.buyers = open_shop(client)
        yield client


def ask(client, route="evaluations", **fields):
    return client.post(f"/v1/{route}?wait=300", json=FIELDS | fields)


def evaluate(client, **fields):
    """The evaluation, and its predictions."""
    reply = ask(client, **fields)
    assert reply.status_code == 201, reply.text
    return reply.json(), accepted(client.get(f"{reply.headers['location']}/predictions?limit=100000"))["items"]


def test_metrics_are_pooled_in_each_repeat_and_then_averaged(client):
    evaluation, rows = evaluate(client, cv={"folds": 4, "repeats": 3})

    expected = []
    for repeat in range(3):
        mine = [row for row in rows if row["repeat"] == repeat]
        assert sorted(row["key"] for row in mine) == list(range(SIZE))
        truth, p = [row["actual"] == "odd" for row in mine], [row["probabilities"]["odd"] for row in mine]
        scores = (metrics.roc_auc_score, metrics.average_precision_score, metrics.log_loss, metrics.brier_score_loss)
        expected.append([np.mean([row["prediction"] == row["actual"] for row in mine]), *(f(truth, p) for f in scores)])
    found = [evaluation["metrics"][name] for name in ("accuracy", "auc", "average_precision", "log_loss", "brier")]
    assert found == pytest.approx(np.mean(expected, axis=0))
    assert len({tuple(row["key"] for row in rows if (row["repeat"], row["fold"]) == (r, 0)) for r in range(3)}) == 3
    assert {sum(r["actual"] == "odd" for r in rows if (r["repeat"], r["fold"]) == (0, f)) for f in range(4)} == {10}
    assert (evaluation["baseline"]["accuracy"], evaluation["baseline"]["auc"]) == pytest.approx((2 / 3, 0.5))
    assert evaluation["confusion"]["odd"]["even"] == sum(
        (r["actual"], r["prediction"]) == ("odd", "even") for r in rows
    )
    assert [(fold["train"], fold["test"]) for fold in evaluation["folds"]] == [(90, 30)] * 12


def test_regression_is_scored_against_each_training_parts_mean(client):
    evaluation, rows = evaluate(client, target="spend", ignore=["buyer.y"], cv={"folds": 3})

    truth, guesses, folds = (np.array([row[name] for row in rows]) for name in ("actual", "prediction", "fold"))
    means = [truth[folds != fold].mean() for fold in folds]
    assert evaluation["metrics"]["mse"] == pytest.approx(metrics.mean_squared_error(truth, guesses))
    assert evaluation["metrics"]["r2"] == pytest.approx(metrics.r2_score(truth, guesses))
    assert evaluation["baseline"]["mae"] == pytest.approx(metrics.mean_absolute_error(truth, means))
    assert evaluation["confusion"] is None


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_fold_equals_a_model_that_never_saw_its_test_rows(client, algorithm):
    params = {"iterations": 4} if algorithm == "lfw-rnpc" else {}
    assignments = [[{"key": key, "fold": 7 * (key >= 80)} for key in range(SIZE)]]
    _, rows = evaluate(client, algorithm=algorithm, params=params, cv={"assignments": assignments})
    # In this copy the test rows do not exist while the model trains, so not even their ranges can be learnt.
    copy = Shop(client, algorithm)
    open_shop(client, algorithm)
    later = [row for row in copy.rows("buyer", limit=SIZE) if row["id"] >= 80]
    accepted(copy.delete_rows("buyer", [row["id"] for row in later]))
    model = Model(client, algorithm, **FIELDS | {"dataset": algorithm, "algorithm": algorithm, "params": params})
    model.train()

    found = [answer["probabilities"]["odd"] for answer in model.predict(examples=later)]

    assert [row["probabilities"]["odd"] for row in rows if row["fold"] == 7] == pytest.approx(found, abs=1e-6)


@pytest.mark.parametrize("target", ["y", "x"])
def test_rows_of_one_group_stay_in_one_fold(client, target):
    _, rows = evaluate(client, target=target, cv={"folds": 5, "repeats": 2, "group_by": "family"})

    assert len(rows) == 2 * SIZE
    assert len({(row["repeat"], row["key"] // 4, row["fold"]) for row in rows}) == 2 * SIZE // 4
    assert {row["fold"] for row in rows} == set(range(5))


def test_under_as_of_the_default_is_to_train_on_the_past(client):
    evaluation, rows = evaluate(client, as_of="day")

    order = sorted(range(SIZE), key=lambda key: client.buyers[key][2])
    assert [(fold["train"], fold["test"]) for fold in evaluation["folds"]] == [(20 * n, 20) for n in range(1, 6)]
    assert {row["key"]: row["fold"] for row in rows} == {key: rank // 20 for rank, key in enumerate(order[20:])}
    assert "not_by_time" not in warned(evaluation)
    assert "not_by_time" in warned(evaluate(client, as_of="day", cv={"folds": 2})[0])


def test_one_split_at_a_time(client):
    evaluation, rows = evaluate(client, cv={"by": "time", "test_from": "2024-04-01"})

    assert {row["key"] for row in rows} == {b[0] for b in client.buyers if b[2] >= np.datetime64("2024-04-01")}
    assert [fold["train"] for fold in evaluation["folds"]] == [91]


def test_rows_that_no_assignment_names_take_no_part(client):
    evaluation, rows = evaluate(client, cv={"assignments": [[{"key": str(n), "fold": n % 2} for n in range(40)]]})

    assert (len(rows), evaluation["folds"][0]["train"]) == (40, 20)
    assert "rows_left_out" in warned(evaluation)


def given(*pairs):
    return {"assignments": [[{"key": key, "fold": fold} for key, fold in pairs]]}


@pytest.mark.parametrize(
    ("fields", "code", "named"),
    [
        ({"cv": {"folds": 41}}, "class_too_rare", "'odd'"),
        ({"cv": {"folds": 1}}, "invalid_value", "at least 2"),
        ({"cv": {"folds": 40, "repeats": 100}}, "impossible_folds", "4,000 fits"),
        ({"cv": {"by": "time", "repeats": 2}}, "invalid_value", "`by` with"),
        ({"cv": {"group_by": "famly"}}, "unknown_column", "'family'"),
        ({"cv": {"folds": 31, "group_by": "family"}}, "impossible_folds", "30 values"),
        ({"cv": {"folds": 2, "group_by": "y"}}, "impossible_folds", "every row to learn from"),
        ({"cv": {"by": "time", "folds": 500}}, "impossible_folds", "too few"),
        ({"cv": {"by": "time", "test_from": "2030-01-01"}}, "impossible_folds", "before and after"),
        ({"cv": {"by": "time", "test_from": "soon"}}, "invalid_value", "'soon'"),
        ({"cv": {"by": "time"}, "root": "sale", "target": "amount"}, "impossible_folds", "need a time"),
        ({"cv": given((1, 0), (999, 1))}, "unknown_key", "999"),
        ({"cv": given((1, 0), ("1", 1))}, "impossible_folds", "twice"),
        ({"cv": given((1, 0), (3, 0))}, "impossible_folds", "two folds"),
        ({"cv": given((1, 0), (2, 0), (3, 1))}, "impossible_folds", "every row to learn from"),
        ({"target": None}, "missing_target", "`target`"),
        ({"name": "mine"}, "unknown_field", "name"),
    ],
)
def test_impossible_folds_are_refused_at_once(client, fields, code, named):
    before = accepted(client.get("/v1/evaluations"))["total"]

    assert named in refused(client.post("/v1/evaluations", json=FIELDS | fields), code)["detail"]
    assert accepted(client.get("/v1/evaluations"))["total"] == before


def test_the_combined_f_test_by_hand():
    differences = np.array([[0.1, 0.3], [0.2, 0.2], [0.0, 0.2], [0.1, 0.1], [0.3, 0.1]])

    assert combined_f(differences) == pytest.approx((0.34 / (2 * 0.06), stats.f.sf(0.34 / 0.12, 10, 5)))
    assert combined_f(np.zeros((5, 2)))[1] == 1


def test_a_comparison_runs_its_candidates_on_the_same_folds_and_tests_each_pair(client):
    candidates = ["knn", {"algorithm": "knn"}, {"name": "blind", "max_depth": 0}]

    comparison = accepted(ask(client, "comparisons", candidates=candidates))

    alone, _ = evaluate(client, cv={"folds": 2, "repeats": 5})
    first, _, blind = comparison["candidates"]
    same, better, _ = comparison["tests"]
    gaps = [
        b["metrics"]["accuracy"] - a["metrics"]["accuracy"] for a, b in zip(first["folds"], blind["folds"], strict=True)
    ]
    assert first["folds"] == alone["folds"]
    assert (same["a"], same["b"], same["f"], same["significant"]) == ("knn 1", "knn 2", None, False)
    assert (better["b"], better["significant"]) == ("blind", True)
    assert (better["f"], better["difference"]) == pytest.approx(
        (combined_f(np.reshape(gaps, (5, 2)))[0], np.mean(gaps))
    )
    refused(ask(client, "comparisons", candidates=candidates, cv={"folds": 3}), "impossible_folds")
    refused(ask(client, "comparisons", candidates=["knn", {"params": {"z": 1}}]), "unknown_parameter")


def test_candidates_share_their_folds_on_a_table_with_no_key(client):
    rng = np.random.default_rng(0)
    rows = [(round(rng.random(), 3), n + rng.integers(25), "ab"[n > 30]) for n in range(60)]
    fields = one_table(client, csv("noise,x,y", rows), key=(), name="bare").fields
    candidates = [{"weights": [{"column": "noise", "weight": 0}]}, {"ignore": ["t.noise"]}]
    fields = {name: value for name, value in fields.items() if name != "name"} | {"ignore": [], "params": {"k": 60}}

    a, b = accepted(ask(client, "comparisons", **fields, candidates=candidates))["candidates"]

    assert [fold["metrics"]["auc"] for fold in a["folds"]] == pytest.approx(
        [fold["metrics"]["auc"] for fold in b["folds"]]
    )


def test_they_are_listed_paged_kept_over_a_restart_and_deleted(make_client, tmp_path, monkeypatch):
    monkeypatch.setattr(fold_files, "_GROUP", 50)
    with make_client(tmp_path) as client:
        open_shop(client)
        evaluation, rows = evaluate(client)
        comparison = accepted(ask(client, "comparisons", candidates=["knn", "snn"]))
    with make_client(tmp_path) as client:
        url, paged, cursor = f"/v1/evaluations/{evaluation['id']}", [], ""
        while cursor is not None:
            page = accepted(client.get(f"{url}/predictions", params={"limit": 35, "cursor": cursor}))
            paged, cursor = paged + page["items"], page["next"]
        assert paged == rows
        for route, made in (("evaluations", evaluation), ("comparisons", comparison)):
            assert accepted(client.get(f"/v1/{route}"))["items"] == [made]
            assert client.delete(f"/v1/{route}/{made['id']}").status_code == 204
            refused(client.get(f"/v1/{route}/{made['id']}"), f"unknown_{route[:-1]}", 404)
        assert list((tmp_path / "evaluations").iterdir()) == []


def test_an_evaluation_can_be_cancelled(client):
    slow = {"algorithm": "lfw-rnpc", "params": {"iterations": 100_000}}
    queued = client.post("/v1/evaluations", json=FIELDS | slow)
    url = queued.headers["location"]

    refused(client.get(f"{url}/predictions"), "evaluation_not_ready", 409)
    client.post(f"/v1/jobs/{queued.json()['job']}/cancel")
    client.get(f"/v1/jobs/{queued.json()['job']}?wait=60")

    assert (queued.status_code, client.get(url).json()["status"]) == (202, "cancelled")


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_shuffled_labels_score_at_chance(client, algorithm):
    """Over three shuffles of 240 rows, the mean AUC of chance has a standard deviation of about 0.025."""
    evaluated, own = [], []
    for shuffle in range(3):
        name = f"{algorithm}-{shuffle}"
        open_shop(client, name, size=240, shuffle=shuffle)
        fields = FIELDS | {"dataset": name, "algorithm": algorithm}
        fields |= {"params": {"set_distance": "profile"}} if algorithm == "lfw-rnpc" or shuffle else {}
        evaluated.append(accepted(ask(client, **fields))["metrics"])
        own.append(Model(client, name, **fields).train()["metrics"])

    for scores in (evaluated, own):
        assert np.mean([each["auc"] for each in scores]) == pytest.approx(0.5, abs=0.075)
        assert np.mean([each["accuracy"] for each in scores]) < 2 / 3 + 0.02
