"""A folder of part files is one table, and a database is read with its log."""

import gzip
import sqlite3
from contextlib import closing

import pyarrow as pa
import pytest

from kinwise.folders import find_parts
from tests.helpers.datasets import accepted, refused
from tests.helpers.files import parquet, send, zipped
from tests.helpers.models import warned

FIRST, SECOND = parquet({"id": [1, 2], "x": [1.0, 2.0]}), parquet({"id": [3], "x": [1.234]})
EMPTY = parquet({"id": pa.array([], pa.int64()), "x": pa.array([], pa.float64())})
ROWS = [{"id": 1, "x": 1}, {"id": 2, "x": 2}, {"id": 3, "x": 1.234}]
FOLDERS = {
    "spark": {
        "out/sale/_SUCCESS": "",
        "out/sale/.part-00000-7c1e-c000.snappy.parquet.crc": "crc",
        "out/sale/_temporary/0/part-00003-7c1e-c000.snappy.parquet": FIRST,
        "out/sale/part-00000-7c1e-c000.snappy.parquet": EMPTY,
        "out/sale/part-00001-7c1e-c000.snappy.parquet": FIRST,
        "out/sale/part-00002-7c1e-c000.snappy.parquet": SECOND,
    },
    "dask": {"sale.parquet/_metadata": EMPTY, "sale.parquet/n10.parquet": SECOND, "sale.parquet/n9.parquet": FIRST},
    "no folder": {"data_0.parquet": FIRST, "data_1.parquet": SECOND},
    "csv": {
        "sale/part-00000.csv": "",
        "sale/part-00001.csv": "id,x\n",
        "sale/part-00002.csv.gz": gzip.compress(b"id,x\n1,1\n2,2\n"),
        "sale/part-00003.csv": "x,id\n1.234,3\n",
    },
    "json": {"sale/part-00000.json": '{"id":1,"x":1}\n{"id":2,"x":2}', "sale/part-00001.json": '{"id":3,"x":1.234}'},
}


@pytest.mark.parametrize("name", FOLDERS)
def test_a_folder_of_parts_is_one_table(shop, name):
    description = accepted(send(shop, {"sale.zip": zipped(FOLDERS[name])}))

    assert (list(description["tables"]), description["warnings"], shop.rows("sale")) == (["sale"], [], ROWS)


def test_parts_may_be_sent_one_by_one_or_replace_a_table(shop):
    accepted(send(shop, {"part-00000.parquet": FIRST, "part-00001.parquet": SECOND, "_SUCCESS": ""}))
    accepted(shop.put_table("sale", zipped(FOLDERS["no folder"])))

    assert shop.rows("data") == shop.rows("sale") == ROWS


def test_partitions_become_columns_and_uneven_parts_are_named(shop):
    files = {
        "sale/year=2023/town=A%2FB%3D1 c/x.parquet": FIRST,
        "sale/year=2024/town=__HIVE_DEFAULT_PARTITION__/y.parquet": parquet({"id": [3], "note": ["new"]}),
        "customer.csv": "id\n1\n",
    }

    description = accepted(send(shop, {"x.zip": zipped(files)}))

    assert set(description["tables"]) == {"sale", "customer"}
    assert shop.rows("sale")[1:] == [
        {"id": 2, "x": 2, "year": 2023, "town": "A/B=1 c", "note": None},
        {"id": 3, "x": None, "year": 2024, "town": None, "note": "new"},
    ]
    assert "parts_differ" in warned(description)


def test_parts_with_no_header_lose_no_row(shop):
    first = "".join(f"{n},Lyon,2024-01-0{n},{n}.5\n" for n in range(1, 7))
    files = {"sale/part-00000.csv": first, "sale/part-00001.csv": "7,Nice,2024-01-07,7.5\n"}

    assert "no_header" in warned(accepted(send(shop, {"x.zip": zipped(files)})))
    assert shop.column("sale", "column_1") == [1, 2, 3, 4, 5, 6, 7]


def test_a_bad_part_is_named(shop):
    files = {"sale/part-0.csv": "id,x\n1,2\n", "sale/part-1.csv": "name,town\nAl,Lyon\n"}

    assert "part-1.csv" in refused(send(shop, {"x.zip": zipped(files)}), "parts_differ")["detail"]
    files["sale/part-1.csv"] = 'id,x\n1,2\n2,"3\n'
    assert "part-1.csv" in refused(send(shop, {"x.zip": zipped(files)}), "invalid_csv")["detail"]


@pytest.mark.parametrize(
    "paths",
    [
        ["tpch/part.csv", "tpch/partsupp.csv", "tpch/_SUCCESS"],
        ["x/2023.csv", "x/2024.csv"],
        ["x/data_1.csv", "x/data_2.csv"],
        ["x/day=1/customer.csv", "x/day=1/order.csv"],
        ["x.parquet/customer.parquet", "x.parquet/order.parquet"],
    ],
)
def test_tables_side_by_side_are_no_parts(paths):
    assert find_parts(paths) == {}


@pytest.mark.parametrize("sign", ["_delta_log/00000.json", "metadata/v2.metadata.json", ".hoodie/hoodie.properties"])
def test_a_table_that_keeps_its_old_files_is_refused(shop, sign):
    files = {f"sale/{sign}": "{}", "sale/part-00000.parquet": FIRST}

    assert "'sale'" in refused(send(shop, {"x.zip": zipped(files)}), "unsupported_format")["detail"]


@pytest.mark.parametrize("is_zipped", [True, False])
def test_a_sqlite_log_that_is_sent_along_is_read(shop, tmp_path, is_zipped):
    (folder := tmp_path / "app").mkdir()
    with closing(sqlite3.connect(folder / "x.db")) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (id); INSERT INTO t VALUES (1), (2)")
        files = {path.name: path.read_bytes() for path in folder.iterdir()}

    refused(send(shop, {"x.db-wal": files["x.db-wal"]}), "unsupported_format")
    description = accepted(send(shop, {"x.zip": zipped(files)} if is_zipped else files))

    assert (shop.column("t", "id"), description["warnings"]) == ([1, 2], [])
