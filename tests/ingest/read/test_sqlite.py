"""SQLite files as apps write them."""

import random
import sqlite3
from contextlib import closing

import pytest

from kinwise.ingest.read.sqlite.connection import connect, refusal
from tests.helpers.datasets import accepted, refused
from tests.helpers.files import send, sqlite
from tests.helpers.uploads import codes, warned

UUID = "00112233-4455-6677-8899-aabbccddeeff"


def app_database(script):
    """A database written by an app that has collations and a function of its own."""
    with closing(sqlite3.connect(":memory:")) as database:
        for name in ("LOCALIZED", "UNICODE"):
            database.create_collation(name, lambda a, b: (a < b) - (a > b))
        database.create_function("own", 1, lambda value: value, deterministic=True)
        database.executescript(script)
        return database.serialize()


def listed(kind, name, sql):
    """SQL that adds a definition which this SQLite would not accept."""
    return f"PRAGMA writable_schema = ON; INSERT INTO sqlite_master VALUES ('{kind}', '{name}', '{name}', 0, '{sql}');"


def load(shop, script, schema=None):
    return accepted(send(shop, {"app.db": app_database(script)}, schema))


def links(dataset):
    return {(link["table"], *link["columns"], link["references"]) for link in dataset["foreign_keys"]}


def test_stored_columns_load_and_virtual_ones_are_named(shop):
    dataset = load(
        shop,
        """CREATE TABLE t (id INTEGER PRIMARY KEY, size AS (json_extract(body, '$.size')), body TEXT,
            kept AS (own(json_extract(body, '$.size'))) STORED, mine AS (own(id)) REFERENCES t);
        CREATE INDEX by_size ON t (size); INSERT INTO t (body) VALUES ('{"size": 7}')""",
    )

    assert shop.rows("t") == [{"id": 1, "body": '{"size": 7}', "kept": 7}]
    assert [detail.split("'")[3] for detail in warned(dataset, "generated_column")] == ["size", "mine"]
    assert "(mine)" in warned(dataset, "unusable_key")[0]


@pytest.mark.parametrize("layout", ["", "WITHOUT ROWID", "STRICT"])
def test_an_apps_collations_and_functions_are_not_needed(shop, layout):
    dataset = load(
        shop,
        f"""CREATE TABLE t (name TEXT COLLATE LOCALIZED PRIMARY KEY, town TEXT COLLATE UNICODE DEFAULT (own('Oslo')),
            n INT CHECK (own(n) > 0)) {layout};
        CREATE INDEX a ON t (town, n); CREATE INDEX b ON t (own(n)) WHERE own(town) > '';
        INSERT INTO t (name, n) VALUES ('Åsa', 1), ('Bo', 2)""",
    )

    assert sorted(tuple(row.values()) for row in shop.rows("t")) == [("Bo", "Oslo", 2), ("Åsa", "Oslo", 1)]
    assert (dataset["tables"]["t"]["primary_key"], codes(dataset)) == (["name"], [])


def test_what_is_not_the_owners_data_is_left_out_and_named(shop):
    dataset = load(
        shop,
        """CREATE TABLE android_metadata (locale); CREATE TABLE room_master_table (id); CREATE VIEW recent AS SELECT 1;
        CREATE VIRTUAL TABLE old USING fts4(body); CREATE VIRTUAL TABLE area USING rtree(id, a, b);
        CREATE TABLE note_content (body); CREATE VIRTUAL TABLE note USING fts5(body, content='note_content');
        CREATE TABLE note_tag (tag); CREATE TABLE near_rowids (id);"""
        + listed("table", "near", "CREATE VIRTUAL TABLE near USING vec0(v float[4])")
        + listed("table", "later", "CREATE TABLE later (n => 1)")
        + listed("trigger", "newer", "CREATE TRIGGER newer WITH NEW SYNTAX"),
    )

    named = {name for detail in warned(dataset, "skipped_table") for name in detail.split("'")}
    assert set(dataset["tables"]) == {"note_content", "note_tag"}
    assert named >= {"android_metadata", "room_master_table", "recent", "old", "area", "note", "near", "later"}


def test_a_view_that_is_listed_as_a_table_is_not_run(shop):
    data = sqlite(listed("table", "t", "CREATE VIEW t AS SELECT 1 AS n"))

    refused(send(shop, {"app.db": data}), "unsupported_sqlite")


def test_declared_types_say_what_cells_mean(shop):
    moment = "2024-03-01T10:00:00"
    columns = {
        "iso DATETIME": ("'2024-03-01 10:00:00'", moment),
        "seconds DATETIME": ("1709287200", moment),
        "millis TIMESTAMP": ("1709287200000", moment),
        "nanos TIMESTAMP": ("1709287200000000000", moment),
        "ticks DATETIME": ("638448840000000000", moment),
        "julian DATETIME": ("julianday('2024-03-01 10:00')", moment),
        "day DATE": ("julianday('1850-03-01')", "1850-03-01"),
        "digits DATE": ("20240301", "2024-03-01"),
        "vague DATE": ("12", 12),
        "said DATETIME": ("1709287200", 1709287200),
        "paid BOOLEAN": ("1", True),
        "sent BOOLEAN": ("'false'", False),
        "words TEXT": ("CAST('Nîmes' AS BLOB)", "Nîmes"),
        "latin TEXT": ("CAST(x'4eee6d6573' AS TEXT)", "N\ufffdmes"),
    }
    values = ", ".join(sql for sql, _ in columns.values())

    dataset = load(
        shop,
        f"CREATE TABLE t ({', '.join(columns)}); INSERT INTO t VALUES ({values})",
        '{"tables": {"t": {"columns": {"said": {"kind": "numeric"}}}}}',
    )

    expected = {name.split()[0]: value for name, (_, value) in columns.items()}
    assert {name: shop.rows("t")[0][name] for name in expected} == expected
    assert "'latin'" in warned(dataset, "invalid_text")[0]
    assert "'vague'" in warned(dataset, "dates_as_numbers")[0]


