"""Versions: keeping, asking, judging and promoting them, and erasing deleted rows from them."""

import io
from datetime import date, timedelta
from pathlib import Path
from random import Random

import pyarrow.parquet as pq
import pytest
from sklearn.metrics import log_loss, roc_auc_score

from kinwise.services.backups import back_up, restore_backup
from kinwise.services.upkeep.succession import Succession
from tests.helpers import baskets
from tests.helpers.datasets import Shop, accepted, refused
from tests.helpers.future import BUYS, future_model, history, open_history
from tests.helpers.models import Model, condition, csv, ended, keyed, link, one_table, open_shop, sales_model, warned
from tests.stored.test_releases import unpack


@pytest.fixture
def client(emptied_client):
    return emptied_client


def rows(keys, spoilt=()):
    """`y` mostly follows `x`, but in the `spoilt` rows it is turned round."""

    def row(key):
        rng = Random(key)
        x = round(rng.uniform(-1, 1), 3)
        size = (x + rng.gauss(0, 0.2)) * (-1 if key in spoilt else 1)
        day = str(date(2020, 1, 1) + timedelta(days=key))
        return {"id": key, "day": day, "x": x, "y": "yes" if size > 0 else "no", "size": round(size, 3), "note": "-"}

    return list(map(row, keys))


def trained(client, count=200, target="y", **fields):
    text = csv("id,day,x,y,size,note", [row.values() for row in rows(range(count))])
    ignore = ["t.note", "t.size" if target == "y" else "t.y"]
    model = one_table(client, text, target=target, ignore=ignore, **{"as_of": "day"} | fields)
    model.train()
    return model, Shop(client)


def retrain(model, **body):
    return accepted(model.post("retrain?wait=120", **body))


def listed(model):
    return {each["version"]: each["live"] for each in model.items("versions")}


def promote(model, version):
    return model.post(f"versions/{version}/promote")


@pytest.mark.parametrize(
    ("spoilt", "fields"),
    [(range(150), {}), (range(200, 500), {"as_of": False}), (range(150), {"target": "size"})],
    ids=["old rows", "the middle", "numbers"],
)
def test_a_version_from_corrupted_labels_is_held_back(client, spoilt, fields):
    model, shop = trained(client, **fields)
    before = model.predict(keys=[1, 2, 3])
    accepted(shop.upsert("t", rows(range(600 if spoilt.start else 300), spoilt)))

    reply = retrain(model)

    decision, measure = reply["decision"], reply["decision"]["measure"]
    assert (reply["version"], reply["live"], decision["outcome"], decision["live"]) == (2, False, "held_back", 1)
    assert decision["new"]["metrics"][measure] - decision["old"]["metrics"][measure] > decision["margin"] > 0
    assert (listed(model), model.predict(keys=[1, 2, 3])) == ({2: False, 1: True}, before)
    assert (model.describe()["stale"], model.describe()["newest_version"]) == (True, 2)
    assert retrain(model)["decision"]["outcome"] == "unchanged"
    assert accepted(promote(model, 2))["stale"] is False
    assert model.predict(keys=[1, 2, 3]) != before


def test_an_equal_version_is_promoted_and_a_rollback_restores_the_answers(client):
    model, shop = trained(client, positive="yes")
    accepted(shop.upsert("t", rows(range(200, 320))))
    before, latest = model.answers([1, 250]), rows(range(260, 320))
    said = [each["probabilities"]["yes"] for each in model.predict(keys=[row["id"] for row in latest])]

    decision = retrain(model)["decision"]

    truth, old = [row["y"] == "yes" for row in latest], decision["old"]["metrics"]
    assert (decision["outcome"], decision["rows"], decision["since"]) == ("promoted", 60, latest[0]["day"])
    assert [old["log_loss"], old["auc"], old["predicted_rate"], old["actual_rate"]] == pytest.approx(
        [log_loss(truth, said), roc_auc_score(truth, said), sum(said) / 60, sum(truth) / 60], abs=1e-5
    )
    assert model.answers([1, 250]) != before
    assert accepted(promote(model, 1))["stale"] is True
    assert model.answers([1, 250]) == before
    assert (retrain(model)["decision"]["outcome"], listed(model)) == ("unchanged", {2: False, 1: True})


