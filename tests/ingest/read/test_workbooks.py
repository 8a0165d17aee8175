"""Workbooks as Excel, LibreOffice, pandas and other libraries write them."""

import io
from datetime import date, datetime, time, timedelta

import openpyxl
import pandas as pd
import pytest
from openpyxl.chart import BarChart
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from openpyxl.worksheet.table import Table

from tests.helpers.datasets import accepted
from tests.helpers.files import send
from tests.helpers.uploads import codes, warned
from tests.helpers.workbooks import ERROR, compound_file, ods, ods_cell, saved, xls, xlsb


def book_of(rows, *merged):
    """A workbook with the sheet `t`. A pair is a value and its format."""
    book = openpyxl.Workbook()
    book.active.title = "t"
    for row, values in enumerate(rows, 1):
        for column, value in enumerate(values, 1):
            value, code = value if type(value) is tuple else (value, None)
            cell = book.active.cell(row, column, "#DIV/0!" if value is ERROR else value)
            cell.number_format = code or cell.number_format
    for area in merged:
        book.active.merge_cells(area)
    return book


def load(shop, book, *changes, schema=None):
    return accepted(send(shop, {"x.xlsx": saved(book, *changes)}, schema))


def columns(shop, dataset):
    rows = shop.rows("t")
    return {name: [row[name] for row in rows] for name in dataset["tables"]["t"]["columns"]}


ROWS = [
    ["team", "zip", "born", "worked", "ratio"],
    ["red", (501, "00000"), (-18200, "yyyy-mm-dd"), (0.25, "h:mm"), ERROR],
    [None, (10001, "00000"), (45352, "yyyy-mm-dd"), (1.25, "h:mm"), 0.5],
]
MERGED = (1, 2, 0, 0)


def as_xlsx():
    book = book_of(ROWS, "A2:A3")
    book.active.row_dimensions[3].hidden = True
    return saved(book)


def as_ods():
    first = [
        ods_cell("string", "red", more='table:number-rows-spanned="2"'),
        ods_cell("float", 501, "00501"),
        ods_cell("date", "1850-03-02"),
        ods_cell("time", "PT06H00M00S"),
        ods_cell("string", "", "#DIV/0!", 'calcext:value-type="error"'),
    ]
    second = [
        "<table:covered-table-cell/>",
        ods_cell("float", 10001, "10001"),
        ods_cell("date", "2024-03-01"),
        ods_cell("time", "PT30H00M00S"),
        ods_cell("float", 0.5),
    ]
    names = "".join(ods_cell("string", name) for name in ROWS[0])
    return ods([("", names), ("", "".join(first)), ('table:visibility="filter"', "".join(second))])


SAVED = {"xlsx": as_xlsx(), "xls": xls(ROWS, MERGED, 2), "xlsb": xlsb(ROWS, MERGED, 2), "ods": as_ods()}


@pytest.mark.parametrize("suffix", SAVED)
def test_each_format_keeps_codes_dates_durations_and_merges(shop, suffix):
    dataset = accepted(send(shop, {f"x.{suffix}": SAVED[suffix]}))

    assert columns(shop, dataset) == {
        "team": ["red", "red"],
        "zip": ["00501", "10001"],
        "born": ["1850-03-02", "2024-03-01"],
        "worked": [21600, 108000],
        "ratio": [None, 0.5],
    }
    assert "'ratio'" in warned(dataset, "error_cells")[0]
    assert "rows (1)" in warned(dataset, "hidden_cells")[0]
    assert len(warned(dataset, "early_dates")) == (suffix != "ods")


def test_sheets_that_excel_never_lists_and_charts_are_left_out(shop):
    book = book_of([["id", "cost"], [1, 2]])
    book.active.column_dimensions["B"].hidden = True
    for name, state in (("cache", "veryHidden"), ("lookup", "hidden"), ("macros", "visible")):
        book.create_sheet(name).append(["code"])
        book[name].sheet_state = state
    book.create_chartsheet("plot").add_chart(BarChart())
    macros = ('worksheet" Target="/xl/worksheets/sheet4', 'xlMacrosheet" Target="/xl/macrosheets/sheet4')

    dataset = load(shop, book, macros)

    assert set(dataset["tables"]) == {"t", "lookup"}
    assert {detail.split("'")[1] for detail in warned(dataset, "skipped_sheet")} == {"cache", "macros", "plot"}
    assert "'lookup'" in warned(dataset, "hidden_sheet")[0]
    assert "'cost'" in warned(dataset, "hidden_cells")[0]


