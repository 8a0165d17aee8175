"""The same data gives the same table in every format, and what a format adds is kept or named."""

import gzip
import json
import sqlite3
from contextlib import closing
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal

import pyarrow as pa
import pytest

from kinwise.ingest.read import json_stream, staging
from tests.helpers.datasets import Shop, accepted, refused
from tests.helpers.files import parquet, send, sqlite, workbook, zipped
from tests.helpers.models import warned

CSV = "id,zip,price,day,paid,town\n1,04100,1.234,2024-01-05,true,Nîmes\n2,4100,2,2024-02-25,false,\n"
NAMES = ["id", "zip", "price", "day", "paid", "town"]
ROWS = [[1, "04100", 1.234, date(2024, 1, 5), True, "Nîmes"], [2, "4100", 2.0, date(2024, 2, 25), False, None]]
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
COLUMNS = {name: [record[name] for record in RECORDS] for name in NAMES}
JSON = json.dumps(RECORDS, default=str)
SQLITE = sqlite(
    "CREATE TABLE t (id INTEGER, zip TEXT, price REAL, day DATE, paid BOOLEAN, town TEXT);"
    "INSERT INTO t VALUES (1, '04100', 1.234, '2024-01-05', 1, 'Nîmes'), (2, '4100', 2, '2024-02-25', 0, NULL)"
)
SAVED = {
    "t.parquet": parquet(COLUMNS),
    "t.pq": parquet(COLUMNS, use_dictionary=False, row_group_size=1),
    "t.parquet.gz": gzip.compress(parquet(COLUMNS)),
    "t.json": JSON,
    "t.JSON": JSON.encode("utf-16"),
    "t.json.gz": gzip.compress(json.dumps({"data": RECORDS}, default=str).encode()),
    "t.txt": json.dumps(COLUMNS, default=str),
    "t.jsonl": "\n".join(json.dumps(record, default=str) for record in RECORDS),
    "t.xlsx": workbook(Sheet1=[NAMES, *ROWS], Sheet2=[]),
    "titled.xlsx": workbook(t=[[], [None, "Sales"], [], *([None, *row] for row in [NAMES, ROWS[0], [], ROWS[1]])]),
    "any.db": SQLITE,
    "any.zip": zipped({"../../x/t.csv.gz": gzip.compress(CSV.encode()), "__MACOSX/._t.csv": "", ".DS_Store": ""}),
    "twice.zip": zipped({"inner.zip": zipped({"a.sqlite": SQLITE})}),
}
DDL = "CREATE TABLE A (K int PRIMARY KEY);\nCREATE TABLE b (owner int REFERENCES A (K), n int);"
LINKED = {"a.csv": "k\n1\n2\n", "b.csv": "owner,n\n1,5\n1,6\n"}


def links(description):
    return [(link["table"], link["columns"], link["references"]) for link in description["foreign_keys"]]


def content(shop):
    return shop.kinds("t"), shop.rows("t")


def origin(shop, table):
    with shop.read() as snapshot:
        return snapshot.state.origins[table]


@pytest.fixture(scope="module")
def clean(module_client):
    shop = Shop(module_client, "clean")
    shop.create(t=CSV)
    return content(shop)


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("name", SAVED)
def test_each_format_gives_the_table_of_the_clean_file(clean, shop, name):
    assert list(accepted(send(shop, {name: SAVED[name]}))["tables"]) == ["t"]
    assert content(shop) == clean


@pytest.mark.parametrize("name", ["t.parquet", "t.jsonl", "t.xlsx", "any.db"])
def test_a_table_is_replaced_and_updated_from_any_format(clean, shop, name):
    shop.create({"tables": {"t": {"primary_key": ["id"]}}}, t="id\n9\n")

    accepted(shop.put_table("t", SAVED[name]))

    assert accepted(shop.upsert("t", SAVED[name]))["unchanged"] == 2
    assert content(shop) == clean


def test_of_several_tables_the_one_so_named_is_taken(shop):
    shop.create(t="n\n5\n5\n")
    book = workbook(T=[["n"], [1]], u=[["n"], [2]])

    accepted(shop.put_table("t", book))

    assert shop.column("t", "n") == [1]
    refused(shop.put_table("v", book), "several_tables")


def test_typed_numbers_join_a_column_with_decimal_commas(shop):
    shop.create(t="id;x\n1;20,5\n2;21,75\n")

    accepted(shop.upsert("t", parquet({"id": [3], "x": [1.234]})))

    assert shop.column("t", "x") == [20.5, 21.75, 1.234]