def test_promote_and_force_overrule_the_judgement(client):
    model, shop = trained(client)
    accepted(shop.upsert("t", rows(range(200), range(150))))
    unjudged = retrain(model)["decision"]
    accepted(promote(model, 1))
    accepted(shop.upsert("t", rows(range(200, 260))))

    never, always = retrain(model, promote="never"), retrain(model, promote="always", force=True)

    assert (unjudged["outcome"], unjudged["rows"], "no rows" in unjudged["text"]) == ("promoted", 0, True)
    assert (never["live"], always["live"], "is worse" in always["decision"]["text"]) == (False, True, True)
    refused(model.post("retrain", promote="maybe"), "invalid_value")


def test_what_no_example_reads_is_nothing_new(client):
    model, shop = trained(client, 40)
    accepted(shop.upsert("t", [{"id": 3, "note": "called"}, {"id": 90, "day": "2021-01-01", "x": 0.5}]))

    job = ended(client, accepted(client.post(f"{model.url}/retrain"))["job"])

    assert (job["status"], job["result"]["outcome"], job["result"]["version"]) == ("ready", "unchanged", None)
    assert (listed(model), model.describe()["stale"]) == ({1: True}, False)
    accepted(shop.upsert("t", [{"id": 3, "x": 0.123}]))
    assert retrain(model)["version"] == 2


def test_rows_outside_the_train_keys_judge_and_compare(client):
    model, shop = trained(client, train_keys=list(range(120)))
    accepted(shop.upsert("t", rows(range(120), range(100))))
    decision = retrain(model)["decision"]
    accepted(shop.upsert("t", rows(range(120))))

    compared = accepted(model.get("version-comparison"))
    model.train(train_keys=None)

    assert (decision["outcome"], decision["rows"], compared["best"]) == ("held_back", 80, 1)
    assert compared["versions"] == [decision["new"], decision["old"]]
    assert accepted(model.get("version-comparison"))["rows"] == 0
    model.train(target="size", ignore=[])
    refused(model.get("version-comparison", version=[1, 4]), "not_comparable", 409)


def test_the_future_is_judged_on_windows_that_the_old_version_never_saw(client):
    tables = history()
    later = [row for row in tables["invoice"] if row[2] >= "2023-09-10"]
    shop = open_history(client, tables | {"invoice": [row for row in tables["invoice"] if row not in later]})
    model = future_model(client, target=BUYS, cutoffs={"from": "2023-03-01"}, ignore=["call", "line", "agent"])
    model.train()

    def add(some):
        names = ("id", "customer_id", "at", "paid", "total")
        accepted(shop.upsert("invoice", [dict(zip(names, row, strict=True)) for row in some]))
        return retrain(model)

    assert add([row for row in later if row[2] < "2023-10-01"])["decision"]["outcome"] == "unchanged"
    reply = add(later)
    assert (reply["decision"]["rows"], reply["decision"]["since"]) == (48, reply["cutoffs"][-2]["at"])
    accepted(shop.delete_rows("customer", [2]))
    assert [each["action"] for each in retrain(model)["decision"]["erasures"]] == ["cleaned"] * 2
    assert [each["examples"] for each in accepted(model.get("versions/2"))["cutoffs"]] == [
        each["examples"] - 1 for each in reply["cutoffs"]
    ]


def test_a_recommender_is_judged_by_its_lists(client):
    tables = baskets.tables(customers=20, days=130)
    shop = baskets.open_baskets(client, tables | {"order": [row for row in tables["order"] if row[2] < "2024-04-05"]})
    model = baskets.recommender(client)
    model.train()
    assert retrain(model)["decision"]["outcome"] == "unchanged"
    accepted(shop.put_table("order", csv(baskets.HEADERS["order"], tables["order"])))
    before = model.lists([1])

    decision = retrain(model)["decision"]

    assert (decision["measure"], decision["rows"] > 5, decision["old"]["metrics"]["map"] > 0) == ("map", True, True)
    assert model.lists([1], version=1) == before


