"""Every type of the typed formats arrives right, or is named in a warning."""

import io
import json
import struct
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from kinwise.ingest.read.arrow_times import period_starts
from tests.helpers.datasets import Shop, accepted
from tests.helpers.files import as_csv, duckdb_file, duckdb_parquet, parquet, send, sqlite, workbook

TOKEN = "0f8fad5b-d9cb-469f-a165-70867728950e"
# Each column's type in DuckDB, its values, and the kind and the values that it is to have.
EVERY = {
    "id": ("INTEGER", [1, 2], "key", [1, 2]),
    "count": ("SMALLINT", [-3, None], "numeric", [-3, None]),
    "ratio": ("DOUBLE", [1.234, 2.0], "numeric", [1.234, 2]),
    "single": ("FLOAT", [0.1, 2.5], "numeric", [0.1, 2.5]),
    "money": ("DECIMAL(12, 2)", [Decimal("19.90"), Decimal("5.00")], "numeric", [19.9, 5]),
    "income": ("VARCHAR", ["41250", "39000"], "numeric", [41250, 39000]),
    "share": ("VARCHAR", ["12.5%", "NA"], "numeric", [12.5, None]),
    "agent": ("VARCHAR", ["007", "12"], "nominal", ["007", "12"]),
    "zip": ("VARCHAR", ["75001", "69002"], "nominal", ["75001", "69002"]),
    "paid": ("BOOLEAN", [True, False], "boolean", [True, False]),
    "day": ("DATE", [date(2024, 1, 5), date(9999, 12, 31)], "datetime", ["2024-01-05", "9999-12-31"]),
    "seen": ("TIMESTAMP", [datetime(2024, 1, 5, 9, 30, 1), None], "datetime", ["2024-01-05T09:30:01", None]),
    "zoned": ("VARCHAR", ["2024-01-05T09:30:00+02:00", None], "datetime", ["2024-01-05T07:30:00", None]),
    "clock": ("TIME", [time(9, 30), time(23, 59, 59)], "nominal", ["09:30:00", "23:59:59"]),
    "token": ("UUID", [TOKEN, None], "nominal", [TOKEN, None]),
    "size": ("ENUM('S', 'M')", ["S", "M"], "nominal", ["S", "M"]),
    "town": ("VARCHAR", ["Nîmes", None], "nominal", ["Nîmes", None]),
    "blank": ("VARCHAR", [None, None], "nominal", [None, None]),
}
ROWS = list(zip(*(values for _, values, _, _ in EVERY.values()), strict=True))


def sql_value(value):
    return "NULL" if value is None else str(value) if isinstance(value, int | float | Decimal) else f"'{value}'"


COLUMNS = ", ".join(f"{name} {held}" for name, (held, *_) in EVERY.items())
VALUES = ", ".join(f"({', '.join(map(sql_value, row))})" for row in ROWS)
SCRIPT = f"CREATE TABLE t ({COLUMNS}); INSERT INTO t VALUES {VALUES}"
CASTS = ", ".join(f"{name}::{held} AS {name}" for name, (held, *_) in EVERY.items())
WRITERS = {
    "t.csv": lambda: as_csv([list(EVERY), *ROWS]),
    "t.json": lambda: json.dumps([dict(zip(EVERY, row, strict=True)) for row in ROWS], default=str),
    "t.xlsx": lambda: workbook(t=[list(EVERY), *ROWS]),
    "t.parquet": lambda: parquet({name: values for name, (_, values, *_) in EVERY.items()}),
    "t.pq": lambda: duckdb_parquet(f"SELECT {CASTS} FROM (VALUES {VALUES}) v({', '.join(EVERY)})"),
    "t.sqlite": lambda: sqlite(SCRIPT.replace("ENUM('S', 'M')", "TEXT")),
    "t.duckdb": lambda: duckdb_file(SCRIPT),
}


