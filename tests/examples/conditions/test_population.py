"""A model's `where`, and conditions with a path in its lists, over HTTP."""

import csv
import io

import pytest

from kinwise.cli.question import QuestionOptions
from tests.helpers import baskets
from tests.helpers.datasets import Shop, accepted, refused
from tests.helpers.future import BUYS, CUTOFFS, future_model, history, open_history, window_end
from tests.helpers.models import Model, keyed, link, warned
from tests.helpers.models import csv as as_csv

ACTIVE = {"path": ["invoice"], "aggregate": "count", "last": "45d", "op": ">", "value": 0}
CALLED = {"path": ["call"], "last": "60d", "op": ">", "value": 0}
AT, END = "2023-09-01", "2024-01-01"


def recent(table, at, days):
    return {row[1] for row in history()[table] if window_end(at, -days) <= row[2] < at}


def active(at):
    return recent("invoice", at, 45) & {row[0] for row in history()["customer"] if row[1] < at}


def keys(items):
    return {each["key"] for each in items}


@pytest.fixture(scope="module")
def model(module_client):
    open_history(module_client)
    model = future_model(module_client, where=[ACTIVE], max_depth=1)
    model.train()
    return model


def test_the_plan_and_the_model_say_whom_it_is_about(model):
    described = model.describe()
    population = described["population"]

    assert population["text"] == (
        "rows of customer with at least one invoice row in the last 45 days, judged at each cut-off"
    )
    assert [(each["at"], each["rows"]) for each in population["counts"]] == [(at, len(active(at))) for at in CUTOFFS]
    assert [each["of"] for each in population["counts"]] == [20, 20, 24, 24, 24]
    assert described["examples"] == sum(len(active(at)) for at in CUTOFFS)
    assert model.plan()["population"] == population
    assert all(each["key"] in active(each["at"]) for each in model.items("held-out"))


def test_lists_hold_only_the_population_at_their_time(model):
    file = csv.DictReader(io.StringIO(model.get("predictions", format="csv", at=AT).text))

    assert keys(model.items("predictions")) == active(END) != active(AT)
    assert {int(row["id"]) for row in file} == keys(model.items("outliers", at=AT)) == active(AT)
    assert accepted(model.get("drift"))["rows_now"] == len(active(END))
    assert model.items("predictions", at="2023-01-02") == []


def test_lists_take_conditions_with_a_path(model):
    expected, held = active(AT) & recent("call", AT, 60), model.items("held-out")
    called = [each for each in held if each["key"] in recent("call", each["at"], 60)]

    assert 0 < len(expected) < len(active(AT))
    for route in ("predictions", "outliers", "attributes"):
        assert keys(model.items(route, [CALLED], at=AT)) == expected
    assert accepted(model.get("drift", [CALLED], at=AT))["rows_now"] == len(expected)
    assert model.items("held-out", [CALLED]) == called != held
    assert accepted(model.get("groups", [CALLED], by="_fold"))["overall"]["rows"] == len(called)
    neighbours = model.similar(key=2, k=50, where=[CALLED])
    assert neighbours
    assert all(each["key"] in recent("call", each["at"], 60) & active(each["at"]) for each in neighbours)
    assert model.items("duplicates", [CALLED | {"value": 99}]) == []


def test_rows_and_members_take_conditions_with_a_path(model):
    largest = model.items("prototypes")[0]
    members = model.items("members", key=largest["key"], at=largest["at"])
    called = [each for each in members if each["key"] in recent("call", each["at"], 60)]

    assert set(Shop(model.client).column("customer", "id", [ACTIVE])) == active(END)
    assert model.items("members", [CALLED], key=largest["key"], at=largest["at"]) == called != members


def test_a_row_outside_is_predicted_with_a_warning(model):
    inside, outside = min(active(END)), min(set(range(1, 25)) - active(END))
    lapsed, bought = model.example(outside), {"at": "2023-12-20", "total": 5}

    def warns(**body):
        return "outside_population" in warned(accepted(model.post("predict", **body)))

    assert not warns(keys=[inside])
    assert warns(keys=[inside, outside])
    assert model.predict(keys=[outside])[0]["probabilities"] == model.predict(examples=[lapsed])[0]["probabilities"]
    assert warns(examples=[lapsed])
    assert not warns(examples=[lapsed | {"invoice": [bought]}])
    assert not warns(examples=[{"id": inside}, {"age": 30}])
    assert warns(examples=[{"id": inside}, {"id": inside, "invoice": []}])
    assert warns(keys=[outside], set={"age": 30})
    assert not warns(keys=[outside], edits=[{"path": ["invoice"], "add": bought}])


def test_it_survives_export_and_retraining_and_guards_its_columns(model):
    shop = open_history(model.client, name="copy")
    where = [ACTIVE, {"path": ["agent"], "column": "grade", "op": "<", "value": 5}]
    first = future_model(model.client, "first", dataset="copy", where=where, max_depth=0)
    before, moved = first.train(), Model(model.client, "moved")
    form = {"data": {"name": "moved", "dataset": "copy"}, "files": {"file": first.get("export").content}}

    assert accepted(model.client.post("/v1/model-imports", **form))["population"] == before["population"]
    assert accepted(moved.post("retrain?wait=60"))["population"] == before["population"]
    assert keys(moved.items("predictions")) == {key for key in active(END) if key % 3 == 0}
    assert "outside_population" in warned(accepted(moved.post("predict", keys=[2], set={"age": 30})))
    accepted(shop.patch(tables={"agent": {"columns": {"grade": {"kind": "nominal"}}}}))
    assert "'grade'" in refused(moved.get("predictions"), "schema_changed", 409)["detail"]


