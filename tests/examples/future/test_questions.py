"""Questions about the future: what an example sees, what `at` does, and how they are validated."""

from collections import Counter
from random import Random

import pytest

from tests.helpers.datasets import Shop, accepted, refused
from tests.helpers.future import (
    BUYS,
    CUTOFFS,
    HEADERS,
    SCHEMA,
    SPENDS,
    bought,
    future_model,
    history,
    open_history,
    window_end,
)
from tests.helpers.models import ALGORITHMS, condition, csv, link, warned

AT = "2023-07-01"
KEYS = [1, 2, 5, 22]


@pytest.fixture(scope="module")
def model(module_client):
    open_history(module_client)
    model = future_model(module_client)
    model.train()
    return model


def examples_at(model, at):
    return [accepted(model.get("examples", key=key, at=at)) for key in KEYS]


def evaluate(model, route="evaluations", **fields):
    body = {name: value for name, value in model.fields.items() if name != "name"} | fields
    return model.client.post(f"/v1/{route}?wait=120", json=body)


def test_the_plan_shows_the_balance_of_classes_at_each_cutoff_among_the_rows_that_exist(model):
    plan = model.plan()

    sizes = {at: 24 if at > "2023-06-01" else 20 for at in CUTOFFS}
    balance = {at: Counter(bought(key, at) for key in range(1, size + 1)) for at, size in sizes.items()}
    assert plan["cutoffs"] == [
        {"at": at, "examples": sizes[at], "classes": balance[at], "mean": None} for at in CUTOFFS
    ]
    assert plan["cutoffs"] == model.describe()["cutoffs"]
    assert plan["examples"] == sum(sizes.values())


@pytest.mark.parametrize(
    ("cutoffs", "expected", "warning"),
    [
        (None, ["01-06", "03-07", "05-06", "07-05", "09-03", "11-02"], None),
        ({"every": "3mo"}, ["02-01", "05-01", "08-01", "11-01"], None),
        ({"every": "1mo", "from": "2023-07-31"}, ["07-31", "08-31", "09-30", "10-31"], None),
        ({"every": "2w", "from": "2023-03-01", "to": "2023-03-29"}, ["03-01", "03-15", "03-29"], None),
        ({"every": "1d", "from": "2023-11-01", "to": "9999-12-31"}, ["11-01", "11-02"], "cutoffs_left_out"),
        ({"every": "4mo", "to": "9999-12-01"}, ["04-01", "08-01"], "cutoffs_left_out"),
        ({"at": ["2023-11-02T00:00:01", "2023-11-02", "2023-11-02T02:00+02:00"]}, ["11-02"], "cutoffs_left_out"),
    ],
)
def test_cutoffs_are_those_asked_for_whose_window_is_over(model, cutoffs, expected, warning):
    plan = model.plan(cutoffs=cutoffs, max_depth=0)

    assert [each["at"] for each in plan["cutoffs"]] == [f"2023-{day}" for day in expected]
    assert warned(plan) == {warning} - {None}


def test_nothing_at_or_after_a_cutoff_is_an_input(model):
    shop, tables = open_history(model.client, name="changing"), history()
    changing = future_model(model.client, "changing", dataset="changing")
    changing.train()

    def seen(at):
        return examples_at(changing, at), changing.predict(keys=KEYS, at=at, explain=True)

    before, afterwards = seen(AT), seen("2023-12-01")
    late = {row[0] for row in tables["invoice"] if row[2] >= AT}
    tables["invoice"] = [
        [n, who, at, "2031-01-01" if paid >= AT else paid, 5000 if n in late else total]
        for n, who, at, paid, total in tables["invoice"]
        if n not in late or n % 2
    ] + [[900 + key, key, AT, AT, 1] for key in KEYS]
    tables["line"] = [[n, of, 77 if of in late else units] for n, of, units in tables["line"]] + [[9000, 901, 1]]
    tables["call"] = [row for row in tables["call"] if row[2] < AT]
    tables["agent"][2] = [3, AT, 99]
    tables["customer"] = [
        [n, joined, "" if closed >= AT else closed, *rest] for n, joined, closed, *rest in tables["customer"]
    ]
    for table, rows in tables.items():
        accepted(shop.put_table(table, csv(HEADERS[table], rows)))

    assert seen(AT) == before
    assert all(now != then for now, then in zip(seen("2023-12-01"), afterwards, strict=True))


def test_queries_are_asked_just_after_the_data_ends_by_default(model):
    predictions = model.predict(keys=KEYS)

    assert {(each["at"], each["in_training"]) for each in predictions} == {("2024-01-01", False)}
    assert predictions == model.predict(keys=KEYS, at="2024-01-01T01:00:00+01:00")
    assert model.example(2)["invoice"][-1]["at"] == "2023-12-31"
    assert {each["actual"] for each in model.items("predictions")} == {None}


