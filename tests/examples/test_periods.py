"""Rows that are valid for a period: an example sees those in force at its time, and not when they will end."""

from datetime import datetime, timedelta
from itertools import pairwise
from random import Random

import pytest

from tests.helpers.datasets import Shop
from tests.helpers.models import Model, csv, link

LINKS = [link("loan", "firm_id", "firm"), link("grade", "firm_id", "firm")]
GRADES = [
    (1, 1, "A", "2020-01-01", "2024-04-01", "no"),
    (2, 1, "C", "2024-04-01", "2024-09-01", "no"),
    (3, 1, "D", "2024-09-01", "9999-12-31", "yes"),
    (4, 2, "B", "2023-01-01", "2024-03-01", "no"),
    (5, 3, "B", "2023-01-01", "", "yes"),
]
LOANS = [(1, 1, "2024-02-15"), (2, 1, "2024-05-15"), (3, 2, "2024-05-15"), (4, 3, "2024-05-15"), (5, 1, "2025-01-01")]


def graded(client, grades, loans, header="valid_from,valid_to,is_current", **declared):
    tables = {"firm": {"primary_key": ["id"]}, "loan": {"primary_key": ["id"]}}
    Shop(client).create(
        {"tables": tables | {"grade": {"primary_key": ["id"], **declared}}, "foreign_keys": LINKS},
        firm="id\n1\n2\n3\n",
        grade=csv(f"id,firm_id,grade,{header}", grades),
        loan=csv("id,firm_id,at", loans),
    )
    return Model(client, root="loan", as_of="at", ignore=[{"path": ["firm", "loan"]}])


def grades_of(model, key):
    return model.example(key)["firm"]["grade"]


@pytest.mark.parametrize(
    ("header", "declared", "window"),
    [
        ("valid_from,valid_to,is_current", {}, None),
        ("a,b,is_current", {"time_column": "a", "end_column": "b"}, "30d"),
    ],
)
def test_february_sees_only_februarys_grade_and_not_its_end(emptied_client, header, declared, window):
    model = graded(emptied_client, GRADES, LOANS, header, **declared)
    start, end, _ = header.split(",")

    model.train(window=window)

    assert grades_of(model, 1) == [{"id": 1, "grade": "A", start: "2020-01-01", end: None}]
    assert [[row["grade"] for row in grades_of(model, key)] for key in (2, 3, 4, 5)] == [["C"], [], ["B"], ["D"]]
    assert {each["column"] for each in model.plan(window=window)["nodes"][1]["attributes"]} == {"grade", start}
    history = [{"grade": grade, start: begun, end: over} for _, _, grade, begun, over, _ in GRADES[:3]]
    inline = [model.example(2) | {"id": 99}, {"at": "2024-05-15", "firm": {"grade": history}}]
    assert [model.similar(example=each, k=1)[0]["distance"] for each in inline] == [0, 0]


def test_with_no_end_column_the_history_counts(emptied_client):
    model = graded(emptied_client, GRADES, LOANS, end_column=None)

    model.train()

    assert [(row["grade"], row["valid_to"]) for row in grades_of(model, 2)] == [("A", "2024-04-01"), ("C", None)]


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("hours", [False, True])
@pytest.mark.parametrize("ends_before_the_next", [False, True])
def test_periods_that_follow_each_other_leave_no_gap_and_no_overlap(emptied_client, hours, ends_before_the_next):
    rng, first = Random(0), datetime(2024, 1, 1)
    spelt = str if hours else datetime.date
    short = timedelta(seconds=1 if hours else 86_400) * ends_before_the_next
    days = {firm: [0, *sorted(rng.sample(range(1, 12), 5)), 99] for firm in (1, 2, 3)}
    periods = [(firm, first + timedelta(a), first + timedelta(b)) for firm in days for a, b in pairwise(days[firm])]
    grades = [(n, firm, f"g{n}", spelt(a), spelt(b - short)) for n, (firm, a, b) in enumerate(periods)]
    loans = [(n, n % 3 + 1, first + timedelta(hours=24 + 12 * (n // 3))) for n in range(72)]
    model = graded(emptied_client, rng.sample(grades, len(grades)), loans, "valid_from,valid_to")
    model.train()

    def latest_known(firm, at):
        known = timedelta(microseconds=1) if hours else timedelta(days=1)
        return max(n for n, (own, begun, _) in enumerate(periods) if own == firm and begun + known <= at)

    for key, firm, at in rng.sample(loans, 30):
        assert [row["id"] for row in grades_of(model, key)] == [latest_known(firm, at)]


def test_periods_may_overlap(emptied_client):
    rng, first = Random(1), datetime(2024, 1, 1)
    spans = [(rng.randint(1, 3), start := rng.randrange(30), start + rng.randint(1, 20)) for _ in range(40)]
    grades = [(n, firm, "A", first + timedelta(a), first + timedelta(b)) for n, (firm, a, b) in enumerate(spans)]
    loans = [(n, n % 3 + 1, first + timedelta(2 * n + 0.5)) for n in range(24)]
    model = graded(emptied_client, grades, loans, "effective_from,effective_until")
    model.train()

    for key, firm, _ in loans:
        valid = {n for n, (own, a, b) in enumerate(spans) if own == firm and a < 2 * key + 0.5 < b}
        assert {row["id"] for row in grades_of(model, key)} == valid