@pytest.fixture
def read(module_client):
    """Uploads a file, and gives its one table's description, columns and the columns that each warning names."""

    def upload(name, data):
        shop = Shop(module_client, f"d{len(module_client.get('/v1/datasets?limit=1000').json()['items'])}")
        description = accepted(send(shop, {name: data}))
        table, rows = description["tables"]["t"], shop.rows("t")
        columns = {column: [row[column] for row in rows] for column in table["columns"]}
        named = {
            (warning["code"], column)
            for warning in description["warnings"]
            for column in columns
            if repr(column) in warning["detail"]
        }
        return table, columns, named

    return upload


def kinds(table):
    return {name: column["kind"] for name, column in table["columns"].items()}


def saved(frame, **options):
    data = io.BytesIO()
    frame.to_parquet(data, **options)
    return data.getvalue()


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("name", WRITERS)
def test_a_table_of_every_type_is_the_same_in_every_format(read, name):
    table, columns, named = read(name, WRITERS[name]())

    assert columns == {column: values for column, (*_, values) in EVERY.items()}
    assert kinds(table) == {column: kind for column, (_, _, kind, _) in EVERY.items()}
    assert (table["primary_key"], named) == (["id"], set())


@pytest.mark.parametrize("name", ["t.parquet", "t.duckdb"])
def test_duckdbs_types_arrive_from_its_parquet_and_its_own_file(read, name):
    cases = {
        "day": ("['2024-03-01', 'infinity', '-infinity']::DATE[]", ["2024-03-01", None, None]),
        "ends": ("['0001-01-01 10:00:00', 'infinity', NULL]::TIMESTAMP[]", ["0001-01-01T10:00:00", None, None]),
        "far": ("['2024-03-01', '20000-01-01', '0044-03-15 (BC)']::DATE[]", ["2024-03-01", None, None]),
        "zoned": ("['2024-03-01 10:00:00+02']::TIMESTAMPTZ[]", ["2024-03-01T08:00:00", None, None]),
        "nanos": ("['2024-03-01 10:00:00.123456789']::TIMESTAMP_NS[]", ["2024-03-01T10:00:00.123456", None, None]),
        "took": ("['90 minutes', '26 hours', '2 days']::INTERVAL[]", [5400, 93600, 172800]),
        "term": ("['1 month', '1 year', NULL]::INTERVAL[]", [2592000, 31557600, None]),
        "waits": ("[[INTERVAL 1500 MILLISECOND, NULL], [], NULL]", ["[1.5, null]", "[]", None]),
        "tiny": ("[0, 0.0000001, 100]::DECIMAL(38, 10)[]", [0, 1e-7, 100]),
        "store_id": ("[7, 7, 10]::DECIMAL(38, 10)[]", ["7", "7", "10"]),
        "big": ("[18446744073709551615]::UBIGINT[]", ["18446744073709551615", None, None]),
        "body": ("""['{"a": 1}']::JSON[]""", ['{"a": 1}', None, None]),
        "pair": ("[[0.1, 2], [0, 0], [0, 0]]::FLOAT[2][]", ["[0.1, 2]", "[0, 0]", "[0, 0]"]),
        "days": (
            "[MAP {'a': DATE 'infinity', 'b': DATE '2024-03-01'}]",
            ['[["a", null], ["b", "2024-03-01"]]', None, None],
        ),
        "items": (
            f"[[{{'u': '{TOKEN}'::UUID, 'ok': true}}, NULL]]",
            [f'[{{"u": "{TOKEN}", "ok": true}}, null]', None, None],
        ),
        "photo": (r"['\xFF\x00']::BLOB[]", ["ff00", None, None]),
    }
    select = ", ".join(f"unnest({values}) AS {column}" for column, (values, _) in cases.items())
    query = f"SELECT {select}, {{'job': {{'took': INTERVAL 1 HOUR}}}} AS last, 'POINT(1 2)'::GEOMETRY AS place"
    script = f"CREATE TABLE t AS {query}"

    table, columns, named = read(name, duckdb_parquet(query) if name == "t.parquet" else duckdb_file(script))

    assert {column: columns[column] for column in cases} == {column: values for column, (_, values) in cases.items()}
    assert columns["last.job.took"] == [3600] * 3
    assert {kinds(table)[column] for column in ("day", "ends", "far")} == {"datetime"}
    assert named == {
        *(("infinite_values", column) for column in ("day", "ends", "days")),
        *(("nested_values", column) for column in ("waits", "pair", "days", "items")),
        *(("binary_values", column) for column in ("photo", "place")),
        ("far_times", "far"),
        ("nanoseconds", "nanos"),
        ("month_intervals", "term"),
    }


