"""Runs keep the scores that were given, for as long as they should, and never a deleted row's."""

from io import BytesIO
from random import Random

import pytest
from pyarrow import parquet

from kinwise.services.backups import restore_backup
from kinwise.services.runs import registry
from tests.helpers import baskets
from tests.helpers.datasets import Shop, accepted, refused
from tests.helpers.models import Model, condition, csv, ended, keyed, link, one_table, open_shop, sales_model
from tests.helpers.runs import file_of, retrain, run, stored_files

SCORES = "runs/latest/predictions"


@pytest.fixture
def sales(emptied_client):
    shop, model = open_shop(emptied_client), sales_model(emptied_client)
    model.train()
    return shop, model


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize(
    "question", [{}, {"target": "price"}, {"target": None, "task": "clustering", "algorithm": "auto"}]
)
def test_a_run_is_the_file_of_predictions(emptied_client, question):
    open_shop(emptied_client)
    (model := sales_model(emptied_client, **question)).train()

    made = run(model, explain=True)

    assert (made["rows"], made["version"], made["drift"]["moved"]) == (24, 1, 0)
    assert file_of(model, SCORES) == file_of(model, "predictions", explain=True)
    for kept, given in zip(model.items(SCORES), model.items("predictions"), strict=True):
        assert kept.pop("reasons")
        assert kept == given


def test_its_scores_stay_as_they_were_and_are_filtered_sorted_and_paged(sales):
    shop, model = sales
    query = {"where": [*condition("_prediction", "=", "good"), *condition("id", ">", 4)], "sort": "-_probability"}
    given = [(row["key"], row["probability"]) for row in model.items("predictions", **query)]
    route = f"runs/{run(model)['id']}/predictions"
    assert model.get(route, format="csv", **query).text == model.get("predictions", format="csv", **query).text
    accepted(shop.upsert("sale", [{"id": n, "price": 99} for n in range(1, 9)]))
    model.train()
    model.client.delete(f"{model.url}/versions/1").raise_for_status()

    first = accepted(model.get(route, limit=5, **query))
    rest = model.items(route, cursor=first["next"], **query)

    assert (first["version"], first["total"]) == (1, len(given))
    assert [(row["key"], row["probability"]) for row in first["items"] + rest] == given
    assert given != [(row["key"], row["probability"]) for row in model.items("predictions", **query)]
    refused(model.get(route, condition("_prediction", "=", "god")), "unknown_class")
    refused(model.get(route, sort="_reason_1"), "unknown_column")


def test_what_cannot_be_run_is_refused_at_once(sales):
    _, model = sales
    (similar := sales_model(model.client, "similar", target=None)).train()

    refused(model.post("runs", at="2024-01-01"), "unused_at")
    refused(model.post("runs", k=3), "invalid_parameter")
    refused(model.post("runs", version=7), "unknown_version", 404)
    refused(model.get("runs/latest"), "unknown_run", 404)
    refused(model.client.get("/v1/models/none/runs"), "unknown_model", 404)
    refused(similar.post("runs"), "no_target", 409)
    refused(similar.get("track-record"), "no_target", 409)
    assert model.items("runs") == []


def test_a_deleted_row_is_hidden_at_once_and_erased_by_retraining(sales):
    shop, model = sales
    run(model)
    run(model, explain=True)
    accepted(shop.delete_rows("sale", [3]))

    assert 3 not in [row["key"] for row in model.items(SCORES)]
    assert len(file_of(model, SCORES)) == 23
    retrain(model)
    left = [n for n in range(1, 25) if n != 3]
    assert [parquet.read_table(path)["row0"].to_pylist() for path in stored_files(model.client)] == [left, left]
    assert len(model.items(SCORES)) == 23


