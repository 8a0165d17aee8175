"""Data frames on their way to the service, and back."""

from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from kinwise import Client, KinwiseError

BIG = 2**62 + 1


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    with Client(data_dir=tmp_path_factory.mktemp("data"), frames="arrow") as opened:
        yield opened


@pytest.fixture
def store(opened):
    yield opened
    for dataset in opened.datasets():
        opened.delete_dataset(dataset.name, cascade=True)


def round_trip(store, table, **options):
    columns = store.load("d", {"t": table}, **options).tables["t"].columns
    return {
        name: (columns[name].kind, values)
        for name, values in store.rows("d", "t").to_pydict().items()
        if name != "_row"
    }


def test_a_pandas_frame_keeps_its_values(store):
    columns = {
        "code": (["007", "12", None], "nominal", ["007", "12", None]),
        3: ([1.5, np.nan, 2.0], "numeric", [1.5, None, 2.0]),
        "single": (np.array([0.1, 0.2, 0.3], "float32"), "numeric", [0.1, 0.2, 0.3]),
        "mixed": ([1, "two", pd.NA], "nominal", ["1", "two", None]),
        "flag or number": (np.array([2.5, True, None], object), "nominal", ["2.5", "true", None]),
        "huge": ([10**30, 1, None], "nominal", [str(10**30), "1", None]),
        "flag": ([True, None, False], "boolean", [True, None, False]),
        "money": ([Decimal("1.25"), Decimal("NaN"), Decimal(2)], "numeric", [1.25, None, 2.0]),
        "floor": (pd.Categorical([1, 2, None]), "nominal", ["1", "2", None]),
        "dose": (pd.Categorical([0.5, 1.0, 0.5]), "nominal", ["0.5", "1", "0.5"]),
        "band": (pd.cut([1, 7, 99], [0, 5, 10]), "ordinal", ["(0, 5]", "(5, 10]", None]),
        "month": (pd.PeriodIndex(["2024-01", None, "2024-02"], freq="M"), "datetime", [(1, 1), None, (2, 1)]),
        "day or time": ([date(2024, 1, 1), datetime(2024, 1, 2, 5), pd.NaT], "datetime", [(1, 1), (1, 2, 5), None]),
        "zoned": (
            pd.DatetimeIndex(["2024-01-01 12:00", None, "2024-07-01 12:00"], tz="Europe/Paris"),
            "datetime",
            [(1, 1, 11), None, (7, 1, 10)],
        ),
        "nothing": ([None] * 3, "nominal", [None] * 3),
    }
    frame = pd.DataFrame({name: given for name, (given, _, _) in columns.items()}, pd.Index([BIG, 2, 3], name="id"))

    assert round_trip(store, frame) == {"id": ("key", [BIG, 2, 3])} | {
        str(name): (kind, [value and datetime(2024, *value) for value in values] if kind == "datetime" else values)
        for name, (_, kind, values) in columns.items()
    }


def test_an_unnamed_index_is_dropped_and_levels_of_names_are_joined(store):
    frame = pd.DataFrame([[1.5, 2.5]], index=[9], columns=pd.MultiIndex.from_tuples([("a", "min"), ("b", "")]))

    assert list(round_trip(store, frame)) == ["a.min", "b"]


@pytest.mark.parametrize("convert", [pl.DataFrame.lazy, pl.DataFrame.to_arrow, pl.DataFrame.to_pandas])
def test_ordered_categories_are_ordinal_and_a_schema_outranks_them(store, convert):
    levels = pl.Enum(["low", "mid", "high"])
    frame = pl.DataFrame({"a": ["high", None, "low"], "b": ["low"] * 3}, {"a": levels, "b": levels})

    found = round_trip(store, convert(frame), schema={"tables": {"t": {"columns": {"b": {"kind": "nominal"}}}}})

    assert found == {"a": ("ordinal", ["high", None, "low"]), "b": ("nominal", ["low"] * 3)}
    assert store.dataset("d").tables["t"].columns["a"].levels == ["low", "mid", "high"]


