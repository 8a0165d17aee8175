import json
import os
import subprocess
from uuid import uuid4

import psycopg
import pyarrow.parquet as pq
import pytest
from sqlalchemy import make_url

from kinwise.client.database.snapshot import copy_database
from kinwise.ingest.schema.ddl import schema_from_ddl

SHOP = """
CREATE TYPE tier AS ENUM ('1', '2');
CREATE DOMAIN amount AS numeric(30, 4) CHECK (VALUE > 0);
CREATE TABLE customer (
    id bigint PRIMARY KEY, code text UNIQUE, zip varchar(5), note text DEFAULT 'it''s;', spent numeric(30, 4),
    joined timestamptz, until date, active boolean, token uuid, extra jsonb, tags text[], tier tier, photo bytea,
    referrer bigint REFERENCES customer, "50% off" amount, spot point, wait interval, score real
);
CREATE TABLE "Order" (customer_id bigint REFERENCES customer, n int, PRIMARY KEY (customer_id, n))
    PARTITION BY LIST (n);
CREATE TABLE order_rest PARTITION OF "Order" DEFAULT;
CREATE TABLE line (
    id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, customer_id bigint, n int, code text REFERENCES customer (code),
    quantity numeric(9) DEFAULT 3,
    twice int GENERATED ALWAYS AS (n * 2) STORED, FOREIGN KEY (customer_id, n) REFERENCES "Order"
);
CREATE TABLE unused (id serial PRIMARY KEY, at timestamp);
CREATE VIEW active AS SELECT id, zip FROM customer WHERE active;
CREATE FUNCTION f() RETURNS void AS $$ BEGIN CREATE TABLE no (x int); END $$ LANGUAGE plpgsql;
ALTER DEFAULT PRIVILEGES GRANT REFERENCES ON TABLES TO PUBLIC;
CREATE SCHEMA hr;
CREATE TABLE hr.staff (id int PRIMARY KEY, boss int REFERENCES hr.staff);
INSERT INTO customer VALUES
    (9007199254740993, '007', '12345', '', 12345678901234567890.1234, '2024-03-01 12:00+02', 'infinity', true,
     'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"a": [1]}', '{a,"b,c"}', '1', 'x', NULL, 1, '(1,2)', '1 day', 0.5),
    (2, '7', '54321', NULL, 'NaN', NULL, '2024-01-02', false, NULL, NULL, NULL, '2', NULL, 9007199254740993, 2,
     NULL, NULL, 'NaN');
INSERT INTO "Order" VALUES (2, 1), (2, 2);
INSERT INTO line (customer_id, n, code) VALUES (2, 1, '007');
INSERT INTO hr.staff VALUES (1, NULL), (2, 1);
"""
PRIMARY_KEYS = {"customer": ["id"], "Order": ["customer_id", "n"], "line": ["id"], "unused": ["id"]}
FOREIGN_KEYS = {
    ("customer", "referrer", "customer"),
    ("Order", "customer_id", "customer"),
    ("line", "code", "customer"),
    ("line", "customer_id", "n", "Order"),
}