def test_every_query_takes_and_names_a_version(client):
    open_shop(client)
    model = sales_model(client)
    model.train()
    key = model.items("prototypes")[0]["key"]
    asks = {route: {} for route in ("predictions", "prototypes", "importances", "curves", "held-out", "map")}
    asks |= {"drift": {}, "deleted-rows": {}, "duplicates": {}, "outliers": {}, "groups": {"by": "price"}}
    asks |= {"prototype": {"key": key}, "members": {"key": key}}
    posts = {"predict": {"keys": [1]}, "similar": {"key": 1}, "distances": {"a": [1], "b": [2]}}

    def answers(**version):
        found = [model.get(route, **query, **version) for route, query in asks.items()]
        return [accepted(each) for each in (*found, *(model.post(r, **body, **version) for r, body in posts.items()))]

    first = answers()
    model.train(target="price")

    assert ({each["version"] for each in first}, answers(version=1)) == ({1}, first)
    assert accepted(model.post("predict", keys=[1]))["version"] == 2
    assert accepted(model.post("predict?version=1", keys=[1])) == first[-3]
    for route in ("predictions", "held-out", "neighbors", "outliers"):
        file = model.get(route, format="parquet", version=1).content
        assert set(pq.read_table(io.BytesIO(file))["_version"].to_pylist()) == {1}
    assert model.get("examples", key=1, version=1).headers["kinwise-version"] == "1"
    files = {"file": model.get("export", version=1).content}
    copy = accepted(client.post("/v1/model-imports?replace=true", data={"name": "m", "dataset": "shop"}, files=files))
    assert (copy["task"], listed(model)) == ("classification", {3: True, 2: False, 1: False})
    refused(model.post("predict", keys=[1], version=7), "unknown_version", 404)
    refused(model.post("predict?version=2", keys=[1], version=1), "invalid_value")


def test_the_last_are_kept_and_no_number_comes_twice(make_client, tmp_path):
    with make_client(tmp_path / "first", kept_versions=3) as client:
        model, _ = trained(client, 20)
        for _ in range(4):
            retrain(model, promote="never", force=True)

        assert listed(model) == {5: False, 4: False, 1: True}
        refused(client.delete(f"{model.url}/versions/1"), "version_is_live", 409)
        refused(promote(model, 2), "unknown_version", 404)
        assert client.delete(f"{model.url}/versions/5").status_code == 204
        back_up(client.app.state.service, backup := io.BytesIO())
    restore_backup(backup, tmp_path / "second")
    with make_client(tmp_path / "second") as model.client:
        assert (retrain(model, force=True)["version"], listed(model)) == (6, {6: True, 4: False, 1: False})
        assert model.predict(keys=[1], version=4) == model.predict(keys=[1])


def test_versions_go_with_their_dataset(client):
    model, _ = trained(client, 20)
    for name in ("second", "third"):
        Shop(client, name).create(keyed("t"), t=csv("id,day,x,y,size,note", [r.values() for r in rows(range(30))]))
        model.train(dataset=name)

    assert client.get("/v1/models?dataset=shop").json()["total"] == 0
    assert (client.delete("/v1/datasets/shop").status_code, listed(model)) == (204, {3: True, 2: False})
    refused(client.delete("/v1/datasets/third"), "dataset_in_use", 409)
    client.delete("/v1/datasets/third?cascade=true")
    refused(model.get("versions"), "unknown_model", 404)
    assert list((client.app.state.service.settings.data_dir / "models").iterdir()) == []


def test_a_model_of_an_earlier_release_is_its_live_version(make_client, tmp_path):
    with make_client(unpack(Path(__file__).parents[2] / "stored" / "formats-2.tar.xz", tmp_path)) as client:
        models = accepted(client.get("/v1/models"))["items"]

        assert [listed(Model(client, each["name"])) for each in models] == [{each["version"]: True} for each in models]
        assert [each["live"] for each in models] == [True] * max(len(models), 1)


def holding(directory, text):
    """The files that hold a text, but for the dataset's own."""
    files = (path for path in directory.rglob("*") if path.is_file() and path.parent.name != "datasets")
    return {path.suffix for path in files if text.encode() in path.read_bytes()}


