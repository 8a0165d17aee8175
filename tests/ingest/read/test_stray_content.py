"""What a file or an upload holds besides data: repeated headers, row names, units and settings."""

import json

import pytest

from tests.helpers.datasets import accepted, refused, table_schema
from tests.helpers.files import send, workbook
from tests.helpers.uploads import codes, warned


@pytest.mark.parametrize("again", ["id,n", "\ufeffid,n", '\ufeff"id","n"'])
def test_a_repeated_header_is_skipped(shop, again):
    dataset = shop.create(t=f"id,n\n1,5\n{again}\n2,6\n")

    assert shop.rows("t") == [{"id": 1, "n": 5}, {"id": 2, "n": 6}]
    assert "line 3" in warned(dataset, "repeated_header")[0]


def test_a_sheets_repeated_header_is_skipped(shop):
    book = workbook(Sheet=[["id", "n"], [1, 5], ["id", "n"], [2, 6]])

    assert codes(accepted(send(shop, {"t.xlsx": book}))) == ["repeated_header"]
    assert shop.column("t", "n") == [5, 6]


@pytest.mark.parametrize("mark", [" ", "\t", ","])
def test_the_row_names_that_r_writes_are_an_index(shop, mark):
    dataset = shop.create(t='"mpg"|"make"\n"1"|21.5|"Mazda RX4"\n"2"|NA|"Fiat"\n'.replace("|", mark))

    assert (shop.column("t", "mpg"), shop.column("t", "make")) == ([21.5, None], ["Mazda RX4", "Fiat"])
    assert codes(dataset) == ["row_names"]


def test_unquoted_decimal_commas_are_not_row_names(shop):
    refused(shop.upload(t="id,price\n1,2,5\n2,3,5\n"), "ragged_row")


ROWS = "1,Ann,170,2024-01-05\n2,Bob,182,2024-02-06\n3,Cy,165,2024-03-07\n"
HEADER = "id,name,height,day\n"


def test_units_and_totals_are_left_out_and_named(shop):
    strays = {
        "units": (HEADER + ",-,cm,\n" + ROWS, "units_row", "line 2"),
        "both": (HEADER + "Person,Full name,Body height,First seen\n\n,,[cm],\n" + ROWS, "units_row", "line 2"),
        "rule": (HEADER + "--,----,------,---\n" + ROWS, "units_row", "line 2"),
        "types": (HEADER + "int,text,float,date\n" + ROWS, "units_row", "line 2"),
        "joined": (
            HEADER + ",,cm,\n" + ROWS.replace("2,B", HEADER.upper() + ",,cm,\n2,B"),
            "repeated_header",
            "line 4",
        ),
        "sum": (HEADER + ROWS + "Total,,517,\n", "total_row", "row 4"),
        "german": (HEADER + ROWS + '\n,Summe:,"517,0",\n', "total_row", "row 4"),
    }

    dataset = shop.create(clean=HEADER + ROWS, **{name: case[0] for name, case in strays.items()})

    for name, (_, code, where) in strays.items():
        assert (shop.rows(name), dataset["tables"][name]["primary_key"]) == (shop.rows("clean"), ["id"])
        assert any(f"{name!r}" in detail and where in detail for detail in warned(dataset, code))


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("name,mark\nAnn,absent\nBob,3\nCy,4\n", ["numbers_as_text"]),
        ("name,a,b\nAnn,absent,absent\nBob,3,1\nCy,4,2\n", ["units_row"]),
        ("name,a,b\nAnn,,n/a\nBob,3,1\nCy,4,2\n", []),
        ("firm,sales\nShell,5\nEni,3\nTotal,4\n", ["total_row"]),
        ("firm,sales\nShell,5\nEni,3\nTotal Wine,4\n", []),
        ("firm,sales\nShell,5\nEni,3\n,8\n", ["total_row"]),
        ("line,sales\nTotal,5\nFood,3\nTotal,8\n", []),
    ],
)
def test_a_row_that_may_be_real_is_kept(shop, text, found):
    dataset = shop.create(table_schema(), t=text)

    assert (dataset["tables"]["t"]["rows"], codes(dataset)) == (3, found)


def test_a_word_that_is_declared_missing_is_no_unit(shop):
    shop.create(table_schema(n={"missing": ["min"]}), t="name,n\nAnn,min\nBob,3\n")

    assert shop.column("t", "n") == [None, 3]


def test_a_sheets_units_and_totals_are_named(shop):
    rows = [["id", "name", "height"], [None, "-", "cm"], [1, "Ann", 170], [2, "Bob", 182], [3, "Cy", 165]]
    book = workbook(units=rows, sums=[rows[0], *rows[2:], [None, "Grand total", 517]])

    dataset = accepted(send(shop, {"t.xlsx": book}))

    assert "cm" in warned(dataset, "units_row")[0]
    assert "Grand total" in warned(dataset, "total_row")[0]


def test_a_settings_file_among_tables_is_left_out(shop):
    settings = json.dumps({"model": {"root": "loan"}, "credit": "x"})

    dataset = accepted(send(shop, {"loan.csv": "id\n1\n", "task.json": settings}))

    assert (list(dataset["tables"]), codes(dataset)) == (["loan"], ["skipped_file"])