@pytest.fixture(scope="module")
def url():
    cluster = os.environ.get("KINWISE_TEST_POSTGRES")
    if not cluster:
        pytest.skip("KINWISE_TEST_POSTGRES names no PostgreSQL. Run the tests through .ci/with-postgres.")
    name = f"shop_{uuid4().hex}"
    url = make_url(cluster).set(database=name).render_as_string(hide_password=False)
    with psycopg.connect(cluster, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        with psycopg.connect(url) as database:
            database.execute(SHOP)
        yield url
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


def keys(schema):
    return (
        {name: table.get("primary_key") for name, table in schema["tables"].items()},
        {(link["table"], *link["columns"], link["references"]) for link in schema["foreign_keys"]},
    )


def test_a_database_arrives_with_its_keys_and_values(load, url, make_client, tmp_path):
    result = load("shop", url.replace("postgresql:", "postgres:"), "--json")

    assert result.exit_code == 0, result.output
    dataset = json.loads(result.stdout)
    assert keys(dataset) == (PRIMARY_KEYS, FOREIGN_KEYS)
    assert dataset["tables"]["line"]["columns"]["quantity"]["kind"] == "numeric"
    assert "['photo']" in dataset["warnings"][0]["detail"]
    with make_client(tmp_path / "data") as client:
        row = client.get("/v1/datasets/shop/tables/customer/rows").json()["items"][0]
    wanted = {"id": "9007199254740993", "code": "007", "zip": "12345", "active": True, "tier": "1", "50% off": 1}
    assert {name: row[name] for name in wanted} == wanted
    assert row["joined"].startswith("2024-03-01T10:00:00")


def test_the_copy_is_exact_and_of_one_moment(url, tmp_path):
    with psycopg.connect(url, autocommit=True) as other:

        def change(*_):
            other.execute("INSERT INTO unused DEFAULT VALUES")

        copy = copy_database(url, tmp_path, ["customer", "unused"], None, change)
        assert other.execute("DELETE FROM unused").rowcount == 1

    customer, unused = (pq.read_table(path).to_pydict() for _, path in copy.files)
    assert unused["id"] == []
    assert customer["note"] == ["", None]
    assert customer["spent"] == ["12345678901234567890.1234", None]
    assert customer["token"][0] == "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
    assert (json.loads(customer["extra"][0]), json.loads(customer["tags"][0])) == ({"a": [1]}, ["a", "b,c"])


def test_tables_and_a_schema_can_be_chosen_and_corrected(load, url, tmp_path):
    (tmp_path / "fix.json").write_text('{"tables": {"line": {"columns": {"twice": {"kind": "ignore"}}}}}')
    options = ["--table", "line", "--table", "active", "--schema", tmp_path / "fix.json"]

    some = json.loads(load("some", url, *options, "--json").stdout)
    staff = json.loads(load("hr", url, "--db-schema", "hr", "--json").stdout)

    assert (set(some["tables"]), some["foreign_keys"]) == ({"line", "active"}, [])
    assert some["tables"]["line"]["columns"]["twice"]["kind"] == "ignore"
    assert "key_left_out" in [warning["code"] for warning in some["warnings"]]
    assert keys(staff) == ({"staff": ["id"]}, {("staff", "boss", "staff")})
    assert "Did you mean 'line'?" in load("typo", url, "--table", "lines").stderr


@pytest.mark.parametrize("password", ["secret", "my@secret"])
def test_a_wrong_password_is_not_printed(load, url, password):
    result = load("shop", url.replace(make_url(url).password, password))

    assert result.exit_code == 1
    assert "secret" not in result.output


@pytest.mark.parametrize("options", [["--schema-only"], ["--clean"], ["--inserts", "--clean", "--if-exists"]])
def test_pg_dump_gives_the_same_keys(url, options):
    dump = subprocess.check_output(["pg_dump", *options, "--exclude-schema=hr", url], text=True)

    schema, notices = schema_from_ddl(dump, {})

    assert (keys(schema.model_dump()), notices) == ((PRIMARY_KEYS, FOREIGN_KEYS), [])


def test_a_dump_corrects_the_schema_of_a_stored_dataset(url, client):
    dump = subprocess.check_output(["pg_dump", "--schema-only", url])
    files = [("files", ("STAFF.csv", "ID,Boss\n1,\n2,1\n"))]
    client.post("/v1/datasets", data={"name": "hr", "schema": '{"foreign_keys": []}'}, files=files).raise_for_status()

    dataset = client.put("/v1/datasets/hr/schema", content=dump).raise_for_status().json()

    assert keys(dataset) == ({"STAFF": ["ID"]}, {("STAFF", "Boss", "STAFF")})
    assert "ddl_table_left_out" in [warning["code"] for warning in dataset["warnings"]]