def test_retraining_leaves_no_byte_of_a_deleted_row(make_client, tmp_path):
    people = [(f"p{n}", ("Ayr", "Cork")[n % 2], n % 2) for n in range(12)] + [("qzkey", "Qztown", 1)]
    calls = [(n, f"p{n % 12}", ("bill", "fault")[n % 2]) for n in range(24)] + [(99, "p1", "qztopic")]
    with make_client(tmp_path) as client:
        shop, schema = Shop(client), keyed("person", "call", links=[link("call", "person_id", "person")])
        shop.create(schema, person=csv("id,town,y", people), call=csv("id,person_id,topic", calls))
        model = Model(client, root="person", target="y", train_keys=[row[0] for row in people])
        model.train()
        for table, key, secrets, kept in (("person", "qzkey", ["qzkey", "Qztown"], 1), ("call", 99, ["qztopic"], 2)):
            assert all(".npz" in holding(tmp_path, each) for each in secrets)
            accepted(shop.delete_rows(table, [key]))

            erasures = retrain(model, promote="never")["decision"]["erasures"]

            assert [each["action"] for each in erasures] == ["cleaned"] * kept
            assert [holding(tmp_path, each) for each in secrets] == [set()] * len(secrets)
        assert listed(model) == {3: False, 2: False, 1: True}
    with make_client(tmp_path) as model.client:
        assert [each["prediction"] for each in model.predict(keys=["p2", "p3"])] == ["0", "1"]


def test_a_live_version_is_cleaned_with_its_own_labels_or_else_retired(client):
    model, shop = trained(client)
    accepted(shop.upsert("t", rows(range(300), range(200))))
    accepted(shop.delete_rows("t", [7]))

    decision = retrain(model)["decision"]

    sound = rows(range(200, 300))
    said = model.predict(keys=[row["id"] for row in sound])
    assert (decision["outcome"], model.describe()["examples"]) == ("held_back", 199)
    assert sum(each["prediction"] == row["y"] for each, row in zip(said, sound, strict=True)) > 80
    assert "deleted_rows" not in warned(model.describe())
    accepted(shop.delete_rows("t", list(range(8, 120))))
    decision = retrain(model, promote="never")["decision"]
    assert [(each["version"], each["action"]) for each in decision["erasures"]] == [(1, "retired"), (2, "cleaned")]
    assert (listed(model), "only because version 1" in decision["text"]) == ({3: True, 2: False}, True)


@pytest.mark.parametrize(
    "question",
    [
        {"target": "y", "as_of": False},
        {"target": None, "task": "clustering", "algorithm": "auto"},
        {"target": BUYS},
    ],
    ids=["a column", "segments", "the future"],
)
def test_cleaning_keeps_the_examples_that_have_left_the_population(client, question):
    shop = open_history(client)
    customers = [[*row, row[0] % 2] for row in history()["customer"]]
    accepted(shop.put_table("customer", csv("id,joined,closed,age,agent_id,y", customers)))
    fields = {"where": condition("age", "<", 100), "max_depth": 0} | question
    model = Model(client, root="customer", **fields)
    model.train()
    before = model.describe()
    accepted(shop.upsert("customer", [{"id": key, "age": 100 + key} for key in range(2, 17)]))
    accepted(shop.delete_rows("customer", [1]))

    decision = retrain(model, promote="never")["decision"]

    after = model.describe()
    assert ([each["action"] for each in decision["erasures"]], after["version"]) == (["cleaned"], 1)
    assert after["examples"] == before["examples"] - len(before["cutoffs"] or [1])
    assert after["request"] == before["request"]
    assert [each["key"] for each in model.items("predictions")] == list(range(17, 25))


def test_a_fault_in_the_commit_changes_nothing(client, monkeypatch):
    model, shop = trained(client, 30)
    accepted(shop.delete_rows("t", [7]))
    folder, carry_out = client.app.state.service.settings.data_dir / "models", Succession.carry_out
    before = model.items("versions"), model.predict(keys=[1]), list(folder.iterdir())
    monkeypatch.setattr(Succession, "carry_out", lambda *arguments: carry_out(*arguments) and 1 / 0)

    assert model.post("retrain?wait=120").status_code == 500
    assert (model.items("versions"), model.predict(keys=[1]), list(folder.iterdir())) == before
