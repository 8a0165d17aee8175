"""Keys are found by names and values, wherever their columns stand and whenever their tables come."""

import json
import random
import re
import sqlite3
from contextlib import closing

import pytest

from benchmarks.keys import Key, compare, table_files
from benchmarks.sets import DataSet
from tests.helpers.datasets import accepted
from tests.helpers.uploads import codes, keys, links, numbered, text, warned
from tests.ingest.keys.known_schemas import SCHEMAS, generate


def table(header, count):
    """Rows in which every column is unique, and the ids are scattered."""
    ids = random.Random(0).sample(range(1000, 9999), count)

    def cell(column, n):
        if column.endswith(("date", "_at")):
            return f"2024-01-{n + 1:02}"
        return ids[n] if column.endswith(("id", "no")) else f"{column} {n}"

    return text(header, [[cell(column, n) for column in header.split(",")] for n in range(count)])


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize(
    ("name", "header", "count", "key"),
    [
        *((name, "name,customer_id,x,y", 3, "customer_id") for name in ("customers", "data", "t", "export", "clients")),
        ("q3_crm_final", "name,customer_id,signup_date", 25, "customer_id"),
        ("customer_details", "name,customer_id", 3, "customer_id"),
        ("data", "name,customer_id,loaded_at", 3, "customer_id"),
        ("Sheet1", "name,userid", 3, "userid"),
        ("customers", "name,cust_no", 3, "cust_no"),
        ("data", "customer_id,amount,order_id", 25, "order_id"),
        ("data", "manager_id,name,employee_id", 25, "employee_id"),
        ("countries", "capital,country", 25, "country"),
    ],
)
def test_a_row_that_is_sent_again_replaces_itself(shop, name, header, count, key):
    dataset = shop.create(**{name: table(header, count)})

    assert (keys(dataset), warned(dataset, "doubtful_primary_key")) == ({name: [key]}, [])
    assert accepted(shop.upsert(name, table(header, count)))["rows"] == count


@pytest.mark.parametrize(
    ("name", "header", "count", "column"),
    [
        ("orders", "item,customer_id", 4, "customer_id"),
        ("shipments_march", "weight,order_id", 25, "order_id"),
        ("pets", "name,customer_id", 25, "customer_id"),
        ("export", "order_date,customer_id", 25, "customer_id"),
        ("t", "created_at,amount,customer_id", 25, "customer_id"),
        ("data", "page,seen_at,user_id", 5, "user_id"),
        ("data", "stars,user_id,movie_id", 25, "movie_id"),
        ("data", "title,author_id", 25, "author_id"),
        ("data", "name,region_id", 4, "region_id"),
        ("data", "pet_id,vet_id", 25, "pet_id"),
    ],
)
def test_an_id_that_may_be_unique_by_luck_is_a_warning_and_loses_no_row(shop, name, header, count, column):
    dataset = shop.create(**{name: table(header, count)})

    (warning,) = warned(dataset, "doubtful_primary_key")
    assert f'{{"primary_key": ["{column}"]}}' in warning
    assert accepted(shop.upsert(name, table(header, 1)))["rows"] == count + 1


def test_unique_columns_that_are_no_ids_are_no_keys(shop):
    dataset = shop.create(
        reviews=table("review,phone_no", 25),
        stores="name,city\nNorth,Oslo\nMain,Bergen\nQuay,Bodo\n",
        visitor=numbered("id,city", 9, lambda n: ["Oslo", "Bergen", "Bodo"][n % 3]),
    )

    assert (keys(dataset), codes(dataset)) == ({"reviews": [], "stores": [], "visitor": ["id"]}, ["unlinked_tables"])


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("order", ["together", "parent first", "child first"])
@pytest.mark.parametrize(
    ("parent", "key", "column"),
    [("customer", "id", "customer_id"), ("patient", "m_id", "m_id"), ("person", "id", "holder_id")],
)
def test_a_unique_column_that_refers_to_another_table_is_no_key(shop, parent, key, column, order):
    ids = [f"K{n}" if parent == "person" else n for n in range(1, 31)]
    tables = {
        parent: text(["age", key], [[40, each] for each in ids]),
        "permit": text(["fee", column], [[5, each] for each in ids[:25]]),
    }

    if order == "together":
        dataset = shop.create(**tables)
    else:
        first, second = tables if order == "parent first" else reversed(tables)
        shop.create(**{first: tables[first]})
        dataset = accepted(shop.put_table(second, tables[second]))

    assert (keys(dataset), links(dataset)) == ({parent: [key], "permit": []}, {("permit", column, parent)})
    (warning,) = warned(dataset, "doubtful_primary_key")
    assert f"{column!r}: its values all differ, but it refers to table {parent!r}" in warning
    assert accepted(shop.upsert("permit", [{"fee": 6, column: ids[0]}]))["rows"] == 26


