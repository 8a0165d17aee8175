"""Syncing a dataset with a database or a folder, and writing tables back."""

import json
import os
import sqlite3
from collections import Counter
from contextlib import closing
from hashlib import sha256
from random import Random
from uuid import uuid4

import duckdb
import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sqlalchemy import make_url

import kinwise
from kinwise.client import differences
from kinwise.client.database.output import OutputTable
from tests.helpers import commands
from tests.helpers.datasets import accepted, refused

SHOP = """
CREATE TABLE customer (id INTEGER PRIMARY KEY, age INTEGER, town TEXT, y TEXT);
CREATE TABLE sale (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customer (id), price DOUBLE PRECISION);
"""
SHOP += "".join(f"INSERT INTO customer VALUES ({n}, {20 + n}, 't{n % 3}', 'c{int(n < 10)}');" for n in range(24))
SHOP += "".join(f"INSERT INTO sale VALUES ({n}, {n % 12}, {n}.5);" for n in range(30))
# Each column's type, and values for it. The first is the one that tells least of how the column is read.
AWKWARD = {
    "amount": ("DECIMAL(20, 4)", ["2", "0.1", "-1234567890123456.0001", "NULL"]),
    "ratio": ("DOUBLE PRECISION", ["3", "0.1", "1e300", "-0.0", "NULL"]),
    "seen": ("TIMESTAMPTZ", ["'2024-03-01 02:00:00+02'", "'2024-03-01 12:00:00.25-07'", "NULL"]),
    "day": ("DATE", ["'2024-02-29'", "'1999-01-01'", "NULL"]),
    "active": ("BOOLEAN", ["true", "false", "NULL"]),
    "note": ("TEXT", ["'1'", "''", "NULL", "'NA'", "' é:1 '", "'it''s\n\"x\"'"]),
    "big": ("BIGINT", ["1", "9007199254740993", "NULL"]),
}


class Database:
    def __init__(self, kind, url, connect):
        self.kind, self.url, self._connect = kind, url, connect

    def run(self, script):
        with closing(self._connect()) as connection:
            (connection.executescript if self.kind == "sqlite" else connection.execute)(script)

    def rows(self, query):
        with closing(self._connect()) as connection:
            return connection.execute(query).fetchall()


@pytest.fixture
def sqlite(tmp_path):
    return Database("sqlite", f"sqlite:///{tmp_path}/shop.db", lambda: sqlite3.connect(tmp_path / "shop.db"))


@pytest.fixture
def duck(tmp_path):
    return Database("duckdb", f"duckdb:///{tmp_path}/shop.duckdb", lambda: duckdb.connect(tmp_path / "shop.duckdb"))


@pytest.fixture
def postgres():
    if not (cluster := os.environ.get("KINWISE_TEST_POSTGRES")):
        pytest.skip("KINWISE_TEST_POSTGRES names no PostgreSQL. Run the tests through .ci/with-postgres.")
    name = f"s{uuid4().hex}"
    url = make_url(cluster).update_query_dict({"options": f"-csearch_path={name}"}).render_as_string(False)
    with psycopg.connect(cluster, autocommit=True) as admin:
        admin.execute(f"CREATE SCHEMA {name}")
        yield Database("postgres", url, lambda: psycopg.connect(url, autocommit=True))
        admin.execute(f"DROP SCHEMA {name} CASCADE")


@pytest.fixture(params=["sqlite", "duck", "postgres"])
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def site(make_site):
    with make_site() as site:
        yield site


@pytest.fixture
def api(site):
    with kinwise.Client(str(site.base_url), frames="arrow") as client:
        yield client
        for dataset in client.datasets():
            client.delete_dataset(dataset.name, cascade=True)


def contents(api, name):
    """A dataset's kinds, keys and rows, in no order."""
    dataset, found = api.dataset(name), {}
    for table, said in dataset.tables.items():
        rows = api.request("GET", f"datasets/{name}/tables/{table}/rows")["items"]
        kinds = [(column, said.columns[column].kind) for column in dataset.column_order[table]]
        found[table] = kinds, said.primary_key, Counter(repr(row | {"_row": 0}) for row in rows)
    return found, {(link.table, *link.columns, link.references) for link in dataset.foreign_keys}


