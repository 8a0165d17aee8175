"""Requests and plans from when the rules of time were laxer keep their meaning."""

from dataclasses import replace
from pathlib import Path

from kinwise.examples.study import prepare
from kinwise_schemas.models import Question
from tests.helpers.datasets import Shop, accepted
from tests.helpers.models import Model, csv, link, warned
from tests.stored.test_releases import unpack


def test_a_request_with_no_as_of_reads_all_rows_as_it_did_and_now_says_so(make_client, tmp_path):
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


def test_a_stored_plan_still_sees_the_due_date_that_it_learnt_from(emptied_client):
    shop = Shop(emptied_client)
    shop.create(loan=csv("id,opened,due", [(n, "2024-01-01", f"2024-01-0{n + 1}") for n in (1, 2)]))

    with shop.read() as snapshot:
        study = prepare(snapshot, Question(dataset="shop", root="loan", as_of="opened"), 10**6)
        stored = replace(study.plan, root=replace(study.plan.root, known_in_advance=None))
        training, _ = replace(study, plan=stored).fetch()

    assert training.forest.numbers(0, training.rows).tolist() == [-1, -2]