def test_a_shared_key_stands_when_the_rows_no_longer_match(shop):
    shop.create(user=numbered("id,age", 30, int), label=numbered("user_id,left", 30, int))

    accepted(shop.put_table("label", numbered("user_id,left", 25, int)))
    accepted(shop.put_table("user", numbered("id,age", 40, int)))

    assert keys(accepted(shop.put_table("plan", numbered("id", 3))))["label"] == ["user_id"]


def test_a_key_that_its_file_declares_may_refer_to_a_later_table(shop, tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as database:
        database.executescript("CREATE TABLE permit(customer_id PRIMARY KEY, fee); INSERT INTO permit VALUES (1, 5);")
    files = [("files", ("a.db", (tmp_path / "a.db").read_bytes()))]
    accepted(shop.client.post("/v1/datasets", data={"name": shop.name}, files=files))

    dataset = accepted(shop.put_table("customer", numbered("id", 3)))

    assert (keys(dataset)["permit"], links(dataset)) == (["customer_id"], {("permit", "customer_id", "customer")})


def test_the_entry_in_a_warning_declares_the_key(shop):
    (warning,) = warned(shop.create(pets=table("name,customer_id", 3)), "doubtful_primary_key")

    dataset = accepted(shop.patch(tables={"pets": json.loads(re.search("{.*}", warning)[0])}))

    assert (keys(dataset), dataset["warnings"]) == ({"pets": ["customer_id"]}, [])


def test_other_events_of_the_same_customers_do_not_make_them_a_key(shop):
    dataset = shop.create(
        orders=numbered("customer_id,sum", 25, int), visits=text("customer_id", [[n % 25 + 1] for n in range(40)])
    )

    assert (keys(dataset), links(dataset)) == ({"orders": [], "visits": []}, set())


def test_a_prefix_on_all_a_parents_columns_does_not_hide_its_key(shop):
    dataset = shop.create(patient="m_age,m_id\n40,1\n40,2\n", lab="value,m_id\n5,1\n5,1\n6,2\n")

    assert links(dataset) == {("lab", "m_id", "patient")}


@pytest.mark.parametrize(("name", "key"), [("weather", ["site", "day"]), ("inspection_visits", [])])
def test_a_pair_that_another_table_repeats_is_a_key_unless_it_is_of_events(shop, name, key):
    pairs = [[site, f"2024-01-{day:02}"] for site in ("AMS", "OSL") for day in range(1, 13)]

    dataset = shop.create(
        **{name: text("site,day,wind", [[*pair, 3] for pair in pairs])},
        leg=text("site,day,id", [[*pair, n] for n, pair in enumerate(pairs * 2)]),
    )

    assert (keys(dataset)[name], links(dataset)) == (key, {("leg", "site", "day", name)} if key else set())
    assert len(warned(dataset, "doubtful_primary_key")) == (not key)


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("name", SCHEMAS)
def test_known_schemas_get_their_keys_in_any_order_of_columns(shop, name):
    outcomes = []
    for seed in (None, 1):
        tables, schema = generate(name, seed)
        outcomes.append(compare(schema, accepted(shop.upload(query="?dry_run=true", **tables))))

    first = outcomes[0]
    assert outcomes == [first] * 2
    assert (first.missed, first.extra) == (set(), set())
    assert [key for key in first.warned if key.parent or len(key.columns) == 1] == []


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("seed", range(3))
def test_link_tables_and_their_parents_may_come_in_any_order(shop, seed):
    tables, schema = generate("hepatitis", seed)
    accepted(shop.put_schema({}))

    for name, rows in tables.items():
        dataset = accepted(shop.put_table(name, rows))

    outcome = compare(schema, dataset)
    assert (outcome.warned | outcome.missed | outcome.extra, dataset["warnings"]) == (set(), [])


def test_the_comparison_tells_each_outcome_apart(shop):
    dataset = shop.create(user=numbered("id,n", 5, int), post=numbered("id,author_id", 9, lambda n: n % 5 + 1))
    link = {"table": "post", "columns": ["author_id"], "references": "user"}
    schema = {"tables": {"user": {"primary_key": ["n"]}, "post": {"primary_key": ["id"]}}, "foreign_keys": [link]}

    assert list(vars(compare(schema, dataset)).values()) == [
        {Key("post", frozenset(["id"]))},
        {Key("post", frozenset(["author_id"]), "user")},
        {Key("user", frozenset(["n"]))},
        {Key("user", frozenset(["id"]))},
    ]


def test_real_citations_get_their_keys_or_a_warning(emptied_client, shared_data):
    data = DataSet.read(shared_data / "cora")

    dataset = accepted(emptied_client.post("/v1/datasets", data={"name": "real"}, files=table_files(data)))

    outcome = compare(data.schema, dataset)
    assert (len(outcome.found), outcome.missed, outcome.extra) == (4, set(), set())