def assert_level(api, source):
    api.load("fresh", source)
    assert contents(api, "shop") == contents(api, "fresh")
    api.delete_dataset("fresh")
    version, again = api.dataset("shop").version, api.sync("shop", source)
    assert (again.changed, again.version, api.dataset("shop").version) == (False, version, version)
    return again


def counts(table):
    return table.inserted, table.updated, table.deleted


def code_of(call, *arguments, **options):
    with pytest.raises(kinwise.KinwiseError) as caught:
        call(*arguments, **options)
    return caught.value.code


def train(api):
    api.train("m", dataset="shop", root="customer", target="y", algorithm="knn", progress=False)


def test_after_random_changes_a_dataset_equals_a_fresh_load(api, database, monkeypatch):
    monkeypatch.setattr(differences, "_BATCH_CELLS", 50)
    rng, columns = Random(database.kind), ", ".join(f"{name} {held}" for name, (held, _) in AWKWARD.items())
    usual = ", ".join(values[0] for _, values in AWKWARD.values())
    database.run(
        f"CREATE TABLE item (code TEXT, n INTEGER, {columns}, PRIMARY KEY (code, n));"
        + "CREATE TABLE log (a TEXT, b TEXT);"
        + "".join(f"INSERT INTO item VALUES ('0{n % 2}', {n}, {usual});" for n in range(30))
        + "INSERT INTO log VALUES ('x', 'y'), ('x', 'y'), ('x', 'y'), ('', NULL), ('xy', '');"
    )
    assert api.sync("shop", database.url).created

    for night in range(int(os.environ.get("KINWISE_TEST_EXAMPLES", 1))):
        before = {row[:2]: row for row in database.rows("SELECT code, n, ratio FROM item")}
        values = ", ".join(rng.choice(values) for _, values in AWKWARD.values())
        script = f"INSERT INTO item VALUES ('{rng.choice(['0', 'a,b'])}', {100 + night}, {values});"
        for name, (_, values) in AWKWARD.items():
            script += f"UPDATE item SET {name} = {rng.choice(values)} WHERE n % 13 = {rng.randrange(13)};"
        script += f"DELETE FROM item WHERE n = {rng.randrange(30)};"
        script += f"DELETE FROM log WHERE a = '{rng.choice('xz')}'; INSERT INTO log VALUES ('z', NULL), ('x', 'y');"
        database.run(script)
        after = {row[:2] for row in database.rows("SELECT code, n FROM item")}

        synced = api.sync("shop", database.url)

        item = synced.tables["item"]
        assert (item.inserted, item.deleted) == (len(after - before.keys()), len(before.keys() - after))
        assert synced.version == night + 2
        assert assert_level(api, database.url).tables["item"].sent <= 4


def test_a_difference_is_read_as_the_whole_would_be(api):
    def table(ratio, hour):
        times = pa.array([hour * 3600, 0, 86_400 * ratio], pa.timestamp("s"))
        return {"t": pa.table({"id": [1, 2, 3], "ratio": [0.5, 1.0, ratio], "at": times})}

    api.sync("shop", table(2, 9))
    for source, updated, sent in [(table(3, 9), 1, 3), (table(3, 0), 3, 3)]:
        synced = api.sync("shop", source).tables["t"]

        assert (synced.updated, synced.sent) == (updated, sent)
        assert_level(api, source)


def test_only_the_difference_is_sent_and_the_edits_of_others_are_seen(api, sqlite):
    sqlite.run(SHOP)
    api.load("shop", sqlite.url)
    sqlite.run("UPDATE customer SET age = 1 WHERE id = 3; DELETE FROM customer WHERE id = 20")
    api.upsert("shop", "customer", [{"id": 99, "age": 5}])
    pending = [[{"id": 4, "town": "elsewhere"}]]

    def edit_meanwhile(doing, _):
        if doing == "Comparing sale" and pending:
            api.upsert("shop", "customer", pending.pop())

    dry = api.sync("shop", sqlite.url, dry_run=True)
    synced = api.sync("shop", sqlite.url, progress=edit_meanwhile)

    assert (dry.changed, dry.version, counts(dry.tables["customer"])) == (True, 2, (0, 1, 2))
    assert (synced.version, counts(synced.tables["customer"]), synced.tables["customer"].sent) == (4, (0, 2, 2), 2)
    assert synced.tables["sale"].status == "unchanged"
    assert_level(api, sqlite.url)


