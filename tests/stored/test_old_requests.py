"""Requests and plans from when the rules of time were laxer keep their meaning."""

from pathlib import Path

from tests.helpers.datasets import Shop, accepted
from tests.helpers.models import Model, csv, link
from tests.stored.sample import ask, import_copy
from tests.stored.test_releases import unpack


def test_a_request_with_no_as_of_reads_all_rows_as_it_did(make_client, tmp_path):
    with make_client(unpack(Path(__file__).with_name("formats-2.tar.xz"), tmp_path)) as client:
        shop, model = Shop(client, "loose"), Model(client, "loose")
        accepted(shop.put_table("sheet", csv("id,at,ok", [(n, "2024-01-01", n % 2) for n in range(1, 13)]), force=True))
        accepted(shop.put_table("note", csv("sheet_id,at", [(n, "2024-02-01") for n in range(1, 13)])))
        sheet = {"primary_key": ["id"]}
        accepted(shop.put_schema({"tables": {"sheet": sheet}, "foreign_keys": [link("note", "sheet_id", "sheet")]}))

        first, second = (accepted(model.post("retrain?wait=60", force=True)) for _ in range(2))

        assert [(each["version"], each["request"]["as_of"]) for each in (first, second)] == [(2, False), (3, False)]
        assert len(model.example(1)["note"]) == 1


def test_a_stored_plan_still_sees_the_times_of_its_roots_own_row(make_client, tmp_path):
    with make_client(unpack(Path(__file__).with_name("formats-2.tar.xz"), tmp_path)) as client:
        plan = client.app.state.service.models.load("auto")[2].plan

    assert {step.table: step.known_in_advance for step in plan.root.walk()} == {
        "member": ("joined",),
        "club": (),
        "visit": (),
    }


def test_so_does_the_request_in_an_old_export(client, tmp_path):
    unpack(Path(__file__).with_name("formats-2-networks.tar.xz"), tmp_path)
    for name in ("gaps", "logistic"):
        import_copy(client, name, (tmp_path / "exports" / f"{name}-copy.kinwise").read_bytes())

    assert ask(client, "models/gaps", None)["request"]["as_of"] is False
    assert "as_of" not in ask(client, "models/logistic", None)["request"]
