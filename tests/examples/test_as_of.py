"""What an example may see of the past, and the warnings about what it should not."""

import pytest

from tests.helpers.datasets import Shop, refused
from tests.helpers.models import Model, csv, keyed, link, open_shop, sales_model, warned

LOANS = "id,at,due,y\n1,2024-03-31 12:00,2024-04-02 12:00,a\n2,2024-03-01,2024-02-01,b\n3,,,a\n"
EVENTS = """id,loan_id,at,closed
1,1,2024-02-29 11:59,2024-03-30
2,1,2024-02-29 12:00,2024-03-31
3,1,2024-03-24 12:00,2024-03-31 12:00
4,1,2024-03-30,
5,1,2024-03-31 11:59,
6,1,2024-03-31,
7,1,2024-03-31 12:00,
8,1,,
9,1,2024-04-01,
"""


@pytest.fixture(scope="module")
def client(make_client):
    with make_client() as client:
        schema = keyed("loan", "event", links=[link("event", "loan_id", "loan")], loan="at", event="at")
        Shop(client, "bank").create(schema, loan=LOANS, event=EVENTS)
        open_shop(client)
        yield client


@pytest.fixture
def model(client):
    return Model(client, dataset="bank", root="loan", target="y", as_of="at")


@pytest.mark.parametrize(
    ("window", "seen"), [(None, [1, 2, 3, 4, 5]), ("1mo", [2, 3, 4, 5]), ("1w", [3, 4, 5]), ("2d", [4, 5]), ("1h", [5])]
)
def test_only_strictly_earlier_rows_within_the_window_count(model, window, seen):
    model.train(window=window)

    assert [event["id"] for event in model.example(1)["event"]] == seen


def test_later_times_are_missing_and_others_are_ages(model):
    model.train()
    example = model.example(1)

    assert [event["closed"] for event in example["event"]] == ["2024-03-30", None, None, None, None]
    assert (example["due"], model.example(2)["due"]) == (None, "2024-02-01")


def test_a_row_with_no_time_is_neither_learnt_nor_predicted(model):
    described = model.train()

    assert (described["examples"], "untimed_rows" in warned(described)) == (2, True)
    assert [item["key"] for item in model.items("predictions")] == [1, 2]
    assert refused(model.post("predict", keys=[1, 3]), "missing_time")["column"] == "at"
    assert "examples[0]" in refused(model.post("predict", examples=[{}]), "missing_time")["detail"]


def test_the_other_warnings_come_only_with_their_cause(client):
    model = sales_model(client, target=None)

    assert warned(model.plan()) == warned(model.plan(as_of=None)) == set()
    assert warned(model.plan(params={"set_distance": "chamfer", "max_set_size": 2})) == {"sets_cut"}
    assert warned(model.plan(params={"set_distance": "profile", "max_set_size": 2})) == set()


def test_a_column_that_gives_the_target_away_is_named(client):
    rows = [(n, n * 7 % 5, "xy"[n % 2], "ab"[n % 2]) for n in range(30)]
    Shop(client, "leaky").create(keyed("t"), t=csv("id,noise,copy,y", rows))
    model = Model(client, dataset="leaky", root="t", target="y")

    (warning,) = model.train()["warnings"]
    assert (warning["code"], warning["detail"].split()[0]) == ("possible_leak", "'copy'")
    assert warned(model.plan(ignore=["t.copy"])) == set()


def test_a_set_with_no_time_is_warned_of_under_as_of(client):
    schema = keyed("loan", "event", links=[link("event", "loan_id", "loan")], loan="at")
    Shop(client, "untimed").create(schema, loan=LOANS, event=EVENTS)
    model = Model(client, dataset="untimed", root="loan", target="y")

    assert "untimed_table" in warned(model.plan(as_of="at"))
    assert warned(model.plan()) == set()


def test_a_plan_gives_nodes_and_set_sizes_and_stores_nothing(client):
    plan = sales_model(client, "planned").plan()

    assert (plan["task"], plan["examples"], plan["classes"]) == ("classification", 24, {"bad": 8, "good": 16})
    assert {"/".join(node["path"]): node["set_sizes"] for node in plan["nodes"]} == {
        "": None,
        "buyer/sale": {"min": 0, "mean": 1.5, "max": 3, "empty": 0.25},
        "buyer/visit": {"min": 2, "mean": 2, "max": 2, "empty": 0},
    }
    named = {(each["attribute"], *each["path"], each["column"], each["summary"]) for each in plan["attributes"]}
    assert ("buyer.visit.min(pages)", "buyer", "visit", "pages", "min") in named
    refused(client.get("/v1/models/planned"), "unknown_model", 404)


def test_an_inline_row_with_no_time_is_cut_with_a_warning(model):
    model.train()

    reply = model.post("predict", examples=[{"at": "2024-05-01", "event": [{"closed": "2024-04-01"}]}]).json()

    assert reply["predictions"] == model.predict(examples=[{"at": "2024-05-01", "event": []}])
    assert [warning["code"] for warning in reply["warnings"]] == ["untimed_rows"]