def test_a_difference_must_fit_the_version_that_it_names(api, site):
    def send(base, removed):
        files = [("files", ("t.csv", "id,a,b\n9,c,\n")), ("removed", ("t", removed))]
        return site.post("/v1/datasets/shop/sync", files=files, data={"base": base} if base else {})

    def make():
        accepted(site.post("/v1/datasets/shop/sync", files={"files": ("t.csv", "id,a,b\n7,ab,\n8,x,y\n")}))
        return accepted(site.get("/v1/datasets/shop/digests"))["base"]

    digest, old = sha256(b"1:72:ab0:").digest()[:16], make()
    api.delete_dataset("shop")
    base = make()

    assert digest in site.get("/v1/datasets/shop/tables/t/digests").content
    refused(send(old, digest), "stale_difference", 409)
    refused(send(None, digest), "missing_field")
    refused(send(base, digest * 2), "invalid_difference")
    refused(send(base, digest + b"x"), "invalid_difference")
    assert accepted(send(base, digest))["version"] == 2
    assert api.rows("shop", "t")["id"].to_pylist() == [8, 9]


def test_the_sources_shape_is_followed_and_corrections_survive(api, sqlite):
    sqlite.run(SHOP)
    api.load("shop", sqlite.url)
    link = {"table": "sale", "columns": ["customer_id"], "references": "customer"}
    correction = {"tables": {"customer": {"columns": {"age": {"kind": "nominal"}}}}, "remove_foreign_keys": [link]}
    api.patch_schema("shop", correction)
    sqlite.run(
        "ALTER TABLE customer DROP COLUMN town; ALTER TABLE customer ADD COLUMN boss INTEGER REFERENCES customer;"
        "CREATE TABLE call (at TEXT, who INTEGER REFERENCES customer, PRIMARY KEY (who, at));"
        "INSERT INTO call VALUES ('a', 1); DELETE FROM sale WHERE id = 0"
    )

    some = api.sync("shop", sqlite.url, tables=["call"])
    customer = api.sync("shop", sqlite.url).tables["customer"]

    assert {name: table.status for name, table in some.tables.items()} == {"call": "added"}
    assert (customer.added_columns, customer.dropped_columns, counts(customer)) == (["boss"], ["town"], (0, 0, 0))
    tables, links = contents(api, "shop")
    assert (dict(tables["customer"][0])["age"], tables["call"][1]) == ("nominal", ["who", "at"])
    assert links == {("call", "who", "customer"), ("customer", "boss", "customer")}
    assert not api.sync("shop", sqlite.url).changed


def test_a_loss_is_refused_whole_unless_forced(api, sqlite):
    sqlite.run(SHOP)
    api.load("shop", sqlite.url)
    before = contents(api, "shop")

    for change, code in [("DELETE FROM sale", "table_emptied"), ("DROP TABLE sale", "table_gone")]:
        sqlite.run(f"{change}; UPDATE customer SET age = 2 WHERE id = 1")
        assert code_of(api.sync, "shop", sqlite.url) == code

    assert contents(api, "shop") == before
    assert counts(api.sync("shop", sqlite.url, force=True).tables["sale"]) == (0, 0, 30)
    assert api.sync("shop", sqlite.url).version == 2


def test_keys_that_the_source_takes_back_are_inferred(api, postgres):
    postgres.run(SHOP)
    api.load("shop", postgres.url)
    postgres.run("ALTER TABLE customer DROP CONSTRAINT customer_pkey CASCADE")

    assert api.sync("shop", postgres.url).changed
    assert_level(api, postgres.url)


