import gzip
import json

import pytest

from kinwise.storage.catalog import JobRecord, ModelRecord
from tests.helpers.datasets import Shop, accepted, refused, table_schema

USERS = "id,age,joined\n1,30,2020-01-05\n2,41.5,2021-03-04\n"
ORDERS = "id,user_id,item\n10,1,nut\n11,1,bolt\n12,2,nut\n"
LINK = {"table": "order", "columns": ["user_id"], "references": "user"}
SCHEMA = {"tables": {"user": {"primary_key": ["id"]}, "order": {"primary_key": ["id"]}}, "foreign_keys": [LINK]}


def stored_files(client):
    data_dir = client.app.state.service.settings.data_dir
    return [*data_dir.glob("datasets/*"), *data_dir.glob("scratch/tmp*")]


def test_an_upload_is_described_with_its_schema_filled_in(shop):
    reply = shop.upload(SCHEMA, user=USERS, order=ORDERS)

    assert reply.status_code == 201
    assert reply.json() == shop.describe() == shop.client.get("/v1/datasets").json()["items"][0]
    assert reply.json()["tables"]["user"] == {
        "primary_key": ["id"],
        "time_column": "joined",
        "columns": {
            "id": {"kind": "key", "reason": "It is part of a primary or foreign key."},
            "age": {"kind": "numeric", "reason": "Every value is a number."},
            "joined": {"kind": "datetime", "reason": "Every value is a date or time."},
        },
        "rows": 2,
        "reasons": {"time_column": "'joined' is the table's only datetime column."},
    }
    assert reply.json()["foreign_keys"] == [
        LINK | {"referenced_columns": ["id"], "name": "user", "reverse_name": "order"}
    ]


def test_gzip_and_a_schema_file_are_read(shop):
    files = [
        ("files", ("../exports/user.CSV.gz", gzip.compress(USERS.encode()))),
        ("files", ("order.csv", ORDERS)),
        ("schema", ("schema.json", json.dumps(SCHEMA))),
    ]

    accepted(shop.client.post("/v1/datasets", data={"name": "shop"}, files=files))

    assert shop.column("user", "age") == [30, 41.5]
    assert shop.kinds("order")["user_id"] == "key"


def test_a_dry_run_describes_and_stores_nothing(shop):
    preview = accepted(shop.upload(SCHEMA, "?dry_run=true", user=USERS, order=ORDERS))

    assert stored_files(shop.client) == []
    assert preview == shop.create(SCHEMA, user=USERS, order=ORDERS)


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize(
    ("text", "schema", "code", "fields"),
    [
        ("id,item\n1,nut\n2,bolt,long\n", None, "ragged_row", {"line": 3}),
        ('id,item\n1,"a\nb"\n\n2\n', None, "ragged_row", {"line": 5}),
        ('id,item\n1,nut\n2,"bolt\n', None, "invalid_csv", {"line": 3}),
        ("", None, "no_header", {"line": 1}),
        ("a,a\n1,2\n", None, "duplicate_column", {"column": "a"}),
        ("a,\n1,2\n", None, "unnamed_column", {"line": 1}),
        ("_row\n1\n", None, "reserved_name", {"column": "_row"}),
        ("town\nNîmes\n".encode("cp1252"), {"tables": {"t": {"encoding": "utf-8"}}}, "invalid_encoding", {"line": 2}),
        (gzip.compress(b"a\n1\n" * 99, mtime=0)[:-9], None, "invalid_gzip", {}),
        ('id,n\n7,"a\nb"\n8,c\n7,d\n', table_schema(["id"]), "duplicate_key", {"lines": [2, 5], "key": 7}),
        ("id,n\n1,a\n,b\n", table_schema(["id"]), "missing_key", {"line": 3, "column": "id"}),
        ("id\n1\n", table_schema(["ID"]), "unknown_column", {"column": "ID"}),
        ("n\n1\n\n0x1F\n", table_schema(n={"kind": "numeric"}), "not_a_number", {"line": 4, "value": "0x1F"}),
        ("n\n1e999\n", table_schema(n={"kind": "numeric"}), "not_a_number", {"line": 2}),
        ("d\n2021-02-30\n", table_schema(d={"kind": "datetime"}), "not_a_time", {"value": "2021-02-30"}),
        ("b\nmaybe\n", table_schema(b={"kind": "boolean"}), "not_a_boolean", {"column": "b"}),
        ("g\nlow\nmid\n", table_schema(g={"levels": ["low"]}), "unknown_level", {"line": 3, "value": "mid"}),
        ("g\nlow\n", table_schema(g={"kind": "ordinal"}), "no_levels", {"column": "g"}),
        ("d\n1\n", table_schema(d={"format": "%Q"}), "invalid_format", {"value": "%Q"}),
        ("g\nlow\n", table_schema(g={"similarity": {"period": 7}}), "invalid_similarity", {"column": "g"}),
        ("a\n1\n", {"tables": {"t": {"encoding": "base64"}}}, "unknown_encoding", {}),
    ],
)
def test_a_bad_file_is_refused_with_its_place_and_leaves_nothing(shop, text, schema, code, fields):
    problem = refused(shop.upload(schema, good=USERS, t=text), code)

    assert problem.items() >= (fields | {"table": "t"}).items()
    assert stored_files(shop.client) == []
    refused(shop.client.get(shop.url), "unknown_dataset", 404)