def test_an_update_from_json_lines_keeps_what_a_row_leaves_out(shop):
    shop.create({"tables": {"t": {"primary_key": ["id"]}}}, t="id,a,b\n1,x,y\n2,x,y\n")

    accepted(shop.upsert("t", '{"id": 1, "a": null}\n{"id": 2, "b": "z"}\n'))

    assert shop.rows("t") == [{"id": 1, "a": None, "b": "y"}, {"id": 2, "a": "x", "b": "z"}]


def test_parquet_types_are_read_exactly(shop):
    columns = {
        "big": (pa.array([2**63 + 1], pa.uint64()), str(2**63 + 1)),
        "code": (["012"], "012"),
        "money": ([Decimal("1.250")], 1.25),
        "single": (pa.array([0.1], pa.float32()), 0.1),
        "zoned": ([datetime(2024, 1, 1, 12, 30, tzinfo=timezone(timedelta(hours=2)))], "2024-01-01T10:30:00"),
        "nanos": (pa.array([datetime(2024, 1, 1)], pa.timestamp("ns")), "2024-01-01"),
        "clock": ([time(9, 30)], "09:30:00"),
        "span": ([timedelta(minutes=2)], 120),
        "level": (pa.array(["low"]).dictionary_encode(), "low"),
        "tags": ([["a", "b"]], '["a", "b"]'),
        "pairs": (pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8())), '[["a", 1]]'),
        "blob": ([b"\xff\x00"], "ff00"),
        "endless": ([float("inf")], None),
        "nothing": ([None], None),
    }
    data = parquet({name: cells for name, (cells, _) in columns.items()} | {"at": [{"town": "Lyon"}]})

    description = accepted(send(shop, {"t.parquet": data}))

    expected = {name: value for name, (_, value) in columns.items()} | {"at.town": "Lyon"}
    assert {name: shop.rows("t")[0][name] for name in expected} == expected
    assert warned(description) >= {"nested_values", "binary_values", "infinite_values"}


def test_json_is_flattened_across_batches_and_keeps_its_spelling(shop, monkeypatch):
    monkeypatch.setattr(json_stream, "_CHUNK", 7)
    monkeypatch.setattr(staging, "_BATCH_CELLS", 1)
    text = '[{"n": 1.50, "at": null}, {"n": 1e2, "at": {"town": "Lyon \\u00e9 and more"}, "tags": [1.0, {"a": true}]}]'

    description = accepted(send(shop, {"t.json": text}, '{"tables": {"t": {"columns": {"n": {"kind": "nominal"}}}}}'))

    assert [{name: row[name] for name in description["tables"]["t"]["columns"]} for row in shop.rows("t")] == [
        {"n": "1.50", "at.town": None, "tags": None},
        {"n": "1e2", "at.town": "Lyon é and more", "tags": '[1.0, {"a": true}]'},
    ]
    assert "nested_values" in warned(description)


def test_an_object_of_lists_is_several_tables(shop):
    description = accepted(send(shop, {"x.json": '{"a": [{"n": 1}], "b": [{"m": 2}], "made": "today"}'}))

    assert list(description["tables"]) == ["a", "b"]
    assert "skipped_values" in warned(description)


def test_lone_sheets_of_one_name_are_named_after_their_files(shop):
    book = workbook(Export=[["n"], [1]])

    assert list(accepted(send(shop, {"a.xlsx": book, "b.xlsx": book}))["tables"]) == ["a", "b"]


def test_a_sheet_of_notes_is_left_out(shop):
    description = accepted(send(shop, {"x.xlsx": workbook(About={"A1": "Sales", "C3": "In euros"}, t=[["n"], [1]])}))

    assert list(description["tables"]) == ["t"]
    assert "skipped_sheet" in warned(description)


def test_a_sheet_names_its_errors_and_its_rows(shop):
    book = workbook(t=[["Stock list"], [], ["id", "n"], [1, "#DIV/0!"], [], [1, 2.5]])

    problem = refused(send(shop, {"x.xlsx": book}, '{"tables": {"t": {"primary_key": ["id"]}}}'), "duplicate_key")
    description = accepted(send(shop, {"x.xlsx": book}))

    assert all(f"row {row}" in problem["detail"] for row in (4, 6))
    assert shop.column("t", "n") == [None, 2.5]
    assert "error_cells" in warned(description)


def test_sqlite_gives_its_keys_whatever_their_case(shop, tmp_path):
    with closing(sqlite3.connect(tmp_path / "x.db")) as database:
        database.executescript(
            'PRAGMA journal_mode = WAL; CREATE TABLE "A b" (K INTEGER PRIMARY KEY AUTOINCREMENT, mixed, photo BLOB);'
            'CREATE TABLE c (Owner REFERENCES "a B" (k), lost REFERENCES gone); CREATE VIEW v AS SELECT 1;'
            "CREATE VIRTUAL TABLE words USING fts5(word);"
            """INSERT INTO "A b" VALUES (1, 2.5, x'ff'), (2, 'x', NULL); INSERT INTO c VALUES (2, 1)"""
        )

    description = accepted(send(shop, {"x.db": (tmp_path / "x.db").read_bytes()}))

    assert list(description["tables"]) == ["A b", "c"]
    assert links(description) == [("c", ["Owner"], "A b")]
    assert shop.column("A b", "mixed") == ["2.5", "x"]
    assert warned(description) >= {"unusable_key", "binary_values"}


