"""An export, uploaded again, is the table that it came from."""

import csv
import io

from tests.helpers.datasets import accepted, table_schema
from tests.helpers.models import Model
from tests.helpers.uploads import text


def test_numbers_and_guarded_text_come_back(shop):
    columns = {
        "change": ["-17%", "+2.5%", "-0.5 %", "3%"],
        "price": ["-$3.50", "$1,200", "-$1,000.25", "($4)"],
        "euros": ["-1 234,5 €", "- €", "2 €", "-0,5 €"],
        "francs": ["-CHF 12", "CHF 1", "-1'000.5", "2"],
        "=note": ["=1+1", "'=1+1", "-2+3", '@SUM(1,"a")'],
        "other": ["'tis", "+420 123 456 789", "-a", "\tx"],
        "y": list("abab"),
    }
    shop.create(table_schema(), t=text(columns, zip(*columns.values(), strict=True)))
    model = Model(shop.client, root="t", target="y")
    model.train()

    export = model.get("predictions", format="csv").text
    accepted(shop.put_table("again", export.replace('"_row"', '"n"')))

    shown = list(csv.DictReader(io.StringIO(export)))
    assert [row["price"] for row in shown] == columns["price"]
    assert [row["'=note"] for row in shown] == [f"'{cell}" for cell in columns["=note"]]
    assert shop.column("again", "change") == [-17, 2.5, -0.5, 3]
    assert shop.column("again", "=note") == columns["=note"]
    assert all(shop.column("again", name) == shop.column("t", name) for name in columns)