def test_a_folders_rows_keep_their_numbers(api, tmp_path):
    (tmp_path / "log.csv").write_text("a,b\nx,1\nx,1\ny,2\nz,2\n")
    (tmp_path / "user.csv").write_text("id,age\n1,30\n2,41\n2,41\n")
    (tmp_path / "schema.json").write_text('{"tables": {"user": {"primary_key": ["id"]}}}')
    api.sync("shop", tmp_path)
    (tmp_path / "log.csv").write_text("a,b\ny,2\nx,1\nx,1\n")
    (tmp_path / "user.csv").write_text("id,age\n2,41\n2,41\n1,30\n")
    first = api.sync("shop", tmp_path).tables
    (tmp_path / "log.csv").write_text("a,b\nw,2\ny,2\nx,1\n")

    assert (first["user"].status, counts(first["log"])) == ("unchanged", (0, 0, 1))
    assert counts(api.sync("shop", tmp_path).tables["log"]) == (1, 0, 1)
    assert api.rows("shop", "log").to_pydict() == {"_row": [1, 3, 5], "a": ["x", "y", "w"], "b": [1, 2, 2]}
    assert_level(api, tmp_path)
    (tmp_path / "user.csv").write_text("id,age\n2,41\n1,30\n2,42\n")
    with pytest.raises(kinwise.KinwiseError, match="line 2 and line 4 both hold 2"):
        api.sync("shop", tmp_path)


def test_a_header_in_another_letter_case_keeps_its_corrections(api, tmp_path):
    (tmp_path / "user.csv").write_text("id,age,reason\n1,30,a\n2,41,b\n")
    api.sync("shop", tmp_path)
    api.patch_schema("shop", {"tables": {"user": {"columns": {"reason": {"kind": "ignore"}}}}})
    before = contents(api, "shop")
    (tmp_path / "user.csv").write_text("ID,Age,Reason\n1,30,a\n2,41,b\n")

    assert not api.sync("shop", tmp_path).changed
    assert contents(api, "shop") == before

    (tmp_path / "schema.json").write_text('{"tables": {"user": {"columns": {"Age": {"kind": "nominal"}}}}}')
    api.sync("shop", tmp_path)
    assert contents(api, "shop")[0]["user"][0] == [("id", "key"), ("Age", "nominal"), ("reason", "ignore")]


def test_a_models_nights(api, site, sqlite):
    sqlite.run(SHOP)
    sync, predict = ["sync", "shop", sqlite.url], ["predict", "m", "--output", sqlite.url, "--table", "risk"]

    def run(*arguments):
        return commands.run(*arguments, "--url", site.base_url).output

    assert "Loaded shop" in run(*sync)
    train(api)
    assert "Wrote 2 rows" in run(*predict, "--limit", 2)
    assert json.loads(run(*predict, "--explain", "--json"))["replaced"]
    wanted = api.predict_all("m", explain=True).to_pylist()
    assert sqlite.rows("SELECT * FROM risk ORDER BY id") == [tuple(row.values()) for row in wanted]
    assert api.write_predictions("m", sqlite.url, "risk").rows == 24
    assert "Nothing changed" in run(*sync)
    assert not api.model("m").stale

    sqlite.run("UPDATE customer SET town = id")
    assert api.sync("shop", sqlite.url).tables["customer"].updated == 24
    assert api.dataset("shop").tables["customer"].columns["town"].kind == "nominal"
    sqlite.run("ALTER TABLE customer DROP town")
    assert code_of(api.sync, "shop", sqlite.url) == "breaks_models"


def test_what_kinwise_wrote_is_never_read_in(api, database):
    database.run("CREATE TABLE t (id INTEGER PRIMARY KEY)")
    api.write_table(pa.table({"id": [1]}), database.url, "risk")

    for source in {database.url, database.url if database.kind == "postgres" else make_url(database.url).database}:
        assert set(api.load("shop", source, dry_run=True).tables) == {"t"}
    assert code_of(api.sync, "shop", database.url, tables=["risk"]) == "own_table"