def test_arrows_types_arrive(read):
    cases = {
        "half": (pa.array(np.array([0.1], np.float16)), 0.1),
        "single": (pa.array([1.1e10], pa.float32()), 11_000_000_000),
        "wide": (pa.array([Decimal(10**40)], pa.decimal256(60, 2)), str(10**40)),
        "day": (pa.array([date(2024, 3, 1)], pa.date64()), "2024-03-01"),
        "clock": (pa.array([time(9, 30)], pa.time32("ms")), "09:30:00"),
        "unmarked": (["Nîmes".encode()], "Nîmes"),
        "digits": ([b"41250"], 41250),
        "view": (pa.array(["a"], pa.string_view()), "a"),
        "token": (pa.array([UUID(TOKEN).bytes], pa.uuid()), TOKEN),
        "twelve": (pa.array([struct.pack("<3i", 0, 1, 0)], pa.binary(12)), "000000000100000000000000"),
        "grade": (pa.array(["3"]).dictionary_encode(), "3"),
        "large": (pa.array([[1]], pa.large_list(pa.int8())), "[1]"),
        **{unit: (pa.array([timedelta(seconds=90)], pa.duration(unit)), 90) for unit in ("s", "ms", "us", "ns")},
    }

    _, columns, _ = read("t.parquet", parquet({name: values for name, (values, _) in cases.items()}))

    assert columns == {name: [value] for name, (_, value) in cases.items()}


def test_sparks_times_are_as_written(read):
    ends = [datetime(9999, 12, 31), datetime(1, 1, 1), datetime(2024, 3, 1, 10, 30)]
    data = parquet({"ends": ends}, use_deprecated_int96_timestamps=True, store_schema=False)

    assert read("t.parquet", data)[1] == {"ends": [end.isoformat() for end in ends]}


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize(
    ("values", "expected"),
    [("[1.5::VARIANT, 2::VARIANT]", [1.5, 2]), ("[NULL, [1, 2]]::INT[2][]", [None, "[1, 2]"])],
    ids=["variant", "missing array"],
)
def test_what_arrow_cannot_decode_arrives_too(read, values, expected):
    assert read("t.parquet", duckdb_parquet(f"SELECT unnest({values}) AS v"))[1] == {"v": expected}


@pytest.mark.parametrize(
    ("index", "labels", "key"),
    [
        (pd.RangeIndex(101, 107, 2, name="member_id"), {"member_id": [101, 103, 105]}, ["member_id"]),
        (pd.Index(["c", "a", "b"], name="who"), {"who": ["c", "a", "b"]}, ["who"]),
        (pd.Index(["a", "a", "b"], name="who"), {"who": ["a", "a", "b"]}, []),
        (
            pd.MultiIndex.from_arrays([[1, 1, 2], [1, 2, 1]], names=["a", "b"]),
            {"a": [1, 1, 2], "b": [1, 2, 1]},
            ["a", "b"],
        ),
        (pd.RangeIndex(3), {}, []),
    ],
    ids=["range", "words", "repeats", "levels", "none"],
)
def test_a_named_pandas_index_is_the_key_if_unique(read, index, labels, key):
    frame = pd.DataFrame({"height": [1.5, 1.5, 1.7]}, index)

    for name, data in {"t.parquet": saved(frame, row_group_size=2), "t.json": frame.to_json(orient="table")}.items():
        table, columns, named = read(name, data)

        assert list(columns.items()) == [*labels.items(), ("height", [1.5, 1.5, 1.7])]
        assert (table["primary_key"], named) == (key, set())


