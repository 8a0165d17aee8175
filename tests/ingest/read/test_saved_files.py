"""A delimited file as people save it gives the clean file's table, or a message that names the cause."""

import gzip
import io

import duckdb
import pytest

from kinwise.errors import KinwiseError
from kinwise.ingest.limits import Limits, UnpackQuota
from kinwise.ingest.read.csv.file import stage_csv
from kinwise.settings import Settings
from kinwise_schemas.datasets import TableSchema
from tests.helpers.datasets import Shop, accepted, refused, table_schema

CLEAN = "id,town,price\n1,Nîmes,2.5\n2,Lyon,3\n"
TABLE = {"id": ["1", "2"], "town": ["Nîmes", "Lyon"], "price": ["2.5", "3"]}
LIMITS = Limits(Settings(max_unpacked_bytes=1 << 24, max_columns=9, max_cell_length=1000))


def brief(value):
    return ascii(value)[:40]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """A file's cells by column, and its origin."""
    scratch = tmp_path_factory.mktemp("scratch")

    def read(data, limits=LIMITS, **declared):
        file = io.BytesIO(data if isinstance(data, bytes) else data.encode())
        cells = stage_csv(cursor, "t", file, TableSchema(**declared), scratch, UnpackQuota(limits))
        rows = cursor.execute(f"SELECT {', '.join(cells.text.values())} FROM {cells.source} s").fetchall()
        return {name: [row[at] for row in rows] for at, name in enumerate(cells.text)}, cells.origin

    with duckdb.connect() as cursor:
        yield read


def codes(origin):
    return [warning.code for warning in origin.warnings]


@pytest.mark.parametrize(
    ("data", "found"),
    [
        (CLEAN, {}),
        ("\ufeff" + CLEAN, {}),
        *((CLEAN.replace(",", mark), {"delimiter": mark}) for mark in ";\t|"),
        ("sep=:\n" + CLEAN.replace(",", ":"), {"delimiter": ":", "header_row": 2}),
        *((f"\ufeff{CLEAN}".encode(name), {"encoding": "utf-16"}) for name in ("utf-16-le", "utf-16-be")),
        *((CLEAN.replace("\n", end), {}) for end in ("\r\n", "\r", "\r\r\n", ",\n", "\n\n", "\n  \n", "\n , ,\n")),
        (CLEAN.replace("\n", "\r\n", 2), {}),
        (CLEAN.replace("3\n", "3,,\n"), {}),
        (CLEAN + "\x1a", {}),
        (CLEAN.replace(",", ", "), {}),
        (CLEAN.replace(",", " , ").replace("Lyon", '"Lyon"'), {}),
        ("id|town |price\n1 |Nîmes|2.5\n2 |Lyon |3\n", {"delimiter": "|"}),
        ("".join(f",{line},\n" for line in CLEAN.splitlines()), {}),
        ("\n" + CLEAN, {"header_row": 2}),
        ("Sales\n\n" + CLEAN + "\n,,\n", {"header_row": 3}),
        ("Sales,,\n,,\n" + CLEAN, {"header_row": 3}),
        ("Exported:,2023-05-09\nBy:,Ann\n" + CLEAN, {"header_row": 3}),
        ("# one, two, three\n#four\n" + CLEAN, {"header_row": 3}),
        ("Sales, 2023\n" + CLEAN.replace(",", ";"), {"delimiter": ";", "header_row": 2}),
    ],
    ids=brief,
)
def test_a_saved_file_is_the_clean_table_and_says_what_was_found(read, data, found):
    table, origin = read(data)

    assert table == TABLE
    assert origin.model_dump(exclude_defaults=True, exclude={"reasons"}) == found
    assert origin.reasons.keys() == found.keys()