def test_formulas_with_no_saved_value_are_named(shop):
    values = {"none": (None, None), "some": (4, None), "zeros": (0, 0), "mixed": (4, 0), "all": (4, 5)}
    book = book_of([["id", *values], *([row, *(f"={name}_{row}" for name in values)] for row in (0, 1))])
    changes = [
        (f"{name}_{row}</f><v />", f"{name}_{row}</f><v>{value}</v>")
        for name, pair in values.items()
        for row, value in enumerate(pair)
        if value is not None
    ]

    dataset = load(shop, book, *changes)

    expected = {"id": [0, 1]} | {name: list(pair) for name, pair in values.items()} | {"zeros": [None, None]}
    details = warned(dataset, "unsaved_formulas")
    assert columns(shop, dataset) == expected
    assert [detail.split("'")[3] for detail in details if "formulas" in detail] == ["none", "some", "zeros", "mixed"]


def test_calculated_zeros_and_empty_text_are_values(shop):
    book = book_of([["n", "note"], ["=1-1", "=T(1)"]])
    changes = [(' fullCalcOnLoad="1"', ""), ("1-1</f><v />", "1-1</f><v>0</v>"), ('r="B2"', 'r="B2" t="str"')]

    assert codes(load(shop, book, *changes)) == []
    assert shop.column("t", "n") == [0]


@pytest.mark.parametrize("rows", [[["=A9"]], [["id", "=A9"], [1, 2]]], ids=["sheet", "header"])
def test_a_refusal_speaks_of_formulas(shop, rows):
    assert "formulas" in send(shop, {"x.xlsx": saved(book_of(rows))}).json()["detail"]


@pytest.mark.parametrize("layout", ["1900", "1904", "strict"])
def test_each_type_of_cell_arrives(shop, layout):
    cells = {
        "day": (date(1904, 1, 1), "1904-01-01"),
        "old": (date(1850, 3, 1), "1850-03-01"),
        "moment": (datetime(2024, 3, 1, 10, 20), "2024-03-01T10:20:00"),
        "clock": (time(9, 30), "09:30:00"),
        "span": (timedelta(hours=26), 93600),
        "lap": ((90 / 86400, "mm:ss"), 90),
        "stamp": ((datetime(2024, 3, 1, 10, 20), "mm:ss.0"), "2024-03-01T10:20:00"),
        "paid": (True, True),
        "share": ((0.17, "0%"), 0.17),
        "code": ((5011234, "00000\\-0000"), "00501-1234"),
        "days": ((5, '0 "days"'), 5),
        "note": ("a_x000D_\nb", "a\r\nb"),
    }
    book, changes = book_of([list(cells), [value for value, _ in cells.values()]]), []
    if layout == "1904":
        book.epoch = CALENDAR_MAC_1904
    if layout == "strict":
        book.iso_dates = True
        changes = [
            ("schemas.openxmlformats.org/spreadsheetml/2006", "purl.oclc.org/ooxml/spreadsheetml"),
            ("schemas.openxmlformats.org/officeDocument/2006", "purl.oclc.org/ooxml/officeDocument"),
        ]

    assert columns(shop, load(shop, book, *changes)) == {name: [value] for name, (_, value) in cells.items()}


def test_long_identifiers_keep_their_digits_or_are_named(shop):
    book = book_of([["card", "exact", "mass"], [4.11111111111111e15, 77, 5.97e24], [1.23456789012345e18, 78, 1e16]])

    dataset = load(shop, book, ("<v>77</v>", "<v>1234567890123456789</v>"))

    assert [str(value) for value in shop.column("t", "card")] == ["4111111111111110", "1234567890123450000"]
    assert shop.column("t", "exact")[0] == "1234567890123456789"
    assert [detail.split("'")[3] for detail in warned(dataset, "rounded_numbers")] == ["card"]


FRAME = pd.DataFrame({"town": ["a", "a", "b"], "shop": ["x", "y", "x"], "n": [1, 2, 3], "m": [4, 5, 6]})
TOWNS = {"town": ["a", "b"]}
FRAMES = {
    "groups": (
        FRAME.groupby(["town", "shop"]).agg(["min", "max"]),
        {"town": ["a", "a", "b"], "shop": ["x", "y", "x"]}
        | {f"{name}.{how}": list(FRAME[name]) for name in "nm" for how in ("min", "max")},
    ),
    "one group": (FRAME.groupby("town").agg({"n": ["min", "max"]}), TOWNS | {"n.min": [1, 3], "n.max": [2, 3]}),
    "no merges": (FRAME.groupby("town").agg({"n": ["min"], "m": ["max"]}), TOWNS | {"n.min": [1, 3], "m.max": [5, 6]}),
    "named tiers": (FRAME.pivot(index="town", columns="shop", values=["n"]), TOWNS | {"n.x": [1, 3], "n.y": [2, None]}),
    "plain index": (
        FRAME.groupby("town").agg({"n": ["min", "max"]}).reset_index(),
        {"index": [0, 1]} | TOWNS | {"n.min": [1, 3], "n.max": [2, 3]},
    ),
}


