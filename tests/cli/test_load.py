import json
import shutil
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing

import duckdb
import pandas as pd
import pytest

DDL = """
CREATE TABLE Customer (id int PRIMARY KEY, zip varchar(5));
CREATE TABLE "[red]sale" (id int PRIMARY KEY, buyer int REFERENCES customer, amount real);
"""


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "shop"
    folder.mkdir()
    (folder / "customer.csv").write_text("id,zip\n1,12345\n2,54321\n")
    (folder / "[red]sale.csv").write_text("id,buyer,amount\n1,1,2.5\n2,1,3\n3,2,4\n")
    (folder / "notes.md").write_text("# Notes")
    return folder


def test_a_folder_and_its_ddl_load_into_a_data_directory(load, folder, make_client, tmp_path):
    (folder / "schema.sql").write_text(DDL)

    result = load("shop", folder)

    assert result.exit_code == 0, result.output
    for words in ("Loaded shop: 2 tables, 5 rows.", "[red]sale (buyer)", "notes.md"):
        assert words in result.stdout
    with make_client(tmp_path / "data") as client:
        assert client.get("/v1/datasets/shop").json()["tables"]["customer"]["columns"]["zip"]["kind"] == "nominal"


def test_a_dry_run_stores_nothing_and_a_refusal_exits_with_1(load, folder):
    assert "Nothing was stored" in load("shop", folder, "--dry-run").stdout
    assert json.loads(load("shop", folder / "customer.csv", "--json").stdout)["tables"]["customer"]["rows"] == 2

    again = load("shop", folder, "--json")

    assert (again.exit_code, again.stdout) == (1, "")
    assert "'shop'" in again.stderr


def test_a_server_is_reached_by_url_and_key(load, folder, make_site, monkeypatch, tmp_path):
    monkeypatch.setenv("KINWISE_API_KEY", "sesame")
    with make_site(tmp_path / "served") as server:
        refused = load("shop", folder, "--url", server.base_url, "--api-key", "wrong")
        loaded = load("shop", folder, KINWISE_URL=str(server.base_url))
        in_use = load("other", folder, "--data-dir", tmp_path / "served", KINWISE_URL=str(server.base_url))

        assert server.get("/v1/datasets/shop", headers={"Authorization": "Bearer sesame"}).is_success
    assert (refused.exit_code, loaded.exit_code, in_use.exit_code) == (1, 0, 1)
    assert "key" in refused.stderr
    assert "served" in in_use.stderr


def test_no_server_is_one_sentence(load, folder):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        result = load("shop", folder, "--url", f"127.0.0.1:{reserved.getsockname()[1]}")

    assert result.exit_code == 1
    assert "kinwise serve" in result.stderr


@pytest.mark.parametrize(
    "more", [["absent.csv"], ["--table", "a"], ["postgres:/me:secret@host/db"], ["--schema", "no"]]
)
def test_a_mistake_in_the_arguments_exits_with_2(load, folder, more):
    result = load("shop", folder, *more)

    assert result.exit_code == 2
    assert "secret" not in result.output


def test_a_missing_driver_is_named(load, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)

    assert ".[postgres]" in load("shop", "postgres:///shop").stderr


def test_sqlite_is_copied_whatever_its_columns_hold(load, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        database.executescript(f"""{DDL}
            INSERT INTO customer VALUES (1, '007'); INSERT INTO "[red]sale" VALUES (1, 1, 'free'), (2, 1, 2.5);""")

    dataset = json.loads(load("shop", f"sqlite:///{tmp_path}/shop.db", "--json").stdout)

    assert {name: table["rows"] for name, table in dataset["tables"].items()} == {"Customer": 1, "[red]sale": 2}
    assert [(link["columns"], link["references"]) for link in dataset["foreign_keys"]] == [(["buyer"], "Customer")]


def loaded(result):
    """The rows of each table, and the warnings of what is left out."""
    assert result.exit_code == 0, result.output
    dataset = json.loads(result.stdout)
    left_out = [each for each in dataset["warnings"] if each["code"] in ("files_left_out", "skipped_file", "wal_mode")]
    return {name: table["rows"] for name, table in dataset["tables"].items()}, left_out


def test_folders_of_parts_are_tables(load, tmp_path):
    lake = tmp_path / "lake"
    lake.mkdir()
    pd.DataFrame({"id": range(6), "year": [2023, 2024] * 3}).to_parquet(lake / "sale.parquet", partition_cols=["year"])
    with duckdb.connect() as database:
        database.execute(f"COPY (SELECT range id, id % 2 k FROM range(4)) TO '{lake}/visit' (PARTITION_BY k)")
    (lake / "visit" / "_SUCCESS").touch()
    (lake / "town.csv").write_text("name\nLyon\n")

    assert loaded(load("a", lake, "--json")) == ({"town": 1, "sale": 6, "visit": 4}, [])
    assert loaded(load("b", lake / "visit", "--json")) == ({"visit": 4}, [])
    assert loaded(load("c", *lake.glob("*/*/*"), "--json")) == ({"sale": 6, "visit": 4}, [])

    (lake / "visit" / "_delta_log").mkdir()
    (lake / "visit" / "_delta_log" / "0.json").touch()
    for sources in ([lake], [lake / "visit" / "k=0"], lake.glob("visit/k*/*")):
        assert "Delta Lake" in load("d", *sources).stderr


def test_a_databases_log_is_read_with_it(load, tmp_path):
    live, copied = tmp_path / "live", tmp_path / "copied"
    live.mkdir()
    with closing(sqlite3.connect(live / "app")) as lite, duckdb.connect(live / "shop.duckdb") as duck:
        lite.executescript("PRAGMA journal_mode = WAL; CREATE TABLE a (id); INSERT INTO a VALUES (1), (2)")
        duck.execute("CREATE TABLE b (id INT); CHECKPOINT; INSERT INTO b VALUES (1), (2), (3)")
        shutil.copytree(live, copied, ignore=shutil.ignore_patterns("*-shm"))

        assert loaded(load("a", live / "app", "--json")) == ({"a": 2}, [])
    assert loaded(load("closed", live / "app", "--json")) == ({"a": 2}, [])
    before = {path: path.read_bytes() for path in copied.iterdir()}
    assert loaded(load("b", copied, "--json")) == ({"a": 2, "b": 3}, [])
    assert {path: path.read_bytes() for path in copied.iterdir()} == before


def test_help_imports_nothing_heavy():
    code = "import sys, kinwise.cli.main; print({'duckdb', 'fastapi', 'httpx2', 'sqlalchemy'} & set(sys.modules))"

    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
