"""A date that reads two ways is settled by dates written just like it, or is warned of."""

import json

from tests.helpers.datasets import accepted, refused, table_schema
from tests.helpers.files import send, workbook
from tests.helpers.uploads import codes, warned


def column(*cells, name="x"):
    return "\n".join([name, *cells]) + "\n"


def test_every_guess_is_warned_of(shop):
    cases = {
        "semicolons": ("x;n\n03/04/2022;1,5\n", "2022-04-03", True),
        "other_format": ("x,y\n03/04/2022,25.04.2022\n", "2022-04-03", True),
        "same_format": ("x,y\n03/04/2022,04/25/2022 10:00\n", "2022-03-04", False),
        "both_orders": ("x,y,z\n03/04/2022,04/25/2022,25/04/2022\n", "2022-04-03", True),
        "months": (column(*(f"{m}/1/{y}" for y in (2022, 2023) for m in range(2, 9))), "2022-02-01", True),
        "short_year": (column("25/04/22"), "2022-04-25", True),
        "year_first": (column(*(f"22/04/{day}" for day in range(13, 29))), "2022-04-13", True),
        "year_last": (column(*(f"{day}/04/22" for day in range(13, 29))), "2022-04-13", False),
    }

    dataset = shop.create(**{name: case[0] for name, case in cases.items()})

    doubted = [detail.split("'")[1] for detail in warned(dataset, "ambiguous_dates")]
    assert {name: (text, shop.column(name, "x")[0], name in doubted) for name, (text, *_) in cases.items()} == cases


def test_a_century_is_doubted_beside_the_order(shop):
    assert codes(shop.create(t=column("03/04/55"))) == ["ambiguous_dates", "ambiguous_century"]


def test_text_in_typed_files_and_json_rows_is_doubted_too(shop):
    files = {"a.json": json.dumps([{"x": "03/04/2022"}]), "b.xlsx": workbook(b=[["x"], ["03/04/2022"]])}
    accepted(send(shop, files | {"c.csv": "n,x\n1,\n"}))

    assert len(warned(accepted(shop.upsert("c", [{"x": "03/04/2022"}])), "ambiguous_dates")) == 3


def test_later_rows_confirm_a_guess_or_name_the_other_format(shop):
    shop.create(table_schema(), t=column("03/04/2022"))

    assert codes(accepted(shop.upsert("t", column("05/04/2022", "2022-04-25")))) == ["ambiguous_dates"]
    assert "%m/%d/%Y" in refused(shop.upsert("t", column("04/25/2022")), "not_a_time")["detail"]
    assert codes(accepted(shop.upsert("t", column("25/04/2022")))) == []


def test_a_file_saved_another_way_does_not_inherit_the_order_unnoticed(shop):
    shop.create(table_schema(), t="n;x\n1;25/04/2022\n")

    accepted(shop.upsert("t", "n;x\n2;03/04/2022\n"))
    accepted(shop.upsert("t", "n,x\n3,03/04/2022\n4,26/04/2022\n"))
    assert refused(shop.upsert("t", "n,x\n5,03/04/2022\n"), "ambiguous_dates")["line"] == 2
    assert codes(accepted(shop.put_table("t", "n,x\n5,03/04/2022\n"))) == ["ambiguous_dates"]