@pytest.mark.parametrize("name", FRAMES)
def test_a_data_frames_tiers_are_joined(shop, name):
    frame, expected = FRAMES[name]
    frame.to_excel(data := io.BytesIO(), sheet_name="t", engine="openpyxl")

    assert columns(shop, accepted(send(shop, {"x.xlsx": data.getvalue()}))) == expected


@pytest.mark.parametrize("schema", [None, '{"tables": {"t": {"header_row": 3}}}'])
def test_groups_of_columns_are_told_from_a_title(shop, schema):
    rows = [["Report"], ["id", "sales", None, "cost"], [None, 2023, 2024, 2023, 2024], [1, 2, 3, 4, 5]]

    dataset = load(shop, book_of(rows, "A1:E1", "A2:A3", "B2:C2", "D2:E2"), schema=schema)

    assert columns(shop, dataset) == {
        "id": [1],
        "sales.2023": [2],
        "sales.2024": [3],
        "cost.2023": [4],
        "cost.2024": [5],
    }


def test_a_header_that_names_every_column_stands_alone(shop):
    book = book_of([["Report", None, "March"], ["id", "a", "b", "c"], [1, 2, 3, 4]], "A1:B1", "C1:D1")

    assert list(load(shop, book)["tables"]["t"]["columns"]) == ["id", "a", "b", "c"]


@pytest.mark.parametrize("formula", ["=SUBTOTAL(109,sales[n])", "=SUM(B2:B3)", 11])
def test_a_row_of_totals_is_left_out(shop, formula):
    book = book_of([["id", "n"], [1, 5], [2, 6], ["Total", formula]])
    if "sales" in str(formula):
        book.active.add_table(Table(displayName="sales", ref="A1:B4", totalsRowCount=1))

    dataset = load(shop, book)

    assert (columns(shop, dataset), codes(dataset)) == ({"id": [1, 2], "n": [5, 6]}, ["total_row"])


@pytest.mark.parametrize(("schema", "warnings"), [(None, ["no_header"]), ('{"tables": {"t": {"header_row": 0}}}', [])])
def test_a_sheet_with_no_header_keeps_its_first_row(shop, schema, warnings):
    dataset = load(shop, book_of([[], [7, "Ann"], [2, "Bo"], [2, "Cy"]]), schema=schema)

    assert columns(shop, dataset) == {"column_1": [7, 2, 2], "column_2": ["Ann", "Bo", "Cy"]}
    assert codes(dataset) == warnings


def test_a_row_of_units_is_left_out(shop):
    dataset = load(shop, book_of([["id", "name", "height"], [None, "-", "cm"], [1, "Ann", 170], [2, "Bo", 180]]))

    assert shop.column("t", "height") == [170, 180]
    assert "row 2" in warned(dataset, "units_row")[0]


def test_several_excel_tables_on_a_sheet_are_each_a_table(shop):
    book = book_of([["n", None, "Title"], [1, None, "n"], [2, None, (3, "000")], ["Total"], [], ["n"], [4]])
    for name, area, totals in (("left", "A1:A4", 1), ("right", "C2:C3", 0), ("below", "A6:A7", 0)):
        book.active.add_table(Table(displayName=name, ref=area, totalsRowCount=totals))

    dataset = load(shop, book)

    expected = {"left": [1, 2], "right": ["003"], "below": [4]}
    assert {table: shop.column(table, "n") for table in dataset["tables"]} == expected
    assert "(1)" in warned(dataset, "skipped_cells")[0]


def test_a_row_of_data_is_not_taken_for_a_tier(shop):
    book = book_of([["code", "name", None, "town"], ["a", "Ann", "Lee", None], ["b", "Bo", "Ek", "Oslo"]], "B1:C1")

    assert "code.a" not in send(shop, {"x.xlsx": saved(book)}).text


REPEATED = ods_cell("float", 1, more='table:number-columns-repeated="16000"')
BAD = {
    "locked.xlsx": (compound_file("EncryptedPackage", b""), "encrypted_file"),
    "locked.xls": (compound_file("Workbook", b"\x09\x08\x02\x00\x00\x06\x2f\x00\x02\x00\x01\x00"), "encrypted_file"),
    "locked.ods": (ods([], "<manifest><manifest:encryption-data/></manifest>"), "encrypted_file"),
    "vast.ods": (ods([('table:number-rows-repeated="1000000"', REPEATED)]), "workbook_too_large"),
    "vast.xlsb": (xlsb([["n"], *[[]] * 20_000, [None] * 16_000 + [1]], MERGED, 0), "workbook_too_large"),
    "loop.xls": (SAVED["xls"][:516] + b"\x01\0\0\0" + SAVED["xls"][520:], "invalid_workbook"),
    "endless.xlsx": (saved(book_of([["n"], [(1e20, "[h]:mm")]])), "invalid_workbook"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_workbook_is_refused_with_its_cause(shop, name):
    data, code = BAD[name]

    assert send(shop, {name: data}).json()["code"] == code