def test_an_unnamed_pandas_index_is_learnt_from_only_if_it_is_no_number(read):
    numbered = pd.DataFrame({"x": [1.5, 2.5, 1.5]}, [7, 2, 3])
    timed = numbered.set_index(pd.date_range("2024-01-01", periods=3))

    assert kinds(read("t.parquet", saved(numbered))[0])["__index_level_0__"] == "ignore"
    assert kinds(read("t.parquet", saved(timed))[0])["__index_level_0__"] == "datetime"


def test_pandas_and_polars_own_types_arrive(read):
    frame = pd.DataFrame(
        {
            "month": pd.PeriodIndex(["2024-01", None], freq="M"),
            "band": pd.arrays.IntervalArray.from_tuples([(0, 2.5), None]),
            "store": pd.Categorical([3, 1]),
            "size": pd.Categorical(["S", "L"], ["S", "M", "L"], ordered=True),
            "n": pd.array([1, None], "Int64"),
        }
    )
    data = io.BytesIO()
    pl.DataFrame({"store": ["3", "1"], "n": [1, None]}, {"store": pl.Categorical, "n": pl.UInt8}).write_parquet(data)

    _, columns, named = read("t.parquet", saved(frame))

    shared = {"store": ["3", "1"], "n": [1, None]}
    assert columns == {"month": ["2024-01-01", None], "band": ["(0, 2.5]", None], "size": ["S", "L"]} | shared
    assert named == {("ordered_categories", "size")}
    assert read("t.parquet", data.getvalue())[1] == shared


def test_polars_widest_integers_are_named(read):
    data = io.BytesIO()
    pl.DataFrame({"n": [1], "sum": [2**100]}, {"n": pl.Int8, "sum": pl.Int128}).write_parquet(data)

    _, columns, named = read("t.parquet", data.getvalue())

    assert (columns["n"], named) == ([1], {("binary_values", "sum")})


@pytest.mark.parametrize("frequency", ["Y", "Y-JUN", "Q", "Q-MAR", "2M", "W", "W-WED", "D", "h", "min", "s", "ms"])
def test_a_period_starts_when_pandas_says(frequency):
    periods = pd.PeriodIndex(["1931-02-11 10:20:30", "2024-08-29 23:59:59"], freq=frequency)

    assert period_starts(pa.array(periods.asi8), periods.freqstr).to_pylist() == list(periods.start_time)


@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "table"])
def test_each_json_layout_of_pandas_gives_the_frame(read, orient):
    columns = {"x": [1.5, None, 2.5], "town": ["Lyon", "Nice", None]}

    assert read("t.json", pd.DataFrame(columns).to_json(orient=orient))[1:] == (columns, set())


@pytest.mark.parametrize("orient", ["columns", "index", "split"])
def test_json_keeps_the_labels_of_rows(read, orient):
    columns = {"x": [1.5, 2.5], "town": ["Lyon", "Nice"]}

    assert (
        read("t.json", pd.DataFrame(columns, ["a", "b"]).to_json(orient=orient))[1] == {"index": ["a", "b"]} | columns
    )


def test_json_as_python_and_document_stores_write_it(read):
    lines = """
        {"_id": {"$oid": "65a1"}, "at": {"$date": "2024-03-01T10:00:00Z"}, "n": {"$numberLong": "7"}, "x": NaN}
        {"_id": {"$oid": "65a2"}, "at": {"$date": {"$numberLong": "-86400000"}}, "n": 8, "x": Infinity}
        {"_id": {"$oid": "65a3"}, "at": {"_seconds": 86400, "_nanoseconds": 0}, "x": {"$numberDouble": "1.5"}}
    """

    _, columns, named = read("t.jsonl", lines)

    assert columns == {
        "_id": ["65a1", "65a2", "65a3"],
        "at": ["2024-03-01T10:00:00", "1969-12-31T00:00:00", "1970-01-02T00:00:00"],
        "n": [7, 8, None],
        "x": [None, None, 1.5],
    }
    assert ("infinite_values", "x") in named


def test_json_rows_may_lie_under_their_ids(read):
    export = {"t": {"-Na": {"steps": 5, "mood": "ok"}, "-Nb": {"steps": 7}}}

    assert read("x.json", json.dumps(export))[1] == {"index": ["-Na", "-Nb"], "steps": [5, 7], "mood": ["ok", None]}
