"""Keys that files write differently, and columns that only look like keys."""

import pytest

from tests.helpers.datasets import accepted
from tests.helpers.uploads import codes, keys, links, numbered, text


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("declared", [False, True])
@pytest.mark.parametrize(
    ("parent", "child", "cause"),
    [
        ("007", "7", "leading zeros"),
        ("AB", "ab", "letter case"),
        ("AB", "AB  ", "spaces round it"),
        ("7", "7.0", "decimal zeros"),
    ],
)
def test_keys_that_two_files_write_differently_are_named(shop, declared, parent, child, cause):
    schema = {"foreign_keys": [{"table": "sale", "columns": ["shop_id"], "references": "shop"}]} if declared else None

    dataset = shop.create(schema, shop=f"id,n\n{parent},1\nX,2\n", sale=f"id,shop_id\n1,{child}\n2,{child}\n3,Y\n")

    assert any(cause in warning["detail"] for warning in dataset["warnings"])


def test_days_that_two_files_write_differently_are_joined(shop):
    dataset = shop.create(
        calendar="date,open\n2022-01-24,1\n2022-01-25,0\n", sale="id,date\n1,25/01/2022\n2,25/01/2022\n"
    )

    assert (links(dataset), dataset["warnings"]) == ({("sale", "date", "calendar")}, [])


@pytest.mark.parametrize(
    ("table", "header"), [("user_events", "user_id,n"), ("clicks", "user_id,n"), ("t", "device_id,timestamp")]
)
def test_later_events_do_not_overwrite_those_that_differed_by_chance(shop, table, header):
    dataset = shop.create(**{table: numbered(header, 25, int)})
    reply = accepted(shop.upsert(table, f"{header}\n1,9\n"))

    assert (keys(dataset), codes(dataset)) == ({table: []}, ["doubtful_primary_key"])
    assert (reply["inserted"], reply["rows"]) == (1, 26)


@pytest.mark.parametrize(
    ("table", "header"), [("user_events", "event_id,n"), ("sales", "invoice_no,date"), ("churn", "user_id,signup_date")]
)
def test_an_id_of_the_row_itself_is_still_its_key(shop, table, header):
    dataset = shop.create(**{table: numbered(header, 25, int)})

    assert (keys(dataset), dataset["warnings"]) == ({table: [header.split(",")[0]]}, [])


def test_children_refer_to_the_table_that_a_shared_key_is_named_after(shop):
    dataset = shop.create(
        web_orders_dataset=numbered("order_id,n", 24, int),
        web_order_payments_dataset=numbered("order_id,paid", 24, int),
        web_order_items_dataset=text("order_id,price", [[n % 24 + 1, n] for n in range(30)]),
    )

    assert {parent for *_, parent in links(dataset)} == {"web_orders_dataset"}
    assert list(keys(dataset).values()) == [["order_id"], [], []]


def test_a_table_of_pairs_is_not_keyed_on_one_of_them(shop):
    pairs = numbered("film_id,category_id,n", 24, lambda n: n % 3 + 1, int)

    dataset = shop.create(film=numbered("film_id", 24), category=numbered("category_id", 3), film_category=pairs)

    assert keys(dataset)["film_category"] == []


def test_two_parts_of_one_table_are_not_linked(shop):
    dataset = shop.create(sales_2022=numbered("order_no,n", 30, int), sales_2023=numbered("order_no,n", 25, int))

    assert links(dataset) == set()


def test_keys_that_start_with_their_mark_are_found(shop):
    dataset = shop.create(
        application=numbered("SK_ID_CURR,TARGET", 24, lambda n: n % 2),
        bureau=text("SK_ID_CURR,SK_ID_BUREAU", [[n % 24 + 1, n] for n in range(30)]),
        bureau_balance=text("SK_ID_BUREAU,MONTHS", [[n % 30, n] for n in range(40)]),
    )

    assert links(dataset) == {("bureau", "SK_ID_CURR", "application"), ("bureau_balance", "SK_ID_BUREAU", "bureau")}


def test_a_guessed_key_does_not_refuse_a_valid_file(shop):
    dataset = shop.create(
        {"tables": {"sale": {"columns": {"shop_id": {"decimal": "."}}}}},
        tick="tick_id,n\n2022-01-01T01:00+01:00,1\n2022-01-01T00:00Z,2\n",
        shop="shop_id\n1\nX\n",
        sale="id,shop_id\n1,1\n",
    )

    assert (keys(dataset)["tick"], links(dataset)) == ([], set())
