"""A table reads the same however it is cut into pieces, and wherever those are held."""

import csv
import io
import json
import random
from datetime import date
from itertools import product

import duckdb
import pyarrow as pa
import pytest

from kinwise.ingest.columns.parser import typed_select
from kinwise.ingest.keys import checks
from kinwise.ingest.limits import Limits, UnpackQuota
from kinwise.ingest.read import spool, staging
from kinwise.ingest.read.csv import pieces
from kinwise.ingest.read.csv.file import stage_csv
from kinwise.ingest.read.narrow import narrowed
from kinwise.settings import Settings
from kinwise.tables.layout import Column
from kinwise_schemas.datasets import TableSchema
from tests.helpers.datasets import Shop

ODD = [
    "",
    "007",
    "-0",
    "+5",
    "0x1F",
    "0xFFFFFFFFFF",
    "1.0",
    "-",
    "5-",
    " 5",
    "9" * 10,
    "9" * 16,
    "é",
    "a,b",
    'a"b',
    "a\nb",
]
ODD += ["2023-02-29", "0000-01-01", "2020-1-1", "2020-01-01 10:00"]
PLACES = {
    "table": {},
    "memory": {"_HELD_ROWS": 0},
    "files": {"_HELD_BYTES": 0, "_FILE_BYTES": 0},
}


@pytest.fixture(params=PLACES)
def in_small_pieces(request, monkeypatch):
    monkeypatch.setattr(pieces, "_PIECE_BYTES", 200)
    monkeypatch.setattr(pieces, "_PIECE_BYTES_PER_COLUMN", 1)
    monkeypatch.setattr(staging, "_BATCH_CELLS", 2)
    for name, value in PLACES[request.param].items():
        monkeypatch.setattr(spool, name, value)


@pytest.fixture(scope="module")
def cursor():
    with duckdb.connect(config={"threads": 1}) as cursor:
        yield cursor


def staged(cursor, scratch, text):
    quota = UnpackQuota(Limits(Settings()))
    return stage_csv(cursor, "t", io.BytesIO(text.encode()), TableSchema(), scratch, quota)


def read_back(cursor, cells):
    return cursor.execute(f"SELECT {', '.join([cells.number, *cells.text.values()])} FROM {cells.source} s").fetchall()


@pytest.mark.parametrize("usual", ["-12", "2024-02-29"])
def test_only_cells_that_come_back_as_they_were_are_narrowed(usual):
    assert narrowed(pa.array([None, usual])).type != pa.string()
    for odd, text_type in product(filter(None, ODD), (pa.string(), pa.large_string())):
        cells = pa.array(["x", usual, None, odd], text_type)[1:]
        assert narrowed(cells).cast(text_type).equals(cells), odd


def test_a_file_in_pieces_has_the_cells_that_were_written(in_small_pieces, cursor, tmp_path):
    rng = random.Random(0)
    for end in ("\n", "\r\n", "\r") * 2:
        rows = [[str(n), str(rng.randint(-9, 99)), str(date(2020, 1, n)), "", "word"] for n in range(1, 30)]
        for odd in rng.sample(ODD, 4):
            rng.choice(rows[5:-1])[rng.randrange(1, 5)] = odd.replace("\n", end)
        file = io.StringIO()
        csv.writer(file, lineterminator=end).writerows([["id", "count", "day", "rare", "note"], *rows])

        cells = staged(cursor, tmp_path, file.getvalue())

        assert cells.typed("id", "BIGINT")
        assert read_back(cursor, cells) == [(n, *(cell or None for cell in row)) for n, row in enumerate(rows, 1)]
        assert cells.first("count", 29) == [row[1] or None for row in rows]


def test_a_stray_quote_in_a_later_piece_is_kept(in_small_pieces, cursor, tmp_path):
    rows = [f"{n},nail" for n in range(1, 60)] + ['60,5" nail', '61,6" nail']

    cells = staged(cursor, tmp_path, "\n".join(["id,name", *rows]))

    assert [f"{key},{name}" for _, key, name in read_back(cursor, cells)] == rows


def test_later_rows_may_bring_a_column_and_change_another(in_small_pieces, client):
    rows = [{"id": 1, "code": 7}, {"id": 2, "code": 8}, {"id": 10**12, "code": "x", "day": "2024-01-02"}]
    shop = Shop(client)

    shop.create(t="\n".join(map(json.dumps, rows)))

    assert shop.rows("t") == [{"day": None} | row | {"code": str(row["code"])} for row in rows]


def test_a_number_is_stored_with_its_text_unless_it_gives_that_back(cursor, tmp_path):
    rng = random.Random(0)
    texts = [f"{rng.choice((-1, 1)) * 10 ** rng.uniform(-7, 11):.{rng.randrange(13)}f}" for _ in range(3000)]
    cells = staged(cursor, tmp_path, "\n".join(["id,x", *(f"1,{text}" for text in texts)]))
    column = Column("x", "numeric", "DOUBLE", 1)

    stored = cursor.execute(f"SELECT v1, {column.cell_sql('t')} FROM ({typed_select(cells, [column], {})}) t")

    assert stored.fetchall() == [(float(text), text) for text in texts]


@pytest.mark.parametrize(
    ("keys", "differ"),
    [([1, 2, 3, 4], True), ([1, 2, 2, 3], False), ([4, 1, 3, 2], True), ([3, 4, 1, 3], False), ([1, 2, None], False)],
)
def test_keys_are_compared_across_batches(cursor, monkeypatch, keys, differ):
    monkeypatch.setattr(checks, "_BATCH_ROWS", 2)
    cursor.register("keys", pa.table({"n": keys}))

    assert checks.all_differ(cursor, "n", "keys") == differ
