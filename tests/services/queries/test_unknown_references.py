"""A foreign key that names no row: refused in a what-if, and warned of in an inline example."""

import pytest

from tests.helpers.datasets import Shop, accepted, refused
from tests.helpers.models import Model, csv, keyed, link

SHELF = {"table": "sale", "columns": ["aisle", "bay"], "references": "shelf"}
SALE = {"day": "2024-02-10", "buyer_id": 1, "aisle": "a", "bay": 1}


@pytest.fixture(scope="module")
def model(module_client):
    links = [link("sale", "buyer_id", "buyer"), link("sale", "clerk_id", "clerk"), SHELF]
    links += [link("line", "sale_id", "sale"), link("line", "item_id", "item")]
    schema = keyed("sale", "buyer", "clerk", "line", "item", links=links, sale="day", buyer="joined")
    schema["tables"]["shelf"] = {"primary_key": ["aisle", "bay"]}
    sales = [(n, f"2024-02-{n:02}", n % 3 + 1, 1, "ab"[n % 2], n % 2 + 1, "xy"[n % 2]) for n in range(1, 13)]
    Shop(module_client).create(
        schema,
        sale=csv("id,day,buyer_id,clerk_id,aisle,bay,y", [*sales, (13, "2024-02-13", 77, 1, "a", 1, "x")]),
        buyer="id,joined,age\n1,2023-01-01,20\n2,2023-01-01,30\n3,2023-01-01,40\n4,2025-01-01,50\n",
        clerk="id\n1\n",
        shelf="aisle,bay,height\na,1,3\nb,2,5\n",
        line=csv("id,sale_id,item_id", [(n, n % 12 + 1, n % 2 + 1) for n in range(24)]),
        item="id,price\n1,5\n2,9\n",
    )
    model = Model(module_client, root="sale", target="y", as_of="day", max_depth=2)
    model.train()
    return model


@pytest.mark.parametrize(
    ("changes", "table", "key"),
    [
        ({"buyer_id": 99999999}, "buyer", 99999999),
        ({"buyer_id": 4}, "buyer", 4),
        ({"clerk_id": 2}, "clerk", 2),
        ({"bay": 2}, "shelf", ["a", 2]),
    ],
    ids=["absent", "not there yet", "unread", "composite"],
)
@pytest.mark.parametrize("asked", [{"keys": [2]}, {"examples": [SALE | {"buyer": {"age": 9}}]}], ids=["key", "inline"])
def test_a_what_if_cannot_point_at_no_row(model, asked, changes, table, key):
    problem = refused(model.post("predict", **asked, set=changes), "unknown_reference")

    assert (problem["table"], problem["key"]) == (table, key)


def test_a_what_if_cannot_swap_a_rows_sets_for_those_of_no_row(model):
    assert refused(model.post("predict", keys=[2], set={"id": 99}), "unknown_reference")["table"] == "sale"


@pytest.mark.parametrize(
    "changes", [{"buyer_id": 2}, {"buyer_id": None}, {"aisle": "b", "bay": 2}, {"day": "2024-03-01"}]
)
def test_other_what_ifs_are_answered_even_for_a_row_whose_stored_key_dangles(model, changes):
    assert accepted(model.post("predict", keys=[2, 13], set=changes))["warnings"] == []


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({}, None),
        ({"id": 500, "line": [{"item_id": 1}]}, None),
        ({"buyer_id": 99, "buyer": {"joined": "2023-01-01"}}, None),
        ({"buyer_id": None, "bay": None}, None),
        ({"buyer_id": 99}, "Table 'buyer' has no row for 'buyer_id' 99,"),
        ({"bay": 2}, "Table 'shelf' has no row for 'aisle', 'bay' ['a', 2],"),
        ({"line": [{"item_id": n} for n in range(100)]}, "'item_id' 0, 3, 4, 5, 6 and 93 more,"),
    ],
)
def test_an_inline_example_is_told_of_each_key_that_names_no_row(model, fields, said):
    for reply in (model.post("predict", examples=[SALE, SALE | fields]), model.post("similar", example=SALE | fields)):
        found = [(each["code"], said in each["detail"]) for each in accepted(reply)["warnings"]]
        assert found == [("unknown_reference", True)] * (said is not None)