def test_chinook_has_its_tables_and_keys(shop, shared_data):
    description = accepted(send(shop, {"chinook.sqlite": (shared_data / "chinook" / "chinook.sqlite").read_bytes()}))

    assert len(description["tables"]) == len(links(description)) == 11
    assert sum(len(origin(shop, table).foreign_keys) for table in description["tables"]) == 11


def test_a_zip_brings_its_schema_and_names_what_it_leaves_out(shop):
    others = {"README.txt": "a,b", "logo.png": b"\x89PNG", "task.json": '{"root": "a"}', "notes.txt": "Hello, you"}

    description = accepted(send(shop, {"x.zip": zipped(LINKED | others | {"db/schema.sql": DDL})}))

    skipped = [warning["detail"] for warning in description["warnings"] if warning["code"] == "skipped_file"]
    assert (list(description["tables"]), links(description)) == (["a", "b"], [("b", ["owner"], "a")])
    assert {detail.split("'")[1] for detail in skipped} == set(others)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_schema_may_be_ddl(shop, encoding):
    assert links(accepted(send(shop, LINKED, DDL.encode(encoding)))) == [("b", ["owner"], "a")]
    assert links(accepted(shop.client.put(f"{shop.url}/schema", content='{"foreign_keys": []}'.encode(encoding)))) == []
    assert links(accepted(shop.client.put(f"{shop.url}/schema", content=DDL.encode(encoding)))) == [
        ("b", ["owner"], "a")
    ]


@pytest.mark.parametrize(
    "schema",
    [
        "CREATE TABLE t (clé int PRIMARY KEY, n int)".encode("cp1252"),
        '{"tables": {"t": {"primary_key": ["clé"]}}}'.encode("cp1252"),
        "CREATE TABLE t (clé int PRIMARY KEY, n blob); INSERT INTO t VALUES (1, '".encode() + b"\x81\xff');",
    ],
    ids=["ddl in cp1252", "json in cp1252", "dump with binary rows"],
)
def test_a_schemas_names_keep_their_accents(shop, schema):
    description = accepted(send(shop, {"t.csv": "n,clé\n1,7\n1,5\n"}, schema))

    assert (description["tables"]["t"]["primary_key"], description["warnings"]) == (["clé"], [])


def test_ddl_makes_an_empty_dataset(shop):
    assert list(accepted(shop.client.put(f"{shop.url}/schema", content=DDL))["tables"]) == ["A", "b"]


def encrypted():
    data = bytearray(zipped({"t.csv": CSV}))
    data[data.index(b"PK\x01\x02") + 8] |= 1
    return bytes(data)


BAD = [
    ("t.parquet", SAVED["t.parquet"][:-20], "invalid_parquet"),
    ("t.xlsx", SAVED["t.xlsx"][:-200], "invalid_workbook"),
    ("t.xls", b"\xd0\xcf\x11\xe0" + bytes(600), "invalid_workbook"),
    ("t.db", SQLITE[:100] + b"\xff" * 5000, "invalid_sqlite"),
    ("t.zip", SAVED["any.zip"][:-30], "invalid_zip"),
    ("t.zip", encrypted(), "encrypted_file"),
    ("t.zip", zipped({"README.md": "Hello"}), "no_tables"),
    ("t.zip", zipped({"a/t.csv": CSV, "b/t.csv": CSV}), "duplicate_table"),
    ("t.docx", zipped({"[Content_Types].xml": ""}), "unsupported_format"),
    ("t.pdf", b"%PDF-1.7", "unsupported_format"),
    ("t.json", JSON[:-5], "invalid_json"),
    ("t.json", '[{"a": 1, "a": 2}]', "invalid_json"),
    ("t.json", '[{"a": {"b": 1}, "a.b": 2}]', "duplicate_column"),
    ("t.json", '[{"a": "\\ud800"}]', "invalid_encoding"),
    ("t.json", "[1, 2]", "invalid_value"),
    ("t.json", "[]", "no_columns"),
]


@pytest.mark.parametrize(("name", "data", "code"), BAD, ids=[code for _, _, code in BAD])
def test_a_bad_file_is_refused_with_its_cause(shop, name, data, code):
    refused(send(shop, {name: data}), code)