@pytest.mark.parametrize(("at", "seen"), [("2023-02-10", True), ("2023-12-30T23:59:59", True), ("2023-12-31", False)])
def test_a_prediction_is_in_training_until_the_last_window_has_ended(model, at, seen):
    assert model.predict(keys=[1], at=at)[0]["in_training"] is seen
    assert {each["in_training"] for each in model.items("predictions", at=at)} == {seen}


def test_predictions_list_the_rows_that_exist_with_what_then_happened(model):
    at = "2023-06-01"

    assert {each["key"]: each["actual"] for each in model.items("predictions", at=at)} == {
        key: bought(key, at) for key in range(1, 21)
    }
    kept = model.items("predictions", condition("_actual", "=", True), at=at)
    assert [each["key"] for each in kept] == [key for key in range(1, 21) if bought(key, at) == "true"]
    assert model.get("predictions", at=at, format="csv").text.splitlines()[0].endswith('"_at","_version"')
    refused(model.post("predict", keys=[22], at=at), "not_yet")
    refused(model.get("examples", key=22, at=at), "not_yet")
    assert model.predict(keys=[22], at="2023-06-02")[0]["key"] == 22


@pytest.mark.parametrize("at", ["2023-04-30", "2023-07-01", "2024-01-01"])
def test_precedents_and_neighbours_are_other_rows_whose_outcome_was_known(model, at):
    explanation = model.predict(keys=[2], at=at, explain=True)[0]["explanation"]
    neighbors = model.similar(key=2, at=at, k=1000)

    known = {
        (key, then)
        for then in CUTOFFS
        for key in range(1, 25 if then > "2023-06-01" else 21)
        if key != 2 and window_end(then) <= at
    }
    assert sorted(each["key"] for each in neighbors) == sorted({key for key, _ in known})
    assert len(explanation["precedents"]) == 3
    for each in (*explanation["precedents"], explanation["rival"], *neighbors):
        assert (each["key"], each["at"]) in known
        assert each["label"] == bought(each["key"], each["at"])


def test_before_any_window_is_over_there_is_no_precedent_or_neighbour(model):
    explanation = model.predict(keys=[2], at="2023-04-29T23:59:59", explain=True)[0]["explanation"]

    assert (explanation["precedents"], explanation["rival"]) == ([], None)
    assert explanation["novelty"] < 1
    assert model.similar(key=2, at="2023-04-29T23:59:59", explain=True) == []


def test_neighbours_can_be_filtered_and_explained(model):
    neighbors = model.similar(key=2, k=5, where=condition("age", ">", 40), explain=True)

    assert [each["row"]["age"] > 40 and each["row"]["id"] == each["key"] for each in neighbors] == [True] * 5
    for each in neighbors:
        assert sum(part["distance"] for part in each["parts"]) == pytest.approx(each["distance"], abs=1e-5)


def test_map_points_and_prototypes_are_a_row_and_its_cutoff(model):
    drawn, prototypes = accepted(model.get("map")), {(each["key"], each["at"]) for each in model.items("prototypes")}

    assert len({(each["key"], each["at"]) for each in drawn["examples"]}) == model.describe()["examples"]
    assert all(each["label"] == bought(each["key"], each["at"]) for each in drawn["examples"])
    assert {(each["key"], each["at"]) for each in drawn["prototypes"]} == prototypes
    assert {(each["prototype"], each["prototype_at"]) for each in model.predict(keys=KEYS)} <= prototypes


@pytest.mark.parametrize(
    ("cv", "tested"),
    [(None, CUTOFFS[1:]), ({"by": "time", "folds": 2}, CUTOFFS[2:]), ({"test_from": "2023-08-15"}, CUTOFFS[3:])],
)
def test_folds_learn_only_from_windows_that_were_over(model, cv, tested):
    # A window of 70 days reaches past the next cut-off.
    within, gap = (60, 1) if cv is None else (70, 2)
    target = BUYS | {"within": f"{within}d"}
    cutoffs = {"at": [*CUTOFFS[:-1], "2023-10-15"]} if cv else {"at": CUTOFFS}
    tested = [at if at in cutoffs["at"] else "2023-10-15" for at in tested]

    evaluation = accepted(evaluate(model, cv=cv, target=target, cutoffs=cutoffs))

    held = accepted(model.client.get(f"/v1/evaluations/{evaluation['id']}/predictions?limit=1000"))["items"]
    sizes = {each["at"]: each["examples"] for each in model.plan(target=target, cutoffs=cutoffs)["cutoffs"]}
    assert Counter(each["at"] for each in held) == {at: sizes[at] for at in tested}
    for fold in evaluation["folds"]:
        first = cutoffs["at"].index(min(each["at"] for each in held if each["fold"] == fold["fold"]))
        assert fold["train"] == sum(sizes[at] for at in cutoffs["at"][: first - gap + 1])
    assert [each["actual"] for each in held] == [bought(each["key"], each["at"], within) for each in held]


