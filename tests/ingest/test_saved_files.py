"""A file as people save it gives the clean file's table, or a message that names the cause."""

import gzip
import io
import json
import re
import sqlite3
import zipfile
from contextlib import closing

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.datasets import Shop, accepted, refused, table_schema

CLEAN = "id,day,ok,price\n1,2023-05-09,true,2.5\n2,2023-05-10 08:30,false,3\n"
ROWS = [
    {"_row": 1, "id": 1, "day": "2023-05-09", "ok": True, "price": 2.5},
    {"_row": 2, "id": 2, "day": "2023-05-10T08:30:00", "ok": False, "price": 3},
]


@pytest.fixture
def shop(emptied_client):
    return Shop(emptied_client)


def codes(description):
    return [warning["code"] for warning in description["warnings"]]


@pytest.mark.parametrize("text", [CLEAN.replace(",", " , "), CLEAN.replace("\n2", "\n,,,\n2") + ",,,\n\n"])
def test_padding_and_empty_rows_change_nothing(shop, text):
    assert codes(shop.create(t=text)) == []
    assert shop.rows("t") == ROWS


def test_a_fault_below_an_empty_row_names_its_own_line(shop):
    assert refused(shop.upload(table_schema(["id"]), t="id,n\n1,a\n,\n1,b\n"), "duplicate_key")["lines"] == [2, 4]


def test_a_tsv_file_is_tab_separated(shop):
    file = ("t.TSV.gz", gzip.compress(CLEAN.replace(",", "\t").encode()))

    accepted(shop.client.post("/v1/datasets", data={"name": "shop"}, files={"files": file}))

    assert shop.rows("t") == ROWS
    assert refused(shop.put_table("t", CLEAN), "wrong_delimiter")["declare"] == {"delimiter": ","}


@pytest.mark.parametrize(
    ("text", "code", "declare"),
    [
        *((CLEAN.replace(",", mark), "wrong_delimiter", {"delimiter": mark}) for mark in ";\t|"),
        ("Sales\n\n" + CLEAN, "misplaced_header", {"header_row": 3}),
        ("Sales,,,\n,,,\n" + CLEAN, "misplaced_header", {"header_row": 3}),
        ("\n" + CLEAN, "misplaced_header", {"header_row": 2}),
        ("Sales, 2023\n" + CLEAN.replace(",", ";"), "wrong_delimiter", {"delimiter": ";", "header_row": 2}),
    ],
)
def test_a_refusal_gives_the_declaration_that_reads_the_file(shop, text, code, declare):
    assert refused(shop.upload(t=text), code)["declare"] == declare

    shop.create({"tables": {"t": declare}}, t=text)

    assert shop.rows("t") == ROWS


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("id,tags\n1,a|b|c\n2,d|e|f\n", ["id", "tags"]),
        ("tags\na;b\nc;d\n", ["tags"]),
        ('"a;b"\nx;y\n', ["a;b"]),
        ("name,town\nAnn,Lyon,,,\nBob,Nice,,,\n", ["name", "town"]),
        ("zip,version\n04100,1.2.3\n75001,1.10.0\n", ["zip", "version"]),
    ],
)
def test_a_clean_file_that_resembles_a_faulty_one_is_read_quietly(shop, text, names):
    assert codes(shop.create(t=text)) == []
    assert list(shop.kinds("t")) == names


def zipped(name):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(name, CLEAN)
    return file.getvalue()


def test_another_format_is_named(shop):
    pq.write_table(pa.table({"a": [1]}), parquet := io.BytesIO())
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE t (a)")
        sqlite = database.serialize()
    files = [
        ("spreadsheet", zipped("[Content_Types].xml")),
        ("zip", zipped("t.csv")),
        ("Parquet", parquet.getvalue()),
        ("SQLite", sqlite),
        ("JSON", json.dumps(ROWS, indent=1)),
        ("JSON", gzip.compress(b'{"a": 1}\n{"a": 2}\n')),
        ("HTML", "<!DOCTYPE html>\n<p>"),
    ]

    for name, data in files:
        assert name in refused(shop.upload(t=data), "unsupported_format")["detail"]


def test_large_exponents_are_numbers(shop):
    shop.create(t="n\n1e100\n-2.5E+300\n")

    assert shop.column("t", "n") == [1e100, -2.5e300]


@pytest.mark.parametrize(
    ("cells", "code", "values"),
    [
        (["20,5", "NA", "3"], "numbers_as_text", [20.5, None, 3]),
        (["1", "-", "3"], "numbers_as_text", [1, None, 3]),
        (["007.50", "012.00"], "numbers_as_text", [7.5, 12]),
        (["03/04/2022", "25/04/2022"], "dates_as_text", ["2022-04-03", "2022-04-25"]),
        (["4/25/22 1:05 PM"], "dates_as_text", ["2022-04-25T13:05:00"]),
        (["2022-04-03", "never", "2022-04-25"], "dates_as_text", ["2022-04-03", None, "2022-04-25"]),
        (["20220403"], "dates_as_numbers", ["2022-04-03"]),
    ],
)
def test_a_warning_gives_the_declaration_that_reads_the_column(shop, cells, code, values):
    (warning,) = shop.create(t="date\n" + "".join(f'"{cell}"\n' for cell in cells))["warnings"]
    declaration = json.loads(re.search(r"\{.*?\}", warning["detail"])[0])

    assert warning["code"] == code
    assert codes(accepted(shop.put_schema(table_schema(date=declaration)))) == []
    assert shop.column("t", "date") == values


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        ("d\n03/04/2022\n", "dates_as_text", '"%d/%m/%Y"} or {"kind": "datetime", "format": "%m/%d/%Y"'),
        ('n\n"1,234.5"\n$3\n', "numbers_as_text", "thousands"),
        ("n\n" + "1\n" * 600 + "#DIV/0!\n", "numbers_as_text", "'#DIV/0!' in row 601"),
        ("id,n\n" + "1,\n" * 600 + "2,5%\n", "numbers_as_text", "'5%' in row 601"),
        ("day\n45055\n", "dates_as_numbers", "spreadsheet"),
        ("hue\nred\nred \n", "padded_values", "'red '"),
        ("1,Ann,2.5\n2,Bob,3\n", "data_as_header", "header_row"),
        ("name,n\nAnn,1\nBob,2\nTotal,3\n", "total_row", "'Total'"),
    ],
    ids=lambda value: value[:20],
)
def test_a_doubtful_reading_is_warned_of(shop, text, code, words):
    (warning,) = shop.create(t=text)["warnings"]

    assert warning["code"] == code
    assert words in warning["detail"]


def test_a_declared_kind_settles_a_doubt(shop):
    assert codes(shop.create(table_schema(d={"kind": "nominal"}), t="d\n03/04/2022\n")) == []


def test_tables_with_no_foreign_keys_are_warned_of_until_that_is_declared(shop):
    assert codes(shop.create(a=CLEAN, b=CLEAN)) == ["unlinked_tables"]
    assert codes(accepted(shop.put_schema({"foreign_keys": []}))) == []
