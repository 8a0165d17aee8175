"""Related files that were saved in different ways, and rows that come later."""

import io
import json

import pytest
from openpyxl import Workbook

from tests.helpers.datasets import Shop, accepted, refused
from tests.ingest.keys.test_inference import keys, links, numbered, text, warned


@pytest.fixture
def shop(emptied_client):
    return Shop(emptied_client)


def codes(dataset):
    return [warning["code"] for warning in dataset["warnings"]]


def send(shop, **files):
    parts = [("files", (name.replace("_", "."), content)) for name, content in files.items()]
    return accepted(shop.client.post("/v1/datasets", data={"name": shop.name}, files=parts))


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


def test_names_in_another_letter_case_are_those_of_the_stored_table(shop):
    said = {"primary_key": ["tank"], "columns": {"temp": {"missing": ["-999"]}}}
    schema = {"tables": {"probe": said}}
    assert "Did you mean 'PROBE'" in refused(shop.upload(schema, PROBE="tank,temp\n1,2\n"), "unknown_table")["detail"]
    assert "Did you mean 'TANK'" in refused(shop.upload(schema, probe="TANK,temp\n1,2\n"), "unknown_column")["detail"]
    shop.create(schema, probe="tank,temp,ph\n1,-999,7\n")

    accepted(shop.put_table("probe", "Tank,TEMP,pH\n2,-999,6\n"))
    accepted(shop.upsert("probe", "TANK,TEMP,PH\n3,20,5\n"))

    assert shop.rows("probe") == [{"tank": 2, "temp": None, "ph": 6}, {"tank": 3, "temp": 20, "ph": 5}]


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


@pytest.mark.parametrize("again", ["id,n", "\ufeffid,n", '\ufeff"id","n"'])
def test_a_repeated_header_is_skipped(shop, again):
    dataset = shop.create(t=f"id,n\n1,5\n{again}\n2,6\n")

    assert shop.rows("t") == [{"id": 1, "n": 5}, {"id": 2, "n": 6}]
    assert "line 3" in warned(dataset, "repeated_header")[0]


def test_a_sheets_repeated_header_is_skipped(shop):
    book, file = Workbook(), io.BytesIO()
    for row in (["id", "n"], [1, 5], ["id", "n"], [2, 6]):
        book.active.append(row)
    book.save(file)

    assert codes(send(shop, t_xlsx=file.getvalue())) == ["repeated_header"]
    assert shop.column("t", "n") == [5, 6]


@pytest.mark.parametrize("mark", [" ", "\t", ","])
def test_the_row_names_that_r_writes_are_an_index(shop, mark):
    dataset = shop.create(t='"mpg"|"make"\n"1"|21.5|"Mazda RX4"\n"2"|NA|"Fiat"\n'.replace("|", mark))

    assert (shop.column("t", "mpg"), shop.column("t", "make")) == ([21.5, None], ["Mazda RX4", "Fiat"])
    assert codes(dataset) == ["row_names"]


def test_unquoted_decimal_commas_are_not_row_names(shop):
    refused(shop.upload(t="id,price\n1,2,5\n2,3,5\n"), "ragged_row")


def test_a_dash_beside_a_currency_is_zero(shop):
    shop.create(t='id,usd,eur\n1," $1,200.50 ","3,50 €"\n2, $-   ,- €\n3, $(4.00),-2 €\n')

    assert (shop.column("t", "usd"), shop.column("t", "eur")) == ([1200.5, 0, -4], [3.5, 0, -2])
    assert shop.column("t", "id", [{"column": "usd", "op": "=", "value": "$ -"}]) == [2]


def test_a_file_saved_another_way_does_not_turn_fractions_into_thousands_unnoticed(shop):
    shop.create(t="id;x\n1;1.000,5\n")

    accepted(shop.upsert("t", "id;x\n2;1.250\n"))
    assert refused(shop.upsert("t", "id,x\n3,1.250\n"), "not_a_number")["line"] == 2
    assert shop.column("t", "x") == [1000.5, 1250]
    assert codes(accepted(shop.put_table("t", "id,x\n1,1.250\n"))) == ["ambiguous_numbers"]


def test_a_row_of_units_is_one_warning(shop):
    dataset = shop.create(t="tank,temp,mass\n,°C,kg\n" + "".join(f"t{n},2{n}.5,{n}\n" for n in range(6)))

    assert codes(dataset) == ["units_row"]
    assert "'°C', 'kg'" in warned(dataset, "units_row")[0]


def test_digits_in_a_text_column_of_sql_stay_text(shop):
    sql = "CREATE TABLE t (ward TEXT, beds INTEGER, fee TEXT);"
    kinds = {"ward": "nominal", "beds": "numeric", "fee": "numeric"}

    send(shop, t_csv="ward,beds,fee\n12,3,1.5\n14,4,2\n", schema_sql=sql)
    assert shop.kinds("t") == kinds
    accepted(shop.client.put(f"{shop.url}/schema", content=sql))
    assert shop.kinds("t") == kinds


def test_a_settings_file_among_tables_is_left_out(shop):
    dataset = send(shop, loan_csv="id\n1\n", task_json=json.dumps({"model": {"root": "loan"}, "credit": "x"}))

    assert (list(dataset["tables"]), codes(dataset)) == (["loan"], ["skipped_file"])