def test_a_reason_that_names_a_deleted_row_goes_with_it(shop):
    rng, links = Random(0), [link("line", "t_id", "t"), link("line", "product_id", "product")]
    bought = [[*rng.sample(range(3, 60), 3), *[1 + n % 4 // 2] * (n % 2)] for n in range(64)]
    lines = [(4 * n + k, n, f"p{product:02}") for n, basket in enumerate(bought) for k, product in enumerate(basket)]
    shop.create(
        keyed("t", "line", "product", links=links),
        t=csv("id,y", [(n, "ab"[1 in basket]) for n, basket in enumerate(bought)]),
        line=csv("id,t_id,product_id", lines),
        product=csv("id", [[f"p{n:02}"] for n in range(60)]),
    )
    (model := Model(shop.client, root="t", target="y", algorithm="auto")).train()
    run(model, explain=True)
    assert "p01" in model.get(SCORES, format="csv").text

    accepted(shop.delete_rows("product", ["p01"]))

    assert "p01" not in model.get(SCORES, format="csv").text
    assert (
        len(
            model.items(
                SCORES,
            )
        )
        == 64
    )


def test_rows_with_no_key_are_not_taken_for_those_that_get_their_numbers(emptied_client):
    rows = [(n, "ab"[n < 10]) for n in range(20)]
    (model := one_table(emptied_client, csv("x,y", rows), key=())).train()
    run(model)

    accepted(Shop(emptied_client).put_table("t", csv("x,y", [*rows[:5], *rows[6:]])))

    assert {row["key"] - 1 == row["row"]["x"] for row in model.items(SCORES)} == {True}


def test_keys_that_become_text_still_find_their_rows(emptied_client):
    (model := one_table(emptied_client, csv("id,x,y", [(n, n, "ab"[n < 10]) for n in range(20)]))).train()
    run(model)

    accepted(Shop(emptied_client).upsert("t", [{"id": "k", "x": 3}]))

    assert {row["key"] for row in model.items(SCORES)} == set(map(str, range(20)))


def test_scores_whose_rows_cannot_be_traced_are_erased_whole(emptied_client):
    (model := one_table(emptied_client, csv("id,code,x,y", [(n, -n, n, "ab"[n < 10]) for n in range(20)]))).train()
    run(model)
    accepted(Shop(emptied_client).patch(tables={"t": {"primary_key": ["code"]}}))

    refused(model.get(SCORES), "schema_changed", 409)
    retrain(model)

    refused(model.get(SCORES), "scores_erased", 409)
    assert stored_files(emptied_client) == []
    assert [warning["code"] for warning in model.items("track-record")[0]["warnings"]] == ["not_judged_again"]


def test_a_recommenders_run_is_its_file_without_deleted_items(emptied_client):
    shop = baskets.open_baskets(emptied_client, baskets.tables(customers=16, days=100))
    (model := baskets.recommender(emptied_client)).train()
    run(model, k=4, explain=True)
    assert file_of(model, SCORES) == file_of(model, "recommendations", k=4, explain=True)
    named = next(
        text.split("had product ")[1][:3] for e in model.items(SCORES) if "had product" in (text := e["because"])
    )

    accepted(shop.delete_rows("product", [named]))

    assert named not in model.get(SCORES, format="csv").text
    retrain(model)
    assert named not in str(parquet.read_table(stored_files(model.client)[0]).to_pydict())


@pytest.mark.thorough
def test_the_oldest_go_beyond_the_retention_and_the_rest_outlast_a_restart_and_a_backup(make_client, tmp_path):
    with make_client(tmp_path / "data", kept_runs=2) as client:
        open_shop(client)
        (model := sales_model(client)).train()
        ids = [run(model)["id"] for _ in range(3)]
        scores, backup = model.items(SCORES), client.post("/v1/backups").content
    restore_backup(BytesIO(backup), tmp_path / "restored")
    # What a kill leaves: a file that was being written, and one whose run was never recorded.
    for name in ("a.draft", "b.parquet"):
        (tmp_path / "data" / "runs" / name).write_bytes(b"PAR1")

    for directory in ("data", "restored"):
        with make_client(tmp_path / directory) as client:
            model = sales_model(client)
            assert [each["id"] for each in model.items("runs")] == ids[:0:-1]
            assert [path.stem for path in stored_files(client)] == sorted(ids[1:])
            assert model.items(SCORES) == scores


def test_a_run_that_fails_leaves_no_file_and_goes_with_the_next(sales, monkeypatch):
    _, model = sales
    with monkeypatch.context() as patch:
        patch.setattr(registry.Runs, "_surplus", lambda *_: 1 / 0)
        queued = accepted(model.post("runs"))
        assert ended(model.client, queued["job"])["status"] == "failed"

    assert stored_files(model.client) == []
    refused(model.get(f"runs/{queued['id']}/predictions"), "run_not_ready", 409)
    assert model.items("track-record") == []
    assert [run(model)] == model.items("runs")


def test_runs_are_deleted_singly_and_with_their_model(sales):
    _, model = sales
    first, second = run(model), run(model)

    model.client.delete(f"{model.url}/runs/{first['id']}").raise_for_status()
    assert [path.stem for path in stored_files(model.client)] == [second["id"]]
    model.client.delete(model.url).raise_for_status()
    model.train()

    assert (model.items("runs"), stored_files(model.client)) == ([], [])