def test_evaluations_score_only_the_population(model):
    request = {name: value for name, value in model.fields.items() if name != "name"} | {"cv": {"by": "time"}}
    scored = accepted(model.client.post("/v1/evaluations?wait=60", json=request))
    predictions = accepted(model.client.get(f"/v1/evaluations/{scored['id']}/predictions"))["items"]

    assert scored["population"] == model.describe()["population"]
    assert predictions
    assert all(each["key"] in active(each["at"]) for each in predictions)


@pytest.fixture(scope="module")
def tickets(module_client):
    """Each of two users has a ticket every other day, which is closed three days later. Every third is late."""
    rows = [(n, n % 2, f"2024-01-{n:02}", f"2024-01-{n + 3:02}", "late" if n % 3 else "ok", n) for n in range(1, 21)]
    links = [link("ticket", "user_id", "user"), link("note", "user_id", "user")]
    schema = keyed("ticket", "user", "note", links=links, ticket="opened")
    del schema["tables"]["note"]["time_column"]
    Shop(module_client, "desk").create(
        schema,
        ticket=as_csv("id,user_id,opened,closed,y,size", rows),
        user="id,last_login\n0,2024-02-01\n1,2024-02-02\n",
        note="id,user_id,x,z\n1,0,2024-01-05,2024-01-06\n",
    )
    return Model(module_client, "t", dataset="desk", root="ticket", target="y", as_of="opened", max_depth=0)


def test_a_condition_cannot_read_the_target_or_the_future(tickets):
    def asked(*where, **fields):
        return tickets.request(where=list(where), **fields)

    late, some = {"column": "y", "op": "=", "value": "late"}, {"op": ">", "value": 0}
    earlier = {"path": ["user", "ticket"], "where": [late], "op": ">=", "value": 2}

    refused(asked(late), "leaking_condition")
    refused(asked(late, known_after="closed"), "leaking_condition")
    refused(asked({"column": "closed", "op": "is_null"}, known_after="closed"), "leaking_condition")
    assert "known_after" in refused(asked(earlier), "leaking_condition")["detail"]
    refused(asked({"path": ["user"], "column": "last_login", "op": "is_null"}), "leaking_condition")
    refused(asked({"path": ["user", "note"], **some}), "time_column_needed")
    refused(asked({"path": ["user", "ticket"], **some}, as_of=None), "as_of_needed")
    # Tickets 2 and 4 are late, and the second is known to be once 7 January is over. For 1 and 5, it is the 8th.
    assert tickets.plan(where=[earlier], known_after="closed")["examples"] == len(range(8, 21))
    assert tickets.plan(where=[earlier], known_after="6d")["examples"] == len(range(10, 21))


def test_with_no_time_last_counts_back_from_the_datas_end(model):
    alike = Model(model.client, "alike", root="customer", where=[ACTIVE], max_depth=0)

    assert alike.train()["population"]["text"].endswith("judged at the data's end")
    assert keys(alike.similar(key=2, k=50)) | {2} == active(END)


@pytest.mark.parametrize(
    ("condition", "code", "words"),
    [
        (ACTIVE | {"path": ["invoices"]}, "unknown_path", "'invoice'"),
        (ACTIVE | {"aggregate": "sum"}, "invalid_condition", "['total']"),
        (ACTIVE | {"aggregate": None, "column": "total"}, "invalid_condition", "several values"),
        (ACTIVE | {"path": ["agent"]}, "invalid_condition", "only one row"),
        (ACTIVE | {"value": "many"}, "invalid_condition", "'invoice.count()'"),
        (ACTIVE | {"where": [ACTIVE | {"path": ["line"]}]}, "invalid_condition", "inner `where`"),
        (ACTIVE | {"path": []}, "invalid_value", "need the `path`"),
        (ACTIVE | {"value": 999}, "no_examples", "number of invoice rows in the last 45 days is over 999"),
    ],
)
def test_a_faulty_condition_says_what_is_wrong(model, condition, code, words):
    assert words in refused(model.ask_plan(where=[condition]), code)["detail"]


def test_a_targets_where_takes_no_path(model):
    target = BUYS | {"where": [{"path": ["customer"], "column": "age", "op": ">", "value": 0}]}

    refused(model.ask_plan(target=target), "invalid_condition")


def test_the_commands_spell_the_same_question(model):
    where = QuestionOptions(where=["count(invoice, last 45d) > 0"]).body()["where"]

    assert model.plan(where=where)["population"] == model.describe()["population"]


def test_a_recommender_has_a_population_too(module_client):
    rows = baskets.tables(customers=16, days=100)
    baskets.open_baskets(module_client, rows, "baskets")
    ordered = {"path": ["order"], "last": "10d", "op": ">", "value": 0}
    lists, at = baskets.recommender(module_client, "next", dataset="baskets", where=[ordered]), baskets.moment(80)
    expected = {who for _, who, time in rows["order"] if baskets.moment(70) <= time < at}
    sold = {product for _, order, product, _ in rows["line"] if baskets.moment(75) <= rows["order"][order - 1][2] < at}

    counts = lists.train()["population"]["counts"]

    assert all(0 < each["rows"] < each["of"] == 16 for each in counts)
    assert keys(lists.items("recommendations", at=at)) == expected
    assert "outside_population" in warned(accepted(lists.post("recommend", keys=[16], at=at)))
    (items,) = lists.lists([min(expected)], at=at, k=48, where=[ordered | {"path": ["line", "order"], "last": "5d"}])
    assert set() < keys(items) <= sold
    refused(
        lists.ask_plan(
            target={"path": ["order", "line", "product"], "aggregate": "list"},
            where=[ordered | {"path": ["order", "line"]}],
        ),
        "leaking_condition",
    )