@pytest.mark.parametrize(
    "cv",
    [
        {"test_from": "2023-03-01"},
        {"test_from": "9999-01-01"},
        {"by": "time", "folds": 5},
        {"assignments": [[{"key": 1, "fold": 0}, {"key": 2, "fold": 1}]]},
    ],
)
def test_folds_that_cannot_be_made_are_refused(model, cv):
    refused(evaluate(model, cv=cv), "impossible_folds")


def test_candidates_are_compared_on_the_same_examples_though_their_tables_end_at_other_times(model):
    tables = history()
    tables["call"].append([99, 1, "2024-01-20", 5])
    open_history(model.client, tables, "longer")
    candidates = [{"name": "near", "max_depth": 1}, {"name": "own", "max_depth": 0}]

    compared = accepted(evaluate(model, "comparisons", dataset="longer", cutoffs=None, candidates=candidates))

    assert compared["status"] == "ready"
    near, own = compared["candidates"]
    assert near["metrics"]["auc"] > own["metrics"]["auc"]
    assert near["baseline"] == own["baseline"]
    assert "not_by_time" not in warned(compared)


def test_window_ignore_weights_and_train_keys_apply(model):
    narrow = future_model(model.client, "narrow", window="30d", ignore=["call"], train_keys=list(range(1, 11)))

    described = narrow.train(weights=[{"table": "customer", "column": "age", "weight": 0}])

    example = accepted(narrow.get("examples", key=2, at=AT))
    recent = [row[0] for row in history()["invoice"] if row[1] == 2 and "2023-06-01" <= row[2] < AT]
    assert ([each["id"] for each in example["invoice"]], "call" in example) == (recent, False)
    assert described["examples"] == 10 * len(CUTOFFS)
    assert narrow.predict(keys=[12], set={"age": 99}) == narrow.predict(keys=[12])


@pytest.mark.thorough
def test_every_algorithm_predicts_an_example_as_its_key_and_the_same_after_a_restart(make_client, tmp_path):
    filtered = {"where": [*condition("total", "in", list(range(5, 99))), *condition("at", ">", "2023-01-01")]}
    questions = {
        f"{algorithm}-{n}": (algorithm, target)
        for algorithm in ALGORITHMS
        for n, target in enumerate([BUYS | filtered, SPENDS])
    }
    del questions["lfw-rnpc-1"]

    def answers(model):
        return model.predict(keys=KEYS, at=AT, explain=True), model.items("predictions", at=AT), model.similar(key=2)

    with make_client(tmp_path) as client:
        open_history(client)
        before = {}
        for name, (algorithm, target) in questions.items():
            model = future_model(client, name, algorithm=algorithm, target=target, max_depth=1)
            assert "by time" in model.train()["metrics_method"]
            before[name] = answers(model)
            for at in (AT, "2023-08-15T12:00:00"):
                assert model.predict(examples=examples_at(model, at), at=at) == model.predict(keys=KEYS, at=at)
    with make_client(tmp_path) as client:
        assert {name: answers(future_model(client, name)) for name in questions} == before


def test_rows_with_no_key_are_learnt_in_one_order_and_are_not_their_own_precedents(model):
    tables = {name: csv(HEADERS[name], rows) for name, rows in history().items()}
    schema = {"tables": SCHEMA["tables"] | {"note": {"primary_key": []}}}
    schema["foreign_keys"] = [*SCHEMA["foreign_keys"], link("note", "customer_id", "customer")]
    notes, labels = [(n, n % 4) for n in range(1, 21)], []
    for name, rows in {"forwards": notes, "backwards": notes[::-1]}.items():
        Shop(model.client, name).create(schema, note=csv("customer_id,size", rows), **tables)
        noted = future_model(model.client, name, dataset=name, root="note", max_depth=0)
        noted.train(target=BUYS | {"path": ["customer", "invoice"]})
        labels.append([(each["at"], each["label"]) for each in accepted(noted.get("map"))["examples"]])

        assert len(others := [each["key"] for each in noted.similar(key=3, k=1000)]) == 19
        assert 3 not in others + [
            each["key"] for each in noted.predict(keys=[3], explain=True)[0]["explanation"]["precedents"]
        ]

    assert labels[0] == labels[1]


def test_the_order_of_rows_changes_nothing(model):
    tables = {name: Random(1).sample(rows, len(rows)) for name, rows in history().items()}
    open_history(model.client, tables, "shuffled")
    shuffled = future_model(model.client, "shuffled", dataset="shuffled")

    assert shuffled.train()["metrics"] == model.describe()["metrics"]
    assert shuffled.answers(KEYS) == model.answers(KEYS)
