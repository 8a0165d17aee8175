"""A question that would read the future is refused at the request, and a plan names the refusal."""

import pytest

from tests.helpers.datasets import Shop, accepted, refused
from tests.helpers.future import BUYS, day
from tests.helpers.loans import LINKS, LOANS, payments, schema_of
from tests.helpers.models import Model, csv, link, warned


@pytest.fixture
def model(emptied_client):
    return Model(emptied_client, root="loan", target="y")


def test_later_rows_are_refused_by_every_request_that_learns(shop, model):
    shop.create(schema_of("loan", "payment"), loan=LOANS, payment=payments("at"))
    question = {"dataset": "shop", "root": "loan", "target": "y"}

    replies = [
        model.request(query=""),
        model.request(query="", as_of=None),
        shop.client.post("/v1/evaluations", json=question),
        shop.client.post("/v1/comparisons", json=question | {"candidates": ["knn", "snn"]}),
    ]

    for problem in (refused(reply, "as_of_needed") for reply in replies):
        assert problem["choices"] == ["opened", False]
        assert all(way in problem["detail"] for way in ("'payment'", '"as_of": "opened"', '"as_of": false'))
    assert accepted(shop.client.get("/v1/jobs"))["items"] == []
    (warning,) = model.plan()["warnings"]
    assert (warning["code"], warning["detail"]) == ("as_of_needed", f"Training will be refused. {problem['detail']}")


def test_each_choice_settles_it(shop, model):
    shop.create(schema_of("loan", "payment"), loan=LOANS, payment=payments("at"))

    assert (warned(model.train(as_of=False)), len(model.example(3)["payment"])) == (set(), 1)
    assert (warned(model.train(as_of="opened")), model.example(3)["payment"]) == (set(), [])
    assert warned(model.train(ignore=["payment"])) == warned(model.train(target=None)) == set()
    refused(model.request(as_of=False, window="9d"), "window_without_as_of")
    assert model.request(as_of=True).status_code == 422


def test_earlier_rows_need_no_as_of_until_later_ones_arrive(shop, model):
    shop.create(schema_of("loan", "payment"), loan=LOANS, payment=payments("at", days_later=-1))
    model.train()

    accepted(shop.upsert("payment", [{"id": 99, "loan_id": 3, "at": day(14)}]))

    refused(model.post("retrain"), "as_of_needed")
    assert model.describe()["version"] == 1


def test_dates_that_no_one_chose_among_may_all_be_the_time(shop, model):
    loans = csv("id,a,b,y", [(n, day(n), day(n + 1), "ab"[n % 2]) for n in range(12)])
    shop.create(schema_of("loan", "payment"), loan=loans, payment=payments("x,z"))

    assert refused(model.request(), "as_of_needed")["choices"] == ["a", "b", False]
    accepted(shop.put_schema(schema_of("loan", "payment", loan={"time_column": None})))
    assert warned(model.plan()) == set()


def test_a_set_with_dates_and_no_time_is_refused_until_its_time_is_declared(shop, model):
    described = shop.create(schema_of("loan", "payment"), loan=LOANS, payment=payments("x,z"))

    assert refused(model.request(query="", as_of="opened"), "time_column_needed")["choices"] == ["x", "z"]
    assert "time_column_needed" in warned(model.plan(as_of="opened"))
    assert warned(model.plan(as_of="opened", ignore=["payment"])) == set()
    for time, rows in (("x", 0), (None, 1)):
        described["tables"]["payment"] |= {"time_column": time, "reasons": {}}
        accepted(shop.put_schema(described | {"version": None}))
        accepted(shop.put_schema(shop.describe()))
        model.train(as_of="opened")
        assert len(model.example(3)["payment"]) == rows


def test_a_description_that_is_sent_back_declares_no_table_timeless(shop, model):
    tables = {"loan": LOANS, "payment": payments("x,z")}
    described = shop.create(schema_of("loan", "payment"), **tables)

    accepted(shop.put_schema(described))
    accepted(shop.put_schema(shop.describe()))
    refused(model.request(as_of="opened"), "time_column_needed")
    accepted(shop.put_table("payment", tables["payment"]))
    refused(model.request(as_of="opened"), "time_column_needed")
    Shop(shop.client, "copy").create(described, **tables)
    refused(model.request(dataset="copy", as_of="opened"), "time_column_needed")


def test_a_timed_set_dates_its_own_rows_but_not_those_of_what_it_looks_up(shop, model):
    links = [*LINKS, link("part", "payment_id", "payment"), link("payment", "paid", "bank")]
    links += [link("audit", "bank_id", "bank")]
    dated = [(n, n % 5, day(n), day(n)) for n in range(12)]
    shop.create(
        schema_of("loan", "payment", "part", "bank", "audit", links=links),
        loan=LOANS,
        payment=payments("at", days_later=-1),
        part=csv("id,payment_id,x,z", dated),
        bank=csv("id,size", [(n, n) for n in range(5)]),
        audit=csv("id,bank_id,x,z", dated),
    )

    assert refused(model.request(as_of="opened"), "time_column_needed")["table"] == "audit"
    assert model.train(as_of="opened", ignore=["audit"])["status"] == "ready"


def test_events_that_a_cutoff_cannot_hide_are_refused_along_any_path(shop):
    links = [link("invoice", "customer_id", "customer"), link("line", "invoice_id", "invoice")]
    shop.create(
        schema_of("customer", "invoice", "line", links=[*links, link("line", "customer_id", "customer")]),
        customer=csv("id,age", [(n, 20 + n) for n in range(9)]),
        invoice=csv("id,customer_id,at", [(n, n * n % 9, day(12 * n)) for n in range(30)]),
        line=csv("id,invoice_id,customer_id", [(n, n, n * n % 9) for n in range(30)]),
    )
    model = Model(shop.client, root="customer", target=BUYS | {"path": ["invoice", "line"]})

    assert refused(model.request(query=""), "untimed_events")["path"] == ["line"]
    assert "untimed_events" in warned(model.plan())
    assert "untimed_events" not in warned(model.train(ignore=["line.customer_id"]))


def test_a_row_that_is_looked_up_by_its_time_is_not_later(shop, model):
    hours = [f"{day(n)} 18:00" for n in range(12)]
    shop.create(
        schema_of("loan", "rate", links=[link("loan", "hour", "rate")], rate={"primary_key": ["at"]}),
        loan=csv("id,day,hour,y", [(n, day(n), hours[n], "ab"[n % 2]) for n in range(12)]),
        rate=csv("at,rate", [(hour, n % 5) for n, hour in enumerate(hours)]),
    )

    assert "rate.rate" in [each["attribute"] for each in model.train()["inputs"]]


def test_a_date_of_birth_is_no_time_and_asks_for_none(shop, model):
    described = shop.create(schema_of("loan", "payment"), loan=LOANS, payment=payments("birth_date"))

    assert described["tables"]["payment"]["time_column"] is None
    assert (warned(model.plan()), warned(model.plan(as_of="opened"))) == (set(), {"untimed_table"})
