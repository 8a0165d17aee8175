"""Questions about the future that are refused or warned of, and odd ones that must still be answered."""

import pytest

from tests.helpers.datasets import Shop, accepted, refused
from tests.helpers.future import BUYS, HEADERS, SCHEMA, SPENDS, bought, day, future_model, history, open_history
from tests.helpers.models import Model, condition, csv, keyed, link, warned


@pytest.fixture(scope="module")
def model(module_client):
    open_history(module_client)
    model = future_model(module_client, max_depth=1)
    model.train()
    return model


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"target": BUYS | {"path": ["line"]}, "root": "invoice"}, "untimed_target"),
        ({"target": BUYS | {"path": ["agent"]}}, "invalid_target"),
        ({"target": BUYS | {"path": ["invoices"]}}, "unknown_path"),
        ({"target": BUYS | {"aggregate": "mean"}}, "invalid_target"),
        ({"target": SPENDS | {"column": "paid"}}, "invalid_target"),
        ({"target": SPENDS | {"column": "nope"}}, "unknown_column"),
        ({"target": BUYS | {"where": condition("nope", "=", 1)}}, "unknown_column"),
        ({"target": BUYS | {"within": "2000d"}}, "window_too_long"),
        ({"target": BUYS | {"within": "99999mo"}}, "window_too_long"),
        ({"target": BUYS | {"above": 1e308}}, "constant_target"),
        ({"target": BUYS | {"where": condition("total", "in", [])}}, "constant_target"),
        ({"target": SPENDS | {"aggregate": "max", "where": condition("total", "<", 0)}}, "constant_target"),
        ({"cutoffs": {"at": ["9999-12-31T23:59:59"]}}, "window_too_long"),
        ({"cutoffs": {"from": "2030-01-01", "every": "99999mo"}}, "window_too_long"),
        ({"cutoffs": {"to": "0001-01-01", "every": "99999w"}}, "window_too_long"),
        ({"cutoffs": {"at": ["0001-01-01"]}}, "no_examples"),
        ({"cutoffs": {"at": ["soon"]}}, "not_a_time"),
        ({"cutoffs": {"from": ""}}, "not_a_time"),
        ({"cutoffs": {"from": "2023-06-01", "to": "2023-05-01"}}, "invalid_value"),
        ({"cutoffs": {"every": "1h"}}, "too_many_cutoffs"),
        ({"cutoffs": {"from": "0001-01-01"}}, "too_many_cutoffs"),
        ({"as_of": "joined"}, "invalid_target"),
        ({"target": "age"}, "invalid_target"),
        ({"task": "regression"}, "invalid_target"),
        ({"train_keys": []}, "empty_table"),
        ({"train_keys": [99]}, "unknown_key"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused(model, fields, code):
    refused(model.ask_plan(**fields), code, 404 if code == "unknown_key" else 422)


@pytest.mark.parametrize(
    "fields",
    [
        *({"target": BUYS | change} for change in ({"path": []}, {"below": 1}, {"within": "0d"}, {"within": "1y"})),
        *({"cutoffs": cutoffs} for cutoffs in ({"at": []}, {"at": ["2023-05-01"], "every": "1d"})),
    ],
)
def test_a_malformed_question_is_refused(model, fields):
    assert model.ask_plan(**fields).status_code == 422


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize(
    ("at", "status"),
    [
        *((at, 200) for at in ("9999-12-31T23:59:59.999999", "2023-05-05T01:02:03.5Z")),
        *((at, 422) for at in ("0001-01-01", "0001-01-01T00:00+14:00", "9999-12-31T23:00-14:00", "", "infinity")),
    ],
)
def test_odd_times_are_answered_or_refused_on_every_route(model, at, status):
    replies = [
        model.post("predict", keys=[1], at=at, explain=True),
        model.post("predict", keys=[1], at=at, set={"age": 30}),
        model.post("similar", key=1, at=at, explain=True),
        model.post("distances", a=[1], b=[2], at=at),
        model.get("examples", key=1, at=at),
    ]

    assert [reply.status_code for reply in replies] == [status] * 5
    assert {model.get("predictions", at=at, format=form).status_code for form in ("json", "csv", "parquet")} <= {
        200,
        status,
    }


def test_before_any_row_exists_none_is_listed(model):
    assert model.items("predictions", at="2001-01-01") == []


def test_only_a_question_about_the_future_takes_at(model):
    plain = Model(model.client, "plain", root="customer", target="age", max_depth=0)
    plain.train()

    refused(plain.post("predict", keys=[1], at="2023-05-01"), "unused_at")
    assert "at" not in plain.predict(keys=[1])[0]


def test_one_cutoff_gives_a_model_with_no_metrics(model):
    single = future_model(model.client, "single", cutoffs={"at": ["2023-07-01"]}, algorithm="auto", max_depth=1)

    described = single.train()

    assert (described["metrics"], "too_few_rows" in warned(described)) == (None, True)
    assert single.predict(keys=[2], explain=True)[0]["prediction"] == "true"


def test_a_placeholder_date_at_the_end_of_time_breaks_no_query(model):
    tables = history()
    tables["call"].append([99, 1, "9999-12-31", 5])
    open_history(model.client, tables, "endless")
    endless = future_model(model.client, "endless", dataset="endless", max_depth=1)
    endless.train()

    assert endless.plan(cutoffs=None)["cutoffs"] == model.plan(cutoffs=None)["cutoffs"]
    assert len(endless.answers([1, 2])["predictions"]) == 24
    assert [endless.get("predictions", format=form).status_code for form in ("csv", "parquet")] == [200, 200]


def test_a_model_outlives_changes_to_its_tables(model):
    shop, tables = open_history(model.client, name="changing"), history()
    changing = future_model(
        model.client, "changing", dataset="changing", target=SPENDS, ignore=["invoice.total", "line"]
    )
    changing.train()
    example, at = changing.example(2), "2024-01-01"
    predicted = changing.predict(keys=[2])

    accepted(
        shop.put_table("invoice", csv(HEADERS["invoice"], [row for row in tables["invoice"] if row[2] < day(125)]))
    )
    accepted(shop.delete_rows("call", [row[0] for row in tables["call"]]))
    accepted(shop.delete_rows("agent", [3]))
    assert {each["at"] for each in changing.similar(key=2, at=at)} == {"2023-03-01"}
    accepted(shop.delete_rows("invoice", shop.column("invoice", "id", condition("at", ">=", day(60)))))
    assert changing.similar(key=2, at=at, explain=True) == []

    accepted(shop.delete_rows("invoice", shop.column("invoice", "id")))
    refused(changing.post("predict", keys=[2]), "empty_table")
    assert changing.predict(keys=[2], at=at)[0]["key"] == 2

    accepted(
        shop.put_table("invoice", csv("id,customer_id,at,paid", [row[:-1] for row in tables["invoice"]]), force=True)
    )
    refused(changing.get("predictions"), "schema_changed", 409)
    assert "`at`" in refused(changing.post("predict", examples=[example]), "schema_changed", 409)["detail"]
    assert changing.predict(examples=[example], at=at) == predicted


def test_empty_windows_and_rows_with_no_time_are_warned_of(model):
    tables = history()
    tables["customer"].append([25, "", "", 30, 1])
    open_history(model.client, tables, "short")

    plan = model.plan(dataset="short", target=SPENDS | {"aggregate": "mean"})

    assert warned(plan) >= {"empty_windows", "untimed_rows"}


def test_events_that_a_cutoff_cannot_hide_are_refused(model):
    links = [link("seat", "fan_id", "fan"), link("seat", "show_id", "show")]
    Shop(model.client, "shows").create(
        keyed("fan", "seat", "show", links=links, show="at"),
        fan=csv("id,age", [(n, 20 + n) for n in range(9)]),
        seat=csv("id,fan_id,show_id", [(n, n * n % 9, n % 12) for n in range(30)]),
        show=csv("id,at", [(n, day(30 * n)) for n in range(12)]),
    )
    fans = Model(model.client, dataset="shows", root="fan", target=BUYS | {"path": ["seat", "show"]})

    refused(fans.request(), "untimed_events")
    assert "untimed_events" not in warned(fans.plan(ignore=["seat"])) | warned(model.plan(max_depth=3))


def test_rows_that_came_only_with_their_first_event_are_no_examples_before_it(model):
    Shop(model.client, "growing").create(
        keyed("customer", "invoice", links=SCHEMA["foreign_keys"][1:2], invoice="at"),
        customer=csv("id,age", [(n, 20 + n % 7) for n in range(20)]),
        invoice=csv("id,customer_id,at", [(n, n // 2, day(9 * n)) for n in range(40)]),
    )

    plan = model.plan(dataset="growing", cutoffs={"at": [day(n) for n in (60, 126, 180)]})

    assert "untimed_root" in warned(plan)
    # Customer n first buys on day 18 n.
    assert [each["examples"] for each in plan["cutoffs"]] == [4, 7, 10]
    assert model.plan(dataset="growing", cutoffs={"at": ["2023-10-20"]})["examples"] == 17


def test_a_column_filled_in_with_hindsight_is_warned_of(model):
    shop = open_history(model.client, name="hindsight")
    rows = [[*row[:3], int(bought(row[0], "2023-07-01") == "true"), row[4]] for row in history()["customer"]]
    accepted(shop.put_table("customer", csv(HEADERS["customer"], rows)))

    assert "possible_leak" in warned(model.plan(dataset="hindsight", cutoffs={"at": ["2023-07-01"]}))


def test_many_cutoffs_hold_a_history_once(make_client):
    """A copy of the history for each of the 300 cut-offs would be three million rows."""
    invoices = [(n, n % 2 + 1, day(n % 365), n % 97) for n in range(20_000)]
    schema = keyed("customer", "invoice", links=SCHEMA["foreign_keys"][1:2], invoice="at")
    with make_client(max_forest_cells=300_000) as client:
        Shop(client).create(schema, customer="id,age\n1,30\n2,40\n", invoice=csv("id,customer_id,at,total", invoices))
        daily = future_model(client, target=SPENDS, cutoffs={"every": "1d", "from": day(6)})

        assert daily.train(params={"set_distance": "profile"})["examples"] == 600
        refused(daily.ask_plan(root="invoice", target=SPENDS | {"path": ["customer", "invoice"]}), "too_many_rows", 413)
