import json
import random

import pytest

from tests.helpers.datasets import accepted, table_schema
from tests.helpers.files import as_csv, send

INFERRED = {
    "gaps": (["1", "NA", " "], "numeric", [1, None, None]),
    "floats": (["-.5", "1e-05", "2."], "numeric", [-0.5, 1e-5, 2]),
    "countries": (["FR", "NA", ""], "nominal", ["FR", "NA", None]),
    "region": (["NA", "NA", "NA"], "nominal", ["NA", "NA", "NA"]),
    "zips": (["04100", "4100", "1"], "nominal", ["04100", "4100", "1"]),
    "codes": (["12E3", "1", "2"], "nominal", ["12E3", "1", "2"]),
    "long": (["1" * 20, "1", "2"], "nominal", ["1" * 20, "1", "2"]),
    "bins": (["12_03_4", "1", "2"], "nominal", ["12_03_4", "1", "2"]),
    "flags": (["TRUE", "false", ""], "boolean", [True, False, None]),
    "answers": (["yes", "no", "no"], "nominal", ["yes", "no", "no"]),
    "empty": (["", "", ""], "nominal", [None, None, None]),
    "times": (
        ["2023-05-09", "2023-05-09T00:30+02:00", "2023-05-09 00:00:00.25"],
        "datetime",
        ["2023-05-09", "2023-05-08T22:30:00", "2023-05-09T00:00:00.25"],
    ),
}


def test_kinds_are_inferred_and_values_kept(shop):
    cells = [cells for cells, _, _ in INFERRED.values()]

    description = shop.create(t=as_csv([INFERRED, *zip(*cells, strict=True)]))

    assert description["tables"]["t"]["time_column"] == "times"
    assert shop.kinds("t") == {name: kind for name, (_, kind, _) in INFERRED.items()}
    assert {name: shop.column("t", name) for name in INFERRED} == {name: case[2] for name, case in INFERRED.items()}


def test_the_last_of_many_rows_counts(shop):
    shop.create(
        table_schema(["id"]), t=as_csv([("id", "n", "m"), *((i, i, i) for i in range(30_000)), ("R77", 2.7, "x")])
    )

    assert shop.rows("t", sort="-_row", limit=2) == [
        {"id": "R77", "n": 2.7, "m": "x"},
        {"id": "29999", "n": 29999, "m": "29999"},
    ]


def test_a_time_column_is_inferred_only_if_left_out_and_alone(shop):
    one, two = "a\n2020-01-01\n", "a,b\n2020-01-01,2020-01-02\n"

    tables = shop.create({"tables": {"none": {"time_column": None}}}, one=one, none=one, two=two)["tables"]

    assert [table["time_column"] for table in tables.values()] == ["a", None, None]
    assert accepted(shop.put_table("none", one))["tables"]["none"]["time_column"] is None


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("inner", ["\n", "\r\n"])
def test_a_line_break_inside_quotes_is_not_taken_for_the_line_end(shop, end, inner):
    shop.create(t=f'"a{inner}b",c{end}"x{inner}y",2{end}z,3{end}')

    assert shop.column("t", f"a{inner}b") == [f"x{inner}y", "z"]


def test_declared_spellings_are_used(shop):
    columns = {"t": {"decimal": ","}, "at": {"format": "%d.%m.%Y %H:%M"}, "town": {"missing": ["it's gone"]}}
    table = {"encoding": "utf-16", "delimiter": ";", "header_row": 3, "columns": columns}
    text = "A \"title\n\ntown;t;at\r\nNîmes;20,5;03.04.2022 00:00\r\nit's gone;3;\r\n"

    shop.create({"tables": {"t": table}}, t=text.encode("utf-16"))

    assert shop.rows("t") == [
        {"_row": 1, "town": "Nîmes", "t": 20.5, "at": "2022-04-03T00:00:00"},
        {"_row": 2, "town": None, "t": 3, "at": None},
    ]


@pytest.mark.parametrize("seed", range(3))
def test_any_cell_is_recovered_once_its_column_is_declared_text(shop, seed):
    rng = random.Random(seed)
    makers = [
        lambda: rng.choice(["{:.0f}", "{:.2f}", "{:e}", "{!r}", "{:+.1f}"]).format(
            rng.gauss() * 10 ** rng.randint(-9, 12)
        ),
        lambda: f"2020-01-0{rng.randint(1, 9)}" + rng.choice(["", " 00:00:00", "T10:11", "T10:11:12Z", " 01:02:03.50"]),
        lambda: rng.choice(["true", "False", "TRUE", "NULL"]),
        lambda: "".join(rng.choices("#a,\"'\n é\\0", k=rng.randint(1, 6))),
    ]
    names = ["select", 'a"b', "A.é", "a.é"]
    rows = [[make() for make in makers] for _ in range(60)]
    shop.create(t="\ufeff" + as_csv([names, *rows]))
    assert list(shop.kinds("t").values()) == ["numeric", "datetime", "boolean", "nominal"]

    accepted(shop.put_schema(table_schema(**{name: {"kind": "text"} for name in names})))

    assert [[row[name] for name in names] for row in shop.rows("t")] == rows


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize(
    ("name", "table", "rows", "kinds", "orphans"),
    [
        ("credit_approval", "application", 690, {"a14": "numeric", "a2": "numeric", "id": "key"}, 0),
        ("servo", "servo", 167, {"pgain": "ordinal", "class": "numeric"}, 0),
        ("mutagenesis", "atom", 4893, {"atom_type": "nominal", "molecule_id": "key", "charge": "numeric"}, 0),
        ("flights", "weather", 26115, {"origin": "key", "time_hour": "datetime", "wind_gust": "numeric"}, 3),
    ],
)
def test_real_data_loads(shop, shared_data, name, table, rows, kinds, orphans):
    files = {path.name.partition(".")[0]: path.read_bytes() for path in (shared_data / name).glob("*.csv*")}

    description = shop.create(json.loads((shared_data / name / "schema.json").read_text()), **files)

    assert (description["tables"][table]["rows"], len(description["warnings"])) == (rows, orphans)
    assert shop.kinds(table).items() >= kinds.items()


def test_digits_in_a_text_column_of_sql_stay_text(shop):
    sql = "CREATE TABLE t (ward TEXT, beds INTEGER, fee TEXT);"
    kinds = {"ward": "nominal", "beds": "numeric", "fee": "numeric"}

    accepted(send(shop, {"t.csv": "ward,beds,fee\n12,3,1.5\n14,4,2\n", "schema.sql": sql}))
    assert shop.kinds("t") == kinds
    accepted(shop.client.put(f"{shop.url}/schema", content=sql))
    assert shop.kinds("t") == kinds