def test_a_table_is_replaced_whole_or_not_at_all_and_its_views_survive(database, tmp_path):
    name, odd = 'a "b" %s :c?', "%(x)s :y"
    quoted, output = '"a ""b"" %s :c?"', OutputTable(database.url, name)
    first = pa.table(
        {"id": [1, 2], odd: ["", None], "at": pa.array([0, None], pa.timestamp("s")), "old": [True, False]}
    )
    pq.write_table(first, tmp_path / "first.parquet")
    output.write(tmp_path / "first.parquet")
    database.run(f'CREATE VIEW v AS SELECT id, "{odd}" FROM {quoted}')
    if database.kind == "postgres":
        database.run(f"GRANT SELECT ON {quoted} TO PUBLIC")
    second = pa.table({"id": [3], "new": [0.1]})

    def failing(table):
        yield from table.to_batches()
        raise KeyboardInterrupt

    for table in (first.slice(1), second):
        with pytest.raises(KeyboardInterrupt):
            output.write(pa.RecordBatchReader.from_batches(table.schema, failing(table)))
        assert database.rows("SELECT * FROM v ORDER BY id") == [(1, ""), (2, None)]
    assert str(database.rows(f'SELECT "at" FROM {quoted} WHERE id = 1')[0][0]) == "1970-01-01 00:00:00"
    written = output.write(second)

    assert [warning.code for warning in written.warnings] == ["empty_columns"]
    assert database.rows("SELECT * FROM v") == [(3, None)]
    assert Counter(*database.rows(f"SELECT * FROM {quoted}")) == Counter([3, 0.1, None])
    if database.kind == "postgres":
        assert database.rows(f"SELECT has_table_privilege('public', '{quoted}', 'SELECT')") == [(True,)]


def test_anothers_table_is_replaced_only_by_force(database):
    database.run(f"{SHOP} CREATE VIEW v AS SELECT 1 AS n")
    rows = pa.table({"id": [1], "p": [0.5]})

    assert (
        code_of(OutputTable(database.url, "sale" if database.kind == "postgres" else "SALE").write, rows)
        == "table_exists"
    )
    assert code_of(OutputTable(database.url, "v", force=True).write, rows) == "not_a_table"
    assert code_of(OutputTable(database.url, "customer", force=True).write, rows) == "table_referenced"
    assert database.rows("SELECT count(*) FROM sale") == [(30,)]
    OutputTable(database.url, "sale", force=True).write(rows)
    OutputTable(database.url, "sale").write(rows)
    assert database.rows("SELECT * FROM sale") == [(1, 0.5)]


@pytest.mark.parametrize(
    "spelling",
    [
        "{user}:s3cret@{place}",
        "{user}:my@s3cret?@{place}",
        "{user}@{place}?password=s3cret",
        "{user}@{place}?password=a@s3cret",
    ],
)
def test_a_wrong_password_is_never_shown(site, postgres, spelling, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text("id\n1\n")
    right = make_url(postgres.url)
    url = "postgresql://" + spelling.format(user=right.username, place=f"{right.host}:{right.port}/{right.database}")

    for arguments in (["sync", "shop", url], ["sync", url, "t.csv"], ["predict", "m", "--output", url, "--table", "t"]):
        result = commands.run(*arguments, "--json", "--url", site.base_url)

        assert result.exit_code == 1
        assert "s3cret" not in result.output


def test_a_right_password_is_neither_shown_nor_stored(postgres, tmp_path, caplog):
    caplog.set_level("DEBUG")
    postgres.run(SHOP)
    right, where = make_url(postgres.url), ["--data-dir", tmp_path]
    in_query = right._replace(password=None).update_query_dict({"password": right.password}).render_as_string(False)

    with kinwise.Client(data_dir=tmp_path) as client:
        results = [
            commands.run("sync", "shop", postgres.url, *where),
            commands.run("sync", "shop", in_query, "--json", *where),
        ]
        train(client)
        results += [
            commands.run("predict", "m", "--output", url, "--table", "risk", *where, *more)
            for url, more in ((postgres.url, []), (in_query, ["--json"]))
        ]

    assert [result.exit_code for result in results] == [0] * 4
    assert right.password not in "".join(result.output for result in results) + caplog.text
    assert not any(right.password.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