@pytest.mark.parametrize(
    ("text", "table"),
    [
        ("id,tags\n1,a|b|c\n2,d|e|f\n", {"id": ["1", "2"], "tags": ["a|b|c", "d|e|f"]}),
        ("id;tank.temp\n1;20,5\n2;21,75\n", {"id": ["1", "2"], "tank.temp": ["20,5", "21,75"]}),
        ("tags\na;b\nc;d\n", {"tags": ["a;b", "c;d"]}),
        ('"a;b"\nx;y\n', {"a;b": ["x;y"]}),
        ("price\n20,5\n3\n-1,25\n", {"price": ["20,5", "3", "-1,25"]}),
        ('n\n1\n\n2\n""\n\n \n', {"n": ["1", None, "2", None]}),
        ("My readings\n\nn\n1\n2\n", {"n": ["1", "2"]}),
        ("a,b\nx\0,y\0\n", {"a": ["x\0"], "b": ["y\0"]}),
        ('T\n\nid,a\n1,x\n2, "y,z" \n', {"id": ["1", "2"], "a": ["x", "y,z"]}),
        ("a;b\n", {"a": [], "b": []}),
        ("#,name\n#1,Ann\n", {"#": ["#1"], "name": ["Ann"]}),
        (",name\nx,Ann\ny,Bob\n", {"index": ["x", "y"], "name": ["Ann", "Bob"]}),
        (",index\n0,7\n", {"index_": ["0"], "index": ["7"]}),
        ("land,2019\n\nFR,NA\nDE,2\n", {"land": ["FR", "DE"], "2019": ["NA", "2"]}),
        ("item,weight\n\nnut,unknown\nbolt,2\n", {"item": ["nut", "bolt"], "weight": ["unknown", "2"]}),
        ('id,note\n1,"call\r\nlater"\n2,ok\n', {"id": ["1", "2"], "note": ["call\r\nlater", "ok"]}),
        ('id,note\n1,"say \\"hi\\", C:\\x"\n', {"id": ["1"], "note": ['say "hi", C:\\x']}),
        ('id,path\n1,"C:\\"\n', {"id": ["1"], "path": ["C:\\"]}),
        ('id,item\n1,5" nail\n2,a "b" c\n', {"id": ["1", "2"], "item": ['5" nail', 'a "b" c']}),
        ('zip,n\n="007",1\n"=""008""",=1+1\n', {"zip": ["007", "008"], "n": ["1", "=1+1"]}),
        ("id,hue\n1,red\n2, red \n", {"id": ["1", "2"], "hue": ["red", " red "]}),
    ],
    ids=brief,
)
def test_a_file_that_could_be_misread_is_read_quietly(read, text, table):
    cells, origin = read(text)

    assert (cells, codes(origin)) == (table, [])


@pytest.mark.parametrize(
    ("data", "table", "code", "words"),
    [
        (CLEAN.encode("cp1252"), TABLE, "guessed_encoding", "'Nîmes'"),
        (CLEAN + "\nFrom the shop's books\nin May, 2023\n", TABLE, "skipped_notes", "line 5 to line 6"),
        (CLEAN + ",,\nAll prices in euros,,\n", TABLE, "skipped_notes", "line 5"),
        (CLEAN + "(2 rows)\n", TABLE, "skipped_notes", "line 4"),
        ("a,b\n1,2\nIn euros,\n", {"a": ["1", "In euros"], "b": ["2", None]}, "note_as_row", "line 3"),
        ("Our staff\nname,town\nAnn,Lyon\n", {"name": ["Ann"], "town": ["Lyon"]}, "guessed_header", "line 2"),
        ("Full name\nLee, Ann\nRoy, Bo\n", {"Full name": ["Lee, Ann", "Roy, Bo"]}, "guessed_delimiter", "one column"),
        ("a,b;c\n1,5;2\n", {"a,b": ["1,5"], "c": ["2"]}, "guessed_delimiter", "','"),
        ("Report\n\nid,1,2\nx,3,4\n", {"id": ["x"], "1": ["3"], "2": ["4"]}, "guessed_header", "line 3"),
        ("id,,c\nkg,x,y\n1,2,3\n", {"kg": ["1"], "x": ["2"], "y": ["3"]}, "guessed_header", "line 2"),
        ("a b\n1 2\n", {"a b": ["1 2"]}, "guessed_delimiter", "spaces"),
    ],
    ids=brief,
)
def test_a_doubtful_reading_is_warned_of(read, data, table, code, words):
    cells, origin = read(data)

    assert (cells, codes(origin)) == (table, [code])
    assert words in origin.warnings[0].detail