def test_one_column_may_hold_times_in_several_ways(shop):
    load(
        shop,
        """CREATE TABLE t (at DATETIME, born DATE);
        INSERT INTO t VALUES ('2024-03-01 12:00', 86400000), (1709294400, 946684800000), (2460371, -86400000)""",
    )

    assert shop.column("t", "at") == ["2024-03-01T12:00:00"] * 3
    assert shop.column("t", "born") == ["1970-01-02", "2000-01-01", "1969-12-31"]


def test_core_data_counts_from_2001(shop):
    dataset = load(
        shop,
        """CREATE TABLE Z_PRIMARYKEY (Z_ENT); CREATE TABLE Z_METADATA (Z_UUID); CREATE TABLE ACHANGE (Z_PK);
        CREATE TABLE ZNOTE (Z_PK INTEGER PRIMARY KEY, ZMADE TIMESTAMP); INSERT INTO ZNOTE VALUES (1, 730980000)""",
    )

    assert (list(dataset["tables"]), shop.column("ZNOTE", "ZMADE")) == (["ZNOTE"], ["2024-03-01T10:00:00"])


def test_blobs_serve_as_keys(shop):
    blob = f"x'{UUID.replace('-', '')}'"

    dataset = load(
        shop,
        f"""CREATE TABLE a (id BLOB PRIMARY KEY); CREATE TABLE b (hash BLOB PRIMARY KEY, owner BLOB REFERENCES A);
        INSERT INTO a VALUES ({blob}); INSERT INTO b VALUES (x'ff01', {blob})""",
    )

    assert (shop.rows("a"), shop.rows("b")) == ([{"id": UUID}], [{"hash": "ff01", "owner": UUID}])
    assert (links(dataset), codes(dataset)) == ({("b", "owner", "a")}, [])


def test_a_rowid_that_is_referred_to_becomes_a_column(shop):
    dataset = load(
        shop,
        """CREATE TABLE a (name); CREATE TABLE b (k INTEGER PRIMARY KEY); CREATE TABLE c (name);
        CREATE TABLE d (k PRIMARY KEY) WITHOUT ROWID;
        CREATE TABLE t (w REFERENCES a (ROWID), x REFERENCES b (oid), y INT REFERENCES c, z REFERENCES d (rowid));
        INSERT INTO a (rowid, name) VALUES (7, 'Ann'); INSERT INTO b VALUES (8); INSERT INTO c VALUES ('Bo');
        INSERT INTO t VALUES (7, 8, 1, 1)""",
    )

    assert (shop.rows("a"), shop.rows("b")) == ([{"rowid": 7, "name": "Ann"}], [{"k": 8}])
    assert links(dataset) == {("t", "w", "a"), ("t", "x", "b"), ("t", "y", "c")}
    assert "(z)" in warned(dataset, "unusable_key")[0]


@pytest.mark.parametrize("encoding", ["UTF-16le", "UTF-16be"])
def test_a_database_may_be_utf16(shop, encoding):
    load(shop, f"PRAGMA encoding = '{encoding}'; CREATE TABLE été (clé PRIMARY KEY); INSERT INTO été VALUES ('東京')")

    assert shop.rows("été") == [{"clé": "東京"}]


def test_a_file_in_wal_mode_says_that_rows_may_be_elsewhere(shop, tmp_path):
    path = tmp_path / "app.db"
    with closing(sqlite3.connect(path)) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (n); INSERT INTO t VALUES (1)")
        problem = refused(send(shop, {"app.db": path.read_bytes()}), "no_tables")

    dataset = accepted(send(shop, {"app.db": path.read_bytes()}))

    assert "-wal" in problem["detail"]
    assert (shop.column("t", "n"), codes(dataset)) == ([1], ["wal_mode"])


@pytest.mark.parametrize("lost", [10, 4096])
def test_a_file_that_is_cut_short_is_damaged(shop, lost):
    data = sqlite("CREATE TABLE t (n); INSERT INTO t VALUES (1)")

    refused(send(shop, {"app.db": data[:-lost]}), "invalid_sqlite")


def test_other_errors_name_their_own_cause(tmp_path):
    (tmp_path / "secret.db").write_bytes(bytes(range(256)) * 16)
    with closing(sqlite3.connect(":memory:")) as database, pytest.raises(sqlite3.Error) as full:
        database.executescript("PRAGMA max_page_count = 1; CREATE TABLE t (n)")

    with pytest.raises(Exception, match="encrypted"), connect("secret.db", tmp_path / "secret.db"):
        pass
    with pytest.raises(Exception, match="server failed"), connect("gone.db", tmp_path / "gone.db"):
        pass
    assert refusal("app.db", full.value).status == 507


def test_a_log_is_joined_to_a_database_with_a_generated_column(shop, tmp_path):
    path = tmp_path / "app.db"
    with closing(sqlite3.connect(path)) as database:
        database.executescript(
            "PRAGMA journal_mode = WAL; CREATE TABLE t (n, body, size AS (json_extract(body, '$.size')));"
            "PRAGMA wal_checkpoint; INSERT INTO t VALUES (7, '{}')"
        )
        accepted(send(shop, {each.name: each.read_bytes() for each in (path, tmp_path / "app.db-wal")}))

    assert shop.column("t", "n") == [7]


def test_an_encrypted_file_is_named_as_such(shop):
    refused(send(shop, {"app.db": random.Random(0).randbytes(8192)}), "encrypted_file")
