"""No bad row moves "now", no window outside the events is learnt from, and an `at` past the end is warned of."""

import json

import pytest

from tests.helpers.datasets import accepted, refused
from tests.helpers.future import CUTOFFS, day, future_model, history, open_history
from tests.helpers.models import warned

END = "2024-01-01"


def model_of(client, name, tables):
    open_history(client, tables, name)
    return future_model(client, name, dataset=name, max_depth=1, cutoffs=None)


@pytest.fixture(scope="module")
def clean(module_client):
    model = model_of(module_client, "clean", history())
    model.train()
    return model


def warnings_by_route(model, at=None):
    query = {"at": at} if at else {}
    bodies = {
        "predict": model.post("predict", keys=[1], at=at),
        "predict again": model.post("predict", keys=[1], at=at),
        "explain": model.post("predict", examples=[{"age": 30}], at=at, explain=True),
        "similar": model.post("similar", key=1, at=at),
        "distances": model.post("distances", a=[1], b=[2], at=at),
        "predictions": model.get("predictions", **query),
        "drift": model.get("drift", **query),
    }
    bare = {
        "file": model.get("predictions", format="csv", **query),
        "examples": model.get("examples", key=1, **query),
    }
    return {route: accepted(reply)["warnings"] for route, reply in bodies.items()} | {
        route: json.loads(reply.headers.get("Kinwise-Warnings", "[]")) for route, reply in bare.items()
    }


def routes_that_warn(model, code, at=None):
    return [code in warned({"warnings": found}) for found in warnings_by_route(model, at).values()]


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize(
    ("table", "row", "time"),
    [
        ("invoice", [999, 1, "2033-12-01", "", 5], "2033-12-01"),
        ("customer", [999, "9999-12-31", "", 30, 1], "9999-12-31"),
    ],
)
def test_one_late_row_changes_no_prediction_and_is_named(clean, table, row, time):
    tables = history()
    tables[table].append(row)
    model = model_of(clean.client, f"late-{table}-{time}", tables)

    described = [model.plan(), model.train()]

    assert model.items("predictions") == clean.items("predictions")
    for each in described:
        (named,) = (warning["detail"] for warning in each["warnings"] if warning["code"] == "stray_times")
        assert f"{time}. The data is taken to run from 2023-01-" in named
        assert repr(table) in named
    assert all(routes_that_warn(model, "stray_times"))


def test_one_early_row_adds_no_cutoff(clean):
    tables, time = history(), "2013-05-01"
    tables["invoice"].append([999, 1, time, "", 5])

    plan = model_of(clean.client, "early", tables).plan()

    assert plan["cutoffs"] == clean.plan()["cutoffs"]
    assert time in json.dumps(plan["warnings"])


def test_a_table_of_plans_does_not_move_the_end(clean):
    tables = history()
    tables["call"] += [[100 + n, 1, day(365 + 3 * n), 5] for n in range(100)]
    model = model_of(clean.client, "plans", tables)

    assert "later_tables" in warned(model.train())
    assert model.items("predictions") == clean.items("predictions")


def test_windows_outside_the_events_are_left_out(clean):
    tables = history()
    tables["invoice"] = [[n, n % 12 + 1, day(n), "", 5] for n in range(100, 290)]
    tables["call"] = [[1, 1, day(310), 5]]
    model = model_of(clean.client, "short", tables)

    described = model.train(cutoffs={"at": ["2023-02-01", *CUTOFFS]})

    assert [each["at"] for each in described["cutoffs"]] == ["2023-05-01", "2023-07-01"]
    assert warned(described) >= {"events_begin_late", "events_end_early"}
    assert {item["actual"] for item in model.items("predictions", at="2023-02-01")} == {None}
    assert {item["actual"] for item in model.items("predictions", at="2023-05-01")} == {"true", "false"}
    refused(model.ask_plan(cutoffs={"at": ["2023-02-01"]}), "no_examples")


def test_every_reply_warns_of_an_at_more_than_one_window_past_the_end(clean):
    assert clean.predict(keys=[1])[0]["at"] == END
    assert not any(routes_that_warn(clean, "stray_times"))
    assert not any(routes_that_warn(clean, "at_past_end", "2024-03-01"))
    assert all(routes_that_warn(clean, "at_past_end", "2024-03-02"))
