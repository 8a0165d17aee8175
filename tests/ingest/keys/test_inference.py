"""Primary and foreign keys that no schema declares."""

import json
import random
import sqlite3
from contextlib import closing

import pytest

from tests.helpers.datasets import accepted
from tests.helpers.uploads import keys, links, numbered, text, warned


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize(
    ("parent", "key", "column"),
    [
        ("customer", "id", "customer_id"),
        ("customers", "id", "customer_id"),
        ("Customers", "CustomerID", "customerId"),
        ("CUSTOMERS", "ID", "CUSTOMER_ID"),
        ("categories", "id", "category_id"),
        ("addresses", "id", "billing_address_id"),
        ("people", "id", "person_id"),
        ("dim_product", "product_key", "product_key"),
        ("tblShop", "Shop No.", "Shop No."),
        ("customers", "cust_id", "cust_id"),
        ("cliente", "id_cliente", "id_cliente"),
        ("shop_buyers_2024", "member_id", "member_id"),
        ("store", "id", "store"),
    ],
)
def test_a_name_and_its_values_make_a_key(shop, parent, key, column):
    tables = {
        parent: numbered([key, "size"], 6, lambda n: n % 2),
        "sale": numbered(["id", column], 30, lambda n: n % 6 + 1),
    }

    dataset = shop.create(**tables)

    assert links(dataset) == {("sale", column, parent)}
    assert keys(dataset) == {parent: [key], "sale": ["id"]}
    assert dataset["warnings"] == []
    assert "all its 6 values" in dataset["foreign_keys"][0]["reason"]
    assert repr(key) in dataset["tables"][parent]["reasons"]["primary_key"]
    assert shop.kinds("sale")[column] == "key"


@pytest.mark.parametrize("seed", range(5))
def test_small_integers_are_no_keys_though_every_id_column_holds_them(shop, seed):
    rng = random.Random(seed)
    small = [lambda _, top=top: rng.randint(1, top) for top in (5, 12, 40, 5, 3)]
    tables = {
        "movie": numbered("id,rating,month,minutes,stars,screen_no", 60, *small),
        "ratings": numbered("id,movie_id,score", 200, lambda _: rng.randint(1, 60), small[0]),
        "cinema": numbered("id,screens", 50, small[1]),
    }

    assert links(shop.create(**tables)) == {("ratings", "movie_id", "movie")}


def test_ids_with_gaps_do_not_make_a_key_of_small_integers(shop):
    ids = [*range(1, 21), *range(10_000, 900_000, 9_973)]

    dataset = shop.create(user=text("id", [[n] for n in ids]), sale=numbered("id,quantity", 99, lambda n: n % 20 + 1))

    assert links(dataset) == set()


def test_values_alone_make_a_key_where_chance_could_not(shop):
    ids, ports = random.Random(0).sample(range(10**6, 10**7), 30), ["AMS", "HAM", "OSL", "RIX"]
    rows = [[n, ids[n % 30], ports[n % 4], ports[n % 3], "AB"[n % 2]] for n in range(90)]

    dataset = shop.create(
        person=text("id,age", [[n, 30] for n in ids]),
        port=text("locode,depth", [[port, 9] for port in ports]),
        band=text("letter,fee", [["A", 1], ["B", 1], ["C", 2]]),
        trip=text("id,captain,origin,dest,grade", rows),
    )

    assert links(dataset) == {("trip", "captain", "person"), ("trip", "origin", "port"), ("trip", "dest", "port")}
    assert keys(dataset) == {"person": ["id"], "port": ["locode"], "band": [], "trip": ["id"]}
    assert "'band'" in warned(dataset, "unlinked_tables")[0]


def test_a_name_that_points_nowhere_is_a_warning_with_the_key_to_add(shop):
    dataset = shop.create(user=numbered("id", 5), post=numbered("id,author_id", 20, lambda n: n % 5 + 1))

    assert links(dataset) == set()
    assert (
        '{"table": "post", "columns": ["author_id"], "references": "user"}'
        in warned(dataset, "doubtful_foreign_key")[0]
    )


def test_a_name_whose_values_do_not_fit_is_a_warning(shop):
    dataset = shop.create(user=numbered("id", 5), post=numbered("id,user_id", 20, lambda n: n + 100))

    assert links(dataset) == set()
    assert "0 of its 20 values" in warned(dataset, "doubtful_foreign_key")[0]


def test_a_few_orphans_leave_the_key(shop):
    dataset = shop.create(user=numbered("id", 9), post=numbered("id,user_id", 20, lambda n: n % 10 + 1))

    assert links(dataset) == {("post", "user_id", "user")}
    assert "2 of 20 rows" in warned(dataset, "orphan_rows")[0]


