"""What a file or an upload holds besides data: repeated headers, row names, units and settings."""

import json

import pytest

from tests.helpers.datasets import accepted, refused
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


def test_a_row_of_units_is_one_warning(shop):
    dataset = shop.create(t="tank,temp,mass\n,°C,kg\n" + "".join(f"t{n},2{n}.5,{n}\n" for n in range(6)))

    assert codes(dataset) == ["units_row"]
    assert "'°C', 'kg'" in warned(dataset, "units_row")[0]


def test_a_settings_file_among_tables_is_left_out(shop):
    settings = json.dumps({"model": {"root": "loan"}, "credit": "x"})

    dataset = accepted(send(shop, {"loan.csv": "id\n1\n", "task.json": settings}))

    assert (list(dataset["tables"]), codes(dataset)) == (["loan"], ["skipped_file"])