def test_a_bad_form_is_refused(shop):
    post, file = shop.client.post, ("t.csv", USERS)

    refused(post("/v1/datasets", json={"name": "shop"}), "missing_field")
    refused(post("/v1/datasets", data={"name": "a b"}, files={"files": file}), "invalid_name")
    refused(post("/v1/datasets", data={"name": "a"}, files={"file": file}), "unknown_field")
    refused(post("/v1/datasets", data={"name": "a", "files": "t.csv"}), "invalid_value")
    refused(post("/v1/datasets", data={"name": "a"}, files=[("files", file)] * 2), "duplicate_table")
    refused(post("/v1/datasets", data={"name": "a", "schema": "{"}, files={"files": file}), "invalid_json")
    refused(post("/v1/datasets", content="x", headers={"content-type": "multipart/form-data"}), "invalid_form")
    refused(shop.upload({"tabels": {}}, t=USERS), "unknown_field")
    refused(shop.upload(table_schema(age={"kind": "float"}), t=USERS), "invalid_value")
    assert "'user'" in refused(shop.upload({"tables": {"usr": {}}}, user=USERS), "unknown_table")["detail"]


def test_a_name_in_use_is_a_conflict(shop):
    shop.create(t=USERS)

    refused(shop.upload(t=ORDERS), "dataset_exists", 409)


def test_put_accepts_what_get_gave(shop):
    before = shop.create(SCHEMA, user=USERS, order=ORDERS + "13,9,nut\n")

    assert accepted(shop.put_schema(before)) == before | {"version": 2}


def test_correcting_a_kind_loses_nothing(shop):
    cells = ["007", "1.50", "NA", "1e3", "12", " 4", "-9"]
    shop.create(table_schema(n={"kind": "numeric", "missing": [-9]}), t="\n".join(["n", *cells]))
    assert shop.column("t", "n") == [7, 1.5, None, 1000, 12, 4, None]

    accepted(shop.put_schema(table_schema(n={"kind": "nominal"})))

    assert shop.column("t", "n") == cells


def test_a_refused_schema_changes_nothing(shop):
    before = shop.create(t=ORDERS)

    problem = refused(shop.put_schema(table_schema(id={"kind": "text"}, item={"kind": "numeric"})), "not_a_number")
    refused(shop.put_schema(table_schema(["user_id"])), "duplicate_key")

    assert (problem["row"], problem["value"]) == (1, "nut")
    assert shop.describe() == before
    assert shop.column("t", "id") == [10, 11, 12]


def test_keys_added_to_a_description_make_key_columns(shop):
    schema = shop.create(user=USERS, order=ORDERS)
    schema["tables"]["user"]["primary_key"] = ["id"]
    schema["foreign_keys"] = [LINK]

    accepted(shop.put_schema(schema))

    assert (shop.kinds("user")["id"], shop.kinds("order")["user_id"]) == ("key", "key")


def test_an_empty_dataset_is_filled_table_by_table(shop):
    assert shop.put_schema(SCHEMA).status_code == 201
    assert shop.rows("user") == []
    assert shop.put_table("order", ORDERS).status_code == 201
    assert [warning["code"] for warning in accepted(shop.put_schema(shop.describe()))["warnings"]] == ["unfilled_table"]

    filled = accepted(shop.client.put(f"{shop.url}/tables/user", files={"file": ("any.csv", USERS)}))

    at_once = Shop(shop.client, "other").create(SCHEMA, user=USERS, order=ORDERS)
    assert filled == at_once | {"name": "shop", "version": 4}


def test_replacing_a_table_keeps_its_keys_and_reports_orphans(shop):
    accepted(shop.put_schema(shop.create(SCHEMA, user=USERS, order=ORDERS)))
    refused(shop.put_table("user", "age,joined\n1,2020-01-01\n"), "unknown_column")

    reply = shop.put_table("user", "id,joined,town\n1,2020-01-01,Lyon\n")

    assert reply.status_code == 200
    assert shop.rows("user") == [{"id": 1, "joined": "2020-01-01", "town": "Lyon"}]
    assert "1 of 3 rows" in reply.json()["warnings"][0]["detail"]


def test_a_body_whose_line_ends_curl_stripped_is_refused(shop):
    shop.create(t=USERS)
    form = {"content-type": "application/x-www-form-urlencoded"}

    refused(shop.client.put(f"{shop.url}/tables/t", content="a,b1,2", headers=form), "invalid_csv")
    accepted(shop.client.put(f"{shop.url}/tables/t", content="id,b\n1,2", headers=form))


def test_deleting_a_dataset_with_models_needs_cascade(shop):
    shop.create(t=USERS)
    service = shop.client.app.state.service
    with service.catalog.transaction() as session:
        session.add(JobRecord(id="j", kind="training", resource="/v1/models/risk", status="failed"))
        session.add(ModelRecord(uid="u", name="risk", version=1, dataset="shop", job="j", description={}))

    assert refused(shop.client.delete(shop.url), "dataset_in_use", 409)["models"] == ["risk"]
    assert shop.client.delete(f"{shop.url}?cascade=true").status_code == 204
    assert (shop.client.get("/v1/models").json()["items"], stored_files(shop.client)) == ([], [])
    refused(shop.client.delete(shop.url), "unknown_dataset", 404)
