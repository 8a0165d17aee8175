"""Infinity among numbers and times is missing, and is warned of."""

from tests.helpers.datasets import accepted, table_schema
from tests.helpers.uploads import codes, text, warned


def test_a_column_keeps_its_kind(shop):
    columns = {
        "ratio": (["0.5", "inf", "-inf"], [0.5, None, None]),
        "count": (["Infinity", "3", "-∞"], [None, 3, None]),
        "price": (["1,5 €", " +INF ", "2 €"], [1.5, None, 2]),
        "until": (["2024-03-01", "infinity", "-infinity"], ["2024-03-01", None, None]),
        "valid_to": (["infinity"] * 3, [None] * 3),
        "make": (["Kia", "Infinity", "inf"], ["Kia", "Infinity", "inf"]),
    }

    dataset = shop.create(table_schema(), t=text(columns, zip(*(cells for cells, _ in columns.values()), strict=True)))

    assert {name: shop.column("t", name) for name in columns} == {name: case[1] for name, case in columns.items()}
    assert [detail.split("'")[3] for detail in warned(dataset, "infinite_values")] == list(columns)[:5]
    accepted(shop.upsert("t", "valid_to\n2025-01-31\n"))
    assert shop.kinds("t")["valid_to"] == "datetime"


def test_later_rows_are_warned_of_until_they_go_or_are_declared(shop):
    shop.create(table_schema(["id"]), t="id,x,day\n1,2,2024-03-01\n")

    assert codes(accepted(shop.upsert("t", "id,x\n2,inf\n"))) == ["infinite_values"]
    assert len(codes(accepted(shop.upsert("t", [{"id": 3, "day": "infinity"}])))) == 2
    assert len(codes(accepted(shop.delete_rows("t", [3])))) == 1
    assert codes(accepted(shop.put_schema(table_schema(["id"], x={"missing": ["inf"]})))) == []
    assert shop.column("t", "x") == [2, None]
