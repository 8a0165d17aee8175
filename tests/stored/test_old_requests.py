"""A request from when leaving out `as_of` meant all rows can still be trained again."""

from pathlib import Path

from tests.datasets import Shop, accepted
from tests.models import Model, csv, link, warned
from tests.stored.test_releases import unpack


def test_it_reads_all_rows_as_it_did_and_now_says_so(make_client, tmp_path):
    with make_client(unpack(Path(__file__).with_name("formats-2.tar.xz"), tmp_path)) as client:
        shop, model = Shop(client, "loose"), Model(client, "loose")
        accepted(shop.put_table("sheet", csv("id,at,ok", [(n, "2024-01-01", n % 2) for n in range(1, 13)])))
        accepted(shop.put_table("note", csv("sheet_id,at", [(n, "2024-02-01") for n in range(1, 13)])))
        sheet = {"primary_key": ["id"]}
        accepted(shop.put_schema({"tables": {"sheet": sheet}, "foreign_keys": [link("note", "sheet_id", "sheet")]}))

        first, second = (accepted(model.post("retrain?wait=60")) for _ in range(2))

        assert [(each["version"], each["request"]["as_of"]) for each in (first, second)] == [(2, False), (3, False)]
        assert "later_rows" in warned(first)
        assert len(model.example(1)["note"]) == 1
