"""The paths and keys that a recommender can be asked about, and those that it refuses."""

from random import Random

import pytest

from tests.helpers import baskets
from tests.helpers.baskets import NEXT, keys_in, moment, open_baskets, recommender
from tests.helpers.datasets import accepted, refused
from tests.helpers.models import csv, keyed, link, warned


def test_composite_keys_and_a_look_up_first(shop):
    """A card is offered what its household will stream. Shows have no time, so each exists from its first view."""
    rng = Random(0)
    views = [[n, n % 8, f"s'{n % 8 % 2}", rng.randint(1, 5), moment(n / 3)] for n in range(300)]
    schema = keyed("home", "view", links=[link("card", "home_id", "home"), link("view", "home_id", "home")], view="at")
    schema["tables"] |= {"card": {"primary_key": ["bank", "number"]}, "show": {"primary_key": ["series", "part"]}}
    schema["foreign_keys"].append(
        {"table": "view", "columns": ["series", "part"], "references": "show", "name": "show"}
    )
    shop.create(
        schema,
        home=csv("id", [[n] for n in range(8)]),
        card=csv("bank,number,home_id", [["=b", n, n % 8] for n in range(16)]),
        show=csv("series,part", [[f"s'{s}", part] for s in (0, 1) for part in range(1, 7)]),
        view=csv("id,home_id,series,part,at", views),
    )
    model = recommender(
        shop.client, root="card", target={"path": ["home", "view", "show"], "aggregate": "list", "within": "2w"}
    )

    assert model.train()["item_table"] == "show"
    (listed,) = model.lists([["=b", 3]], k=20, explain=True)
    assert sorted(keys_in(listed[:5])) == [["s'1", part] for part in range(1, 6)]
    assert len(listed) == 10
    assert listed[0]["because"][0]["count"] == sum(view[1:4] == [3, *listed[0]["key"]] for view in views)
    assert {number % 2 for _, number in keys_in(model.audience(["s'0", 2], k=8))} == {0}
    header, first = model.get("recommendations", format="csv").text.splitlines()[:2]
    assert header == '"bank","number","_rank","_item_series","_item_part","_score","_seen","_version"'
    assert first.startswith('"\'=b",0,1,')


def test_missing_links_within_one_table(shop):
    """Papers cite within their field of ten. Each link is stored both ways, which must not give a hidden one away."""
    rng = Random(0)
    pairs = [(a, b) for a in range(80) for b in range(a) if a // 10 == b // 10 and rng.random() < 0.6]
    cites = [*pairs, *(pair[::-1] for pair in pairs), (5, 5)]
    links = [link("cite", "source", "paper", reverse_name="cites"), link("cite", "goal", "paper", name="cited")]
    schema = {"tables": {"paper": {"primary_key": ["id"]}, "cite": {"primary_key": []}}, "foreign_keys": links}
    shop.create(schema, paper=csv("id", [[n] for n in range(80)]), cite=csv("source,goal", cites))
    model = recommender(shop.client, root="paper", target={"path": ["cites", "cited"], "aggregate": "list"})

    about = model.train()

    assert 0.85 > about["metrics"]["map"] > about["baseline"]["map"] + 0.3
    assert about["cutoffs"] is None
    own = {b for a, b in cites if a == 5} - {5}
    (listed,), (whole,) = model.lists([5], k=100, explain=True), model.lists([5], k=100, new_only=False)
    assert set(keys_in(listed)) == set(range(80)) - own - {5}
    assert {(entry["key"], entry["score"]) for entry in whole[: len(own)]} == {(key, 1) for key in own}
    shared = next(fact for fact in listed[0]["because"] if fact["kind"] == "common_links")
    assert set(shared["keys"]) == own & {b for a, b in cites if a == listed[0]["key"]}
    assert set(keys_in(model.audience(5, k=100))) == set(keys_in(listed))
    refused(model.post("recommend", keys=[5], at="2024-01-01"), "unused_at")
    refused(model.request(target=model.fields["target"] | {"within": "9d"}), "untimed_target")


def test_an_event_that_is_reached_in_many_ways_counts_once(shop):
    rows = baskets.tables(customers=8, days=100)
    open_baskets(shop.client, rows)
    path = ["order", "line", "product", "line", "order", "customer"]
    model = recommender(shop.client, target={"path": path, "aggregate": "list", "within": "30d"})
    buyer = {order: who for order, who, _ in rows["order"]}
    lines = [(buyer[order], what) for _, order, what, _ in rows["line"]]

    reached = sum(other != who and (who, what) in lines for who in range(1, 9) for other, what in lines)
    assert model.plan()["nodes"][1]["rows"] == reached


def test_windows_that_overlap_the_judged_one_are_not_learnt_from(shop):
    open_baskets(shop.client, baskets.tables(customers=8, days=100))
    model = recommender(shop.client)

    about = model.train(cutoffs={"at": [moment(30), moment(45)]})

    assert (about["metrics"], warned(about)) == (None, {"too_few_rows"})
    assert len(model.lists([1])[0]) == 10
    assert warned(model.plan(target=NEXT | {"within": None})) == {"times_unused"}


def test_the_fewest_links_still_make_a_model(shop):
    links = [link("has", "a_id", "a"), link("has", "b_id", "b")]
    shop.create(keyed("a", "b", "has", links=links), a="id\n1\n2\n", b="id\n1\n", has="id,a_id,b_id\n1,1,1\n")
    model = recommender(shop.client, root="a", target={"path": ["has", "b"], "aggregate": "list"})

    assert warned(model.train()) == {"too_few_rows"}
    assert list(map(keys_in, model.lists([1, 2], explain=True))) == [[], [1]]


@pytest.fixture(scope="module")
def asked(make_client):
    with make_client(max_forest_cells=300) as client:
        open_baskets(client, baskets.tables(customers=8, days=100))
        yield recommender(client)


@pytest.mark.parametrize(
    ("fields", "code", "words"),
    [
        ({"target": NEXT | {"path": ["order", "line"]}}, "invalid_target", "one of ['product']"),
        ({"target": NEXT | {"path": ["order", "customer"]}}, "invalid_target", "back to the row itself"),
        ({"root": "order", "target": NEXT | {"path": ["customer"]}}, "invalid_target", "only looks up one row"),
        ({"target": NEXT | {"where": [{"column": "price", "op": ">", "value": 1}]}}, "unknown_column", "'line'"),
        ({"target": NEXT | {"where": [{"column": "units", "op": ">", "value": 99}]}}, "no_examples", "`where`"),
        ({"target": NEXT | {"above": 0}}, "unknown_field", "above"),
        ({"target": NEXT | {"within": None}, "cutoffs": {"every": "9d"}}, "invalid_target", "`within`"),
        ({"algorithm": "knn"}, "unsupported_task", "'auto'"),
        ({"as_of": "at"}, "invalid_parameter", "`as_of`"),
        ({"params": {"z": 0.5}}, "unknown_parameter", "'z'"),
        ({"task": "regression"}, "invalid_value", "recommendation"),
        ({}, "too_many_rows", "KINWISE_MAX_FOREST_CELLS"),
    ],
)
def test_a_question_that_cannot_be_answered_says_why(asked, fields, code, words):
    problem = refused(asked.request(**fields), code, 413 if code == "too_many_rows" else 422)

    assert words in problem["detail"]
    assert accepted(asked.client.get("/v1/models"))["total"] == 0