@pytest.mark.parametrize(
    ("data", "code", "line"),
    [
        ("id,item\n1,nut\n2,bolt,long\n", "ragged_row", 3),
        ('Parts\n\nid;item\r\n1;"a\nb"\n\n2\n', "ragged_row", 7),
        ("name,n\nAnn,1\nBob Roy\n", "ragged_row", 3),
        ("name,n\nAnn,1\n\nA remark\nBob,2\n", "ragged_row", 4),
        ("name,town\nAnn,Lyon,x\nBob,Nice,y\n", "ragged_row", 2),
        ('a,b\n1,"x\n2,y\n', "invalid_csv", 2),
        ("a,,b\n1,2,3\n", "unnamed_column", 1),
        (" \n\n", "no_header", 1),
        ("a\né\n".encode() + (b"x" * 39 + b"\n") * 30_000 + b"\xe9\n", "invalid_encoding", 30_003),
        ("a,b\n1,2\n".encode("utf-16-le"), "invalid_encoding", 1),
        ("a,b\n1,2\n3," + "x" * 1001 + "\n4,5\n", "cell_too_long", 3),
        (b"a\n" + b"x" * (3 << 20), "cell_too_long", 2),
        ('a\n"' + ("x" * 999 + "\n") * 3000, "cell_too_long", 2),
        (",".join("abcdefghij"), "too_many_columns", None),
        (b"1\n" * (9 << 20), "unpacked_too_large", None),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isidentifier() else "",
)
def test_a_refusal_names_the_line_of_the_upload(read, data, code, line):
    with pytest.raises(KinwiseError) as refusal:
        read(data)

    assert (refusal.value.code, refusal.value.fields.get("line")) == (code, line)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_the_first_accent_may_come_late(read, encoding):
    table, _ = read(("id,town\r\n" + f"1,{'x' * 900}\r\n" * 2500 + "2,Nîmes\r\n").encode(encoding))

    assert (len(table["town"]), table["town"][-1]) == (2501, "Nîmes")


def test_a_cell_of_megabytes_is_read_within_the_limit(read):
    cell = "é," * (1 << 20)

    assert read(f'a,b\n1,"{cell}"\n', Limits(Settings(max_cell_length=len(cell))))[0] == {"a": ["1"], "b": [cell]}


def test_what_is_declared_wins(read):
    table, origin = read("x;y\na,b;c\nŁ,2;3\n".encode("cp1250"), encoding="cp1250", delimiter=",", header_row=2)

    assert table == {"a": ["Ł"], "b;c": ["2;3"]}
    assert origin.model_dump(exclude_defaults=True) == {}


@pytest.mark.parametrize(("text", "lines"), [("id,n\n1,a\n,\n1,b\n", [2, 4]), ('T\n\nid;n\n1;"a\n"\n1;b\n', [4, 6])])
def test_a_later_fault_names_the_line_of_the_upload(emptied_client, text, lines):
    assert refused(Shop(emptied_client).upload(table_schema(["id"]), t=text), "duplicate_key")["lines"] == lines


def test_a_declared_delimiter_that_splits_nothing_is_refused_with_the_one_that_does(emptied_client):
    shop = Shop(emptied_client)

    reply = shop.upload({"tables": {"t": {"delimiter": ";"}}}, t=CLEAN)

    assert refused(reply, "wrong_delimiter")["declare"] == {"delimiter": ","}


def test_a_tsv_file_is_tab_separated(emptied_client):
    file = ("t.TSV.gz", gzip.compress(CLEAN.replace(",", "\t").encode()))

    accepted(emptied_client.post("/v1/datasets", data={"name": "shop"}, files={"files": file}))

    assert Shop(emptied_client).column("t", "town") == TABLE["town"]
