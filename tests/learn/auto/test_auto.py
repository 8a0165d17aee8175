"""`auto` on generated data of the shapes that defeat plain summaries, and the algebra behind it."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from kinwise.engine.kernels import MISSING
from kinwise.engine.kernels.rows import pair_weighted_sums
from kinwise.learn.auto import views
from kinwise.learn.auto.dense import solve
from kinwise.learn.auto.relevance import Block
from kinwise.learn.fitting import fit
from kinwise.learn.protocol import Params
from kinwise.learn.validation.metrics import regression_metrics
from tests.helpers.datasets import Shop, accepted
from tests.helpers.forests import forest, training
from tests.helpers.models import Model, csv, keyed, link, one_table, warned

QUICK = Params(max_set_size=8)


def halves(data, params=QUICK):
    """Fit on the first half. Returns the fit, the second half, and its estimates."""
    first, second = (data.take(part) for part in np.array_split(np.arange(len(data)), 2))
    fitted = fit("auto", first, params)
    return fitted, second, fitted.predictor.predict(second.examples())


def auc_of(data):
    fitted, second, estimates = halves(data)
    return roc_auc_score(second.targets, estimates.values[:, 1]), fitted


def heaviest(fitted):
    measure = fitted.predictor.scorer.measure
    return measure.encoder.attributes[measure.weights.argmax()]


def events(shape, seed, size=600):
    """About 80 events for each example. One event of each positive example is planted, and nothing else differs."""
    rng = np.random.default_rng(seed)
    labels, sizes = rng.random(size) < 0.35, rng.integers(40, 120, size)
    at = (np.cumsum(sizes) - 1 - rng.integers(sizes))[labels]
    x, kind = rng.normal(size=(5, sizes.sum())), rng.choice(list("abcde"), sizes.sum())
    if shape == "two columns":
        x[1, (x[0] > 1.2) & (x[1] > 1.2)] *= -1
        x[:2, at] = rng.uniform(1.3, 2, (2, len(at)))
    elif shape == "a level and a number":
        kind[(x[0] > 1.5) & (kind == "c")] = "a"
        kind[at], x[0, at] = "c", rng.uniform(1.6, 2.6, len(at))
    elif shape == "a point":
        x[:, at] = rng.normal([1, -1, 0.5, 1, 0], 0.1, (len(at), 5)).T
    elif shape == "a rare level":
        kind[at] = "z"
    rows = forest(("event",), kind=kind.tolist(), **{f"x{k}": column for k, column in enumerate(x)})
    return training(forest(sets=[(sizes, rows)], age=rng.random(size), income=rng.random(size)), labels)


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("shape", ["two columns", "a level and a number", "a point", "a rare level"])
def test_one_row_of_a_large_set_decides_the_class(shape):
    auc, fitted = auc_of(events(shape, seed=11))

    assert auc > 0.95
    assert heaviest(fitted).path == ("event",)


def test_one_row_two_keys_away_decides_the_class():
    data = events("two columns", seed=12)
    sets = data.forest.sets[0]
    first = sets.sizes // 2
    lines = forest(("order", "line"), **{f"x{k}": sets.rows.columns[k + 1] for k in range(3)})
    orders = forest(("order",), sets=[(np.column_stack([first, sets.sizes - first]).ravel(), lines)])

    auc, fitted = auc_of(training(forest(sets=[([2] * len(data), orders)]), data.targets))

    assert auc > 0.95
    assert (heaviest(fitted).path, heaviest(fitted).summary) == (("order", "line"), "nearest")


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("share", [0.1, 0.5])
def test_no_witness_is_found_in_noise(share):
    data = events("nothing", seed=13, size=400)
    labels = np.random.default_rng(0).random(400) < share

    encoder = fit("auto", training(data.forest, labels), QUICK).predictor.scorer.measure.encoder

    assert [attribute.name for attribute in encoder.attributes if attribute.summary == "nearest"] == []


@pytest.mark.thorough
def test_the_signal_is_found_through_a_link_table(client):
    """Students who took an evening course of level 5 drop out. Neither fact alone tells much."""
    rng = np.random.default_rng(0)
    courses = [(n, ["day", "evening"][n % 2], n // 2 % 5 + 1, round(rng.random(), 3)) for n in range(100)]
    hard = {n for n, slot, level, _ in courses if (slot, level) == ("evening", 5)}
    taken = [rng.choice(100, 7, replace=False) for _ in range(400)]
    students = [(n, rng.integers(18, 30), "out" if hard & set(own) else "in") for n, own in enumerate(taken)]
    schema = keyed(
        "student", "course", links=[link("takes", "student_id", "student"), link("takes", "course_id", "course")]
    )
    schema["tables"]["takes"] = {"primary_key": ["student_id", "course_id"]}
    Shop(client).create(
        schema,
        student=csv("id,age,y", students),
        course=csv("id,slot,level,rating", courses),
        takes=csv("student_id,course_id", [(n, course) for n, own in enumerate(taken) for course in own]),
    )

    assert Model(client, root="student", target="y", algorithm="auto").train()["metrics"]["auc"] > 0.97


def test_learnt_weights_make_neighbours_alike_in_what_matters():
    rng = np.random.default_rng(0)
    noise = {f"noise{k}": rng.random(600) for k in range(30)}
    x, y = rng.random((2, 600))
    data = training(forest(x=x, y=y, **noise), (x > 0.5) ^ (y > 0.3))

    auc, fitted = auc_of(data)

    weights = fitted.predictor.scorer.measure.weights
    assert auc > 0.95
    assert weights[:2].sum() > 0.8 * weights.sum()
    assert weights.mean() == pytest.approx(1)


def test_a_gap_that_tells_the_class_is_learnt():
    rng = np.random.default_rng(0)
    labels = rng.random(400) < 0.3
    income = np.where(labels ^ (rng.random(400) < 0.05), np.nan, rng.random(400))

    auc, fitted = auc_of(training(forest(income=income, **{f"noise{k}": rng.random(400) for k in range(30)}), labels))

    assert auc > 0.9
    assert heaviest(fitted).name == "missing(income)"


def test_intervals_cover_even_where_many_weights_are_learnt_from_few_rows():
    covered = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(60, 400))
        data = training(
            forest(**{f"x{k}": c for k, c in enumerate(x)}), x[0] + x[1] ** 2 + rng.normal(size=400), classes=0
        )
        _, second, estimates = halves(data)
        covered.append(regression_metrics(second.targets, estimates.values[:, 0], estimates.interval)["coverage"])

    assert 0.87 <= np.mean(covered) <= 0.93


@pytest.mark.thorough
@pytest.mark.parametrize("classes", [0, 3])
def test_large_data_is_learnt_in_fine_detail(classes):
    rng = np.random.default_rng(0)
    day, x, noise = rng.integers(0, 120, 6000), rng.random(6000), rng.random(6000)
    signal = rng.normal(size=120)[day] + 2 * x
    targets = np.digitize(signal, [0.5, 1.5]) if classes else signal + rng.normal(size=6000) / 10

    _, second, estimates = halves(training(forest(day=day, x=x, noise=noise), targets, classes))

    if classes:
        assert np.mean(estimates.values.argmax(axis=1) == second.targets) > 0.75
    else:
        assert (
            0.87 <= regression_metrics(second.targets, estimates.values[:, 0], estimates.interval)["coverage"] <= 0.93
        )
        assert np.mean((estimates.values[:, 0] - second.targets) ** 2) < 0.1 * signal.var()


def test_a_view_that_would_cost_too_much_is_left_out_and_named(client, monkeypatch):
    monkeypatch.setattr(views, "_MATCHING_BUDGET", 1000)
    rows = [(n, n % 30, n * 7 % 11) for n in range(90)]
    schema = keyed("t", "u", links=[link("u", "t_id", "t")])
    Shop(client).create(schema, t=csv("id,y", [(n, "ab"[n % 2]) for n in range(30)]), u=csv("id,t_id,x", rows))
    model = Model(client, root="t", target="y", algorithm="auto")

    described, insisted = (
        model.train(),
        accepted(model.request("?wait=120&replace=true", params={"set_distance": "ribl"})),
    )

    assert [view["name"] for view in described["views"] if view["left_out"]] == ["matched"]
    assert sum(view["share"] for view in described["views"]) == pytest.approx(1)
    assert not any(view["left_out"] for view in insisted["views"])
    assert warned(described) == warned(insisted)


def test_the_dense_solution_equals_that_of_the_inverse():
    rng = np.random.default_rng(0)
    x, targets = rng.random(12), rng.normal(size=(12, 2))
    outputs = np.exp(-np.abs(x[:, None] - x))

    solution = solve(outputs.copy(), targets, 0.3)

    inverse = np.linalg.inv(outputs + 0.3 * np.eye(12))
    assert solution.weights == pytest.approx(inverse @ targets)
    assert solution.root @ solution.root.T == pytest.approx(inverse)
    assert solve(-outputs, targets, 0.3) is None


@pytest.mark.parametrize("count", [1, 5, 16, 37])
def test_pair_weighted_sums_match_the_definition(count):
    rng = np.random.default_rng(count)
    values, pairs = rng.random((count, 3), "f4") * np.float32([1, 1, 3]), rng.normal(size=(count, count)).astype("f4")
    values[::3, 1] = MISSING
    gaps = np.abs(values[:, None].astype(float) - values)
    gaps = np.where(gaps > 1e20, 0.5, np.minimum(gaps, 1))

    found = pair_weighted_sums(values, np.array([False, True, True]), pairs)

    assert found == pytest.approx(np.einsum("ij,ijk->k", np.triu(pairs, 1), gaps), abs=1e-4)


def test_the_evidences_gradient_matches_its_differences():
    rng = np.random.default_rng(0)
    extra = rng.random(40, "f4")
    block = Block(
        rng.random((40, 3), "f4"), np.zeros(3, bool), [np.abs(extra[:, None] - extra)], rng.normal(size=(40, 2))
    )
    point = np.log([0.4, 1, 2, 0.5, 1.5])

    def evidence(at):
        return block.evidence(np.exp(at[1:]), float(np.exp(at[0])))

    differences = [(evidence(point + step)[0] - evidence(point - step)[0]) / 0.04 for step in 0.02 * np.eye(5)]
    assert evidence(point)[1:] == pytest.approx(differences, abs=0.01)


def test_a_level_can_have_its_own_weight_and_its_column_is_still_one_input(client):
    rows = [(n, "aabbcd"[n % 6], "ny"[n % 6 == 4]) for n in range(120)]
    model = one_table(client, csv("id,hue,y", rows), algorithm="auto")

    inputs = model.train()["inputs"]

    assert [(each["attribute"], each["kind"], each["levels"]) for each in inputs] == [("hue", "nominal", list("abcd"))]
    assert model.items("prototypes")[0]["weights"][0]["level"] == "c"