def test_polars_types_that_arrow_lacks_are_sent(store):
    frame = pl.DataFrame([pl.Series("wide", [10**30, 1], pl.Int128), pl.Series("any", [1, "a"], pl.Object)])

    assert round_trip(store, frame) == {"wide": ("nominal", [str(10**30), "1"]), "any": ("nominal", ["1", "a"])}


def test_pandas_gets_big_keys_with_gaps_exactly(tmp_path):
    tables = {"shop": pa.table({"shop_id": [BIG, 1]}), "sale": pa.table({"id": [1, 2], "shop_id": [BIG, None]})}
    link = {"table": "sale", "columns": ["shop_id"], "references": "shop"}
    with Client(data_dir=tmp_path) as client:
        client.load("d", tables, schema={"tables": {"shop": {"primary_key": ["shop_id"]}}, "foreign_keys": [link]})

        assert client.rows("d", "sale")["shop_id"].tolist() == [BIG, pd.NA]


def test_rows_change_under_a_composite_key_in_an_oddly_named_table(store):
    name, key = "sales 100%?#.é", {"primary_key": ["shop", "n"]}
    frame = pd.DataFrame({"shop": ["a", "a", "b"], "n": [1, 2, 1], "sum": [1.5, 2.5, 3.5]})
    store.load("d", {name: frame.set_index(["shop", "n"])}, schema={"tables": {name: key}})

    changed = store.upsert("d", name, pl.DataFrame({"shop": ["a", "c"], "n": [1, 1], "sum": [9.5, None]}))
    store.upsert("d", name, [{"shop": "b", "n": np.int64(1), "sum": np.nan}])
    store.delete_rows("d", name, ("a", 2))
    store.train("m", dataset="d", root=name, task="clustering", params={"segments": 2})

    assert (changed.inserted, changed.updated) == (1, 1)
    assert store.rows("d", name, sort="shop")["sum"].to_pylist() == [9.5, None, None]
    assert store.predict("m", frame[["shop", "n"]][2:]).select(["shop", "n"]).to_pylist() == [{"shop": "b", "n": 1}]
    assert store.explain("m", ("a", 1)).predictions["_prediction"] == store.predict("m", [("a", 1)])["_prediction"]
    none = store.rows("d", name, where=[{"column": "n", "op": ">", "value": 5}])
    assert (len(none), none.column_names) == (0, ["shop", "n", "sum"])


def test_files_load_and_a_schema_is_corrected(store, tmp_path):
    file, ddl = tmp_path / "export.csv", tmp_path / "tables.txt"
    file.write_text("id,floor\n1,2\n2,3\n")
    assert list(store.load("d", [file], dry_run=True).tables) == ["export"]
    described = store.load("d", {"shop": file})

    described.tables["shop"].columns["floor"].kind = "nominal"

    assert store.set_schema("d", described).tables["shop"].columns["floor"].kind == "nominal"
    ddl.write_text("CREATE TABLE shop (id INT, floor INT PRIMARY KEY);")
    assert store.set_schema("d", ddl).tables["shop"].primary_key == ["floor"]
    assert store.set_table("d", "shop", pa.table({"id": [1], "floor": [1]})).tables["shop"].rows == 1


@pytest.mark.parametrize(
    ("tables", "code"),
    [
        (pd.DataFrame({"a": [1]}), "bad_source"),
        ({"t": [1, 2]}, "bad_source"),
        ({"t": "absent.csv"}, "bad_file"),
        ({"a/b": pa.table({"a": [1]})}, "invalid_name"),
        ({"t": pd.DataFrame([[1, 2]], columns=[1, "1"])}, "duplicate_column"),
    ],
)
def test_what_cannot_be_loaded_is_refused(store, tables, code):
    with pytest.raises(KinwiseError) as raised:
        store.load("d", tables)

    assert (raised.value.status, raised.value.code) == (422, code)