@pytest.mark.parametrize("gap", ["", "NA", "NULL", r"\N"])
def test_a_key_with_gaps_is_still_a_key_of_integers(shop, gap):
    dataset = shop.create(user=numbered("id", 3), post=f"id,user_id\n1,1\n2,{gap}\n3,3.0\n")

    assert (links(dataset), dataset["warnings"]) == ({("post", "user_id", "user")}, [])
    assert shop.column("post", "user_id") == [1, None, 3]


def test_a_hierarchy_refers_to_its_own_table_and_a_shops_manager_does_not(shop):
    dataset = shop.create(
        employee=numbered("id,manager_id", 9, lambda n: n // 2 or ""),
        shop=numbered("id,manager_id", 9, lambda n: n % 4 + 1),
    )

    assert links(dataset) == {("employee", "manager_id", "employee")}
    assert "'shop', column 'manager_id' may refer to table 'employee'" in warned(dataset, "doubtful_foreign_key")[0]


def test_tables_that_share_a_key_are_linked_one_way(shop):
    dataset = shop.create(
        label=numbered("user_id,left", 30, lambda n: n % 2), user=numbered("user_id,age", 30, lambda n: n % 7)
    )

    assert links(dataset) == {("label", "user_id", "user")}
    assert keys(dataset) == {"label": ["user_id"], "user": ["user_id"]}


def test_two_ids_of_the_plainest_name_are_not_linked(shop):
    assert links(shop.create(user=numbered("id,age", 30, int), plan=numbered("id,tier", 30, int))) == set()


def test_a_link_table_is_keyed_on_its_two_keys(shop):
    dataset = shop.create(tag=numbered("id", 3), post=numbered("id", 3), post_tag="post_id,tag_id\n1,1\n1,2\n2,1\n")

    assert keys(dataset)["post_tag"] == ["post_id", "tag_id"]
    assert links(dataset) == {("post_tag", "post_id", "post"), ("post_tag", "tag_id", "tag")}


def test_a_declared_composite_key_is_found_in_a_child(shop):
    dataset = shop.create(
        {"tables": {"line": {"primary_key": ["bill", "pos"]}}},
        line="bill,pos,sum\n1,1,5\n1,2,6\n2,1,7\n",
        refund="id,pos,bill\n1,2,1\n2,1,2\n",
    )

    assert links(dataset) == {("refund", "bill", "pos", "line")}


def test_being_unique_by_chance_makes_no_primary_key(shop):
    dataset = shop.create(
        user=numbered("id", 5), payment="user_id,amount\n1,10\n2,20\n", size="width,depth\n1,2\n3,4\n"
    )
    accepted(shop.upsert("payment", [{"user_id": 1, "amount": 30}]))

    assert keys(dataset) == {"user": ["id"], "payment": [], "size": []}
    assert shop.column("payment", "amount") == [10, 20, 30]


@pytest.mark.parametrize(("last", "flaw"), [("1", "line 2 and line 4 both hold '1'"), ("", "line 4 has no value")])
def test_an_id_that_cannot_be_the_key_is_a_warning(shop, last, flaw):
    dataset = shop.create(t=f"id,n\n1,5\n2,6\n{last},7\n")

    assert keys(dataset) == {"t": []}
    assert flaw in warned(dataset, "doubtful_primary_key")[0]


def test_a_list_of_foreign_keys_turns_inference_off(shop):
    dataset = shop.create({"foreign_keys": []}, user=numbered("id", 5), post=numbered("id,user_id", 5, int))

    assert (links(dataset), keys(dataset), dataset["warnings"]) == (set(), {"user": [], "post": []}, [])


def test_a_listed_foreign_key_finds_its_parents_primary_key(shop):
    link = {"table": "post", "columns": ["by"], "references": "user"}

    dataset = shop.create({"foreign_keys": [link]}, user=numbered("id", 5), post=numbered("id,by,user_id", 5, int, int))

    assert (links(dataset), keys(dataset)) == ({("post", "by", "user")}, {"user": ["id"], "post": ["id"]})


def test_a_dry_run_shows_the_same_guesses_and_stores_nothing(shop):
    tables = {"user": numbered("id", 5), "post": numbered("id,user_id", 5, int)}

    preview = accepted(shop.upload(query="?dry_run=true", **tables))

    assert shop.client.get(shop.url).status_code == 404
    assert preview == shop.create(**tables)


def test_a_guessed_key_is_removed_by_sending_the_description_back_without_it(shop):
    dataset = shop.create(floor=numbered("id", 4), flat=numbered("id,floor", 12, lambda n: n % 4 + 1))
    assert links(dataset) == {("flat", "floor", "floor")}

    corrected = accepted(shop.put_schema(dataset | {"foreign_keys": []}))

    assert (links(corrected), keys(corrected)) == (set(), keys(dataset))
    assert shop.kinds("flat") == {"id": "key", "floor": "numeric"}


def test_declaring_one_kind_leaves_the_other_guesses(shop):
    dataset = shop.create(floor=numbered("id", 4), flat=numbered("id,floor,rooms", 12, lambda n: n % 4 + 1, int))

    kept = accepted(shop.put_schema({"tables": {"flat": {"columns": {"rooms": {"kind": "nominal"}}}}}))
    dropped = accepted(shop.put_schema({"tables": {"flat": {"columns": {"floor": {"kind": "numeric"}}}}}))

    assert (kept["foreign_keys"], keys(kept)) == (dataset["foreign_keys"], keys(dataset))
    assert (links(dropped), keys(dropped)) == (set(), keys(dataset))


@pytest.mark.parametrize("order", [("carrier", "leg"), ("leg", "carrier")])
def test_tables_sent_one_by_one_get_the_same_keys(shop, order):
    tables = {"carrier": "iata,fleet\nAA,1\nUA,2\nDL,3\n", "leg": numbered("id,iata", 9, lambda n: ["AA", "UA"][n % 2])}
    accepted(shop.put_schema({}))

    for table in order:
        dataset = accepted(shop.put_table(table, tables[table]))

    assert (links(dataset), keys(dataset)) == ({("leg", "iata", "carrier")}, {"carrier": ["iata"], "leg": ["id"]})


def test_keys_stand_while_rows_and_files_change(shop):
    shop.create(user=numbered("id", 5), post=numbered("id,user_id", 5, int))

    accepted(shop.delete_rows("user", [1, 2, 3, 4]))
    replaced = accepted(shop.put_table("user", "id\n77\n"))
    without = accepted(shop.put_table("post", numbered("id,n", 5, int), force=True))

    assert links(replaced) == {("post", "user_id", "user")}
    assert links(without) == set()


def test_the_only_datetime_is_the_time_column_and_a_late_one_is_a_warning(shop):
    dataset = shop.create(
        {"foreign_keys": []}, a="at\n2024-01-02\n", b="closed_at\n2024-01-02\n", c="x,y\n2024-01-02,2024-01-03\n"
    )

    assert [table["time_column"] for table in dataset["tables"].values()] == ["at", "closed_at", None]
    assert "'x', 'y'" in dataset["tables"]["c"]["reasons"]["time_column"]
    assert [warning["code"] for warning in dataset["warnings"]] == ["doubtful_time_column"]


def upload_files(client, files):
    return accepted(client.post("/v1/datasets", data={"name": "real"}, files=[("files", file) for file in files]))


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize(("name", "count"), [("financial", 8), ("mutagenesis", 2)])
def test_real_tables_get_exactly_their_keys(emptied_client, shared_data, name, count):
    schema = json.loads((shared_data / name / "schema.json").read_text())

    dataset = upload_files(
        emptied_client, [(path.name, path.read_bytes()) for path in (shared_data / name).glob("*.csv*")]
    )

    assert (links(dataset), len(dataset["foreign_keys"])) == (links(schema), count)
    assert keys(dataset) == keys(schema)


def test_chinook_gets_its_declared_keys_and_as_csv_files_no_false_one(emptied_client, shared_data):
    path = shared_data / "chinook" / "chinook.sqlite"
    files, true = [], set()
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
        for (table,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            rows = database.execute(f"SELECT * FROM {table}")
            files.append((f"{table}.csv", text([column[0] for column in rows.description], rows)))
            true |= {(table, key[3], key[2]) for key in database.execute(f"PRAGMA foreign_key_list({table})")}

    exported = upload_files(emptied_client, files)
    emptied_client.delete("/v1/datasets/real")
    declared = upload_files(emptied_client, [(path.name, path.read_bytes())])

    assert (links(declared), len(true)) == (true, 11)
    assert links(exported) == true - {("Customer", "SupportRepId", "Employee")}
    assert "'SupportRepId' may refer to table" in warned(exported, "doubtful_foreign_key")[0]
    assert keys(exported) == keys(declared)


def test_a_key_that_a_database_declares_but_its_rows_deny_is_a_warning(emptied_client, tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as database:
        database.executescript(
            "CREATE TABLE town(zip); CREATE TABLE home(zip REFERENCES town(zip)); INSERT INTO town VALUES (1), (1);"
        )

    dataset = upload_files(emptied_client, [("a.db", (tmp_path / "a.db").read_bytes())])

    assert links(dataset) == set()
    assert "the file declares" in warned(dataset, "doubtful_foreign_key")[0]
