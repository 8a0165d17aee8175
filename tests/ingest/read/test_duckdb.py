"""A DuckDB file gives its stored tables and keys, and nothing else."""

import pytest

from tests.helpers.datasets import Shop, accepted, refused
from tests.helpers.files import duckdb_file, send
from tests.helpers.models import warned


def test_the_tables_of_every_schema_come_with_their_keys(shop):
    data = duckdb_file("""
        CREATE TABLE "A b" (x INT, K VARCHAR PRIMARY KEY, Mail VARCHAR UNIQUE);
        CREATE TABLE c (Owner VARCHAR REFERENCES "a B" (k), sent VARCHAR REFERENCES "A b" (mail));
        CREATE SCHEMA old; CREATE TABLE old.c (a INT, b INT, PRIMARY KEY (b, a));
        CREATE TABLE old.d (p INT, q INT, FOREIGN KEY (p, q) REFERENCES old.c (b, a));
        INSERT INTO "A b" VALUES (1, 'k', 'm'); INSERT INTO c VALUES ('k', 'm'); INSERT INTO old.c VALUES (1, 2);
    """)

    description = accepted(send(shop, {"x.db": data}))

    tables, links = description["tables"], description["foreign_keys"]
    assert {name: table["rows"] for name, table in tables.items()} == {"A b": 1, "c": 1, "old.c": 1, "d": 0}
    assert (tables["A b"]["primary_key"], tables["old.c"]["primary_key"]) == (["K"], ["b", "a"])
    assert {(link["table"], *link["columns"], link["references"], *link["referenced_columns"]) for link in links} == {
        ("c", "Owner", "A b", "K"),
        ("c", "sent", "A b", "Mail"),
        ("d", "p", "q", "old.c", "b", "a"),
    }


def test_every_type_loads_at_its_extremes(shop):
    query = "SELECT * EXCLUDE (large_enum, geometry), 12::VARIANT AS any_type, [2::HUGEINT << 125] AS sums"
    accepted(send(shop, {"x.duckdb": duckdb_file(f"CREATE TABLE t AS {query} FROM test_all_types()")}))

    low, high, _ = shop.rows("t")
    assert (low["hugeint"], high["uhugeint"]) == (str(-(2**127)), str(2**128 - 1))
    assert (low["union"], high["bit"], high["any_type"], high["sums"]) == ("Frank", "10101", 12, f'["{2**126}"]')
    assert (high["struct.a"], high["time_tz"], high["date"]) == (42, "24:00:00-15:59:59", None)


def test_nothing_in_the_file_is_run(shop, tmp_path):
    (tmp_path / "private.txt").write_text("sesame")
    data = duckdb_file(f"""
        CREATE VIEW v AS SELECT content FROM read_text('{tmp_path}/private.txt');
        CREATE TABLE t (
            n INT, "é, (" DECIMAL(4, 1) DEFAULT [1, -2][1], a AS (current_setting('allowed_directories')),
            b VARCHAR GENERATED ALWAYS AS ('It''s AS ' || n), c DOUBLE AS (n), d AS (1),
            kept INT DEFAULT 1, note VARCHAR DEFAULT error('It was run')
        );
        INSERT INTO t (n, note) VALUES (1, 'x');
        CREATE MACRO strlen(x) AS error('It was run');
        CREATE MACRO duckdb_tables() AS TABLE SELECT error('It was run');
    """)

    description = accepted(send(shop, {"x.duckdb": data}))

    assert {name: list(table["columns"]) for name, table in description["tables"].items()} == {
        "t": ["n", "é, (", "kept", "note"]
    }
    assert warned(description) >= {"skipped_views", "skipped_column"}


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize(
    ("setting", "code"),
    [
        ({"max_unpacked_bytes": 2_000_000}, "unpacked_too_large"),
        ({"max_tables": 1}, "too_many_tables"),
        ({"max_columns": 1}, "too_many_columns"),
    ],
)
def test_the_limits_hold(make_client, tmp_path, setting, code):
    data = duckdb_file("CREATE TABLE a AS SELECT 1 n, repeat('x', 1000) s FROM range(5000); CREATE TABLE b (n INT)")

    with make_client(tmp_path / "data", **setting) as client:
        refused(send(Shop(client), {"x.duckdb": data}), code, 413)


def test_a_damaged_file_is_refused_with_no_path_of_the_server(shop):
    data = duckdb_file("CREATE TABLE t AS SELECT 1 AS n")

    assert "/" not in refused(send(shop, {"x.duckdb": data[:20_000]}), "invalid_duckdb")["detail"]
