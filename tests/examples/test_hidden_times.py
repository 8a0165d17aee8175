"""Times that lie after `as_of`, columns that are overwritten, and what `window` leaves alone."""

from random import Random

import pytest

from tests.helpers.datasets import Shop, accepted, refused
from tests.helpers.future import day
from tests.helpers.models import Model, csv, keyed, link, warned


def loans(client, later, **declared):
    """Bad loans have the time `later` 10 days after they were opened, and good ones 300 days after."""
    rng = Random(0)
    rows = [(n, day(n), day(n + (10, 300)[n % 2]), rng.random(), ("bad", "good")[n % 2]) for n in range(120)]
    schema = {"tables": {"loan": {"columns": {later: declared}}}}
    Shop(client).create(schema, loan=csv(f"id,opened,{later},noise,y", rows))
    return Model(client, root="loan", target="y", as_of="opened")


def test_a_later_time_of_the_root_is_no_input(emptied_client):
    model = loans(emptied_client, "closed")

    described = model.train()

    assert [each["column"] for each in described["inputs"]] == ["noise"]
    assert described["metrics"]["auc"] < 0.7
    assert model.example(4)["closed"] is None


def test_a_time_that_is_known_in_advance_is_an_input(emptied_client):
    model = loans(emptied_client, "due", known_in_advance=True)
    shop = Shop(emptied_client)
    accepted(shop.put_schema(shop.describe()))

    described = model.train()

    assert {each["column"]: (each["min"], each["max"]) for each in described["inputs"]}["due"] == (-300, -10)
    assert described["metrics"]["auc"] > 0.95
    assert model.example(4)["due"] == day(14)


def test_only_a_time_can_be_known_in_advance(emptied_client):
    schema = {"tables": {"t": {"columns": {"x": {"known_in_advance": True}}}}}

    assert refused(Shop(emptied_client).upload(schema, t="x\n1\n"), "invalid_time_column")["column"] == "x"


@pytest.mark.parametrize(("days_later", "inputs"), [(50, ["noise"]), (-1, ["last_login", "noise"])])
def test_that_an_overwritten_time_is_hidden_does_not_give_the_future_away(emptied_client, days_later, inputs):
    rows = [(n, day(n), day(n + (-30, days_later)[n % 2]), n * 7 % 11, ("left", "stayed")[n % 2]) for n in range(40)]
    Shop(emptied_client).create(user=csv("id,reviewed,last_login,noise,y", rows))

    plan = Model(emptied_client, root="user", target="y", as_of="reviewed").plan()

    assert [each["column"] for each in plan["attributes"]] == inputs
    assert ("overwritten_columns" in warned(plan)) == (days_later > 0)


def test_a_window_cuts_sets_and_never_a_look_up(emptied_client):
    links = [link("loan", "account_id", "account"), link("move", "account_id", "account")]
    Shop(emptied_client).create(
        keyed("loan", "account", "move", links=links, loan="at", account="opened", move="at"),
        loan=csv("id,account_id,at,y", [(n, n, day(300), "ab"[n % 2]) for n in range(4)]),
        account=csv("id,opened,size", [(n, day(150 * n), n) for n in range(4)]),
        move=csv("id,account_id,at", [(1, 0, day(200)), (2, 0, day(295))]),
    )
    model = Model(emptied_client, root="loan", target="y", as_of="at", window="30d")

    inputs = {each["attribute"]: (each["min"], each["max"]) for each in model.train()["inputs"]}

    account = model.example(0)["account"]
    assert (account["size"], [move["id"] for move in account["move"]]) == (0, [2])
    assert (inputs["account.size"], model.example(3)["account"]) == ((0, 1), None)
