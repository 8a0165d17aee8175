"""A recommender as a model like any other, and from the command line and Python."""

import pytest

import kinwise
from kinwise.services.jobs.live_job import LiveJob
from tests.helpers import baskets, commands
from tests.helpers.baskets import NEXT, keys_in, moment, open_baskets, recommender
from tests.helpers.datasets import accepted, refused
from tests.helpers.forgery import Export
from tests.helpers.models import Model, condition, ended, warned

ROWS = baskets.tables(customers=40, days=130)


@pytest.fixture(scope="module")
def site(make_site):
    with make_site() as site:
        open_baskets(site, ROWS)
        recommender(site).train()
        yield site


@pytest.fixture
def model(site):
    return recommender(site)


def imported(site, content, name, **form):
    return site.post("/v1/model-imports?replace=true", data={"name": name, **form}, files={"file": content})


def test_new_rows_count_at_once_and_deleted_ones_are_never_named(site, model):
    shop, copy = open_baskets(site, ROWS, "changing"), recommender(site, "copy")
    accepted(imported(site, model.get("export").content, "copy", dataset="changing"))
    (before,) = copy.lists([1], explain=True)
    friend = next(fact["keys"][0] for entry in before for fact in entry["because"] if fact["kind"] == "similar_rows")
    assert [before] == model.lists([1], explain=True)

    accepted(shop.upsert("order", [{"id": 9000, "customer_id": 40, "at": moment(130)}]))
    accepted(shop.upsert("line", [{"id": 9000, "order_id": 9000, "product_id": "p02", "units": 1}]))
    accepted(shop.delete_rows("customer", [friend]))
    accepted(shop.delete_rows("product", [before[0]["key"]]))

    assert [entry["key"] for entry in copy.lists([40], k=48)[0] if entry["seen"]] == ["p02"]
    page, file = copy.get("recommendations", explain=True), copy.get("recommendations", format="csv", explain=True)
    named = [key for row in page.json()["items"] for e in row["items"] for fact in e["because"] for key in fact["keys"]]
    assert friend not in [*named, *keys_in(page.json()["items"]), *keys_in(copy.audience("p05", k=99))]
    assert before[0]["key"] not in page.text + file.text + str(Export(copy.get("export").content).document)
    assert f"\n{friend}," not in file.text
    assert (copy.describe()["stale"], copy.items("deleted-rows")) == (True, [])
    again = accepted(copy.post("retrain?wait=120"))
    assert (again["version"], again["stale"], again["task"]) == (2, False, "recommendation")
    accepted(shop.patch(tables={"product": {"columns": {"price": {"kind": "nominal"}}}}))
    refused(copy.post("recommend", keys=[1]), "schema_changed", 409)


def test_drift_shows_who_has_come_and_who_has_stopped(site, model):
    shop, copy = open_baskets(site, ROWS, "drifting"), recommender(site, "drifted")
    accepted(imported(site, model.get("export").content, "drifted", dataset="drifting"))
    assert {each["psi"] for each in copy.items("drift")} == {0}

    accepted(shop.upsert("customer", [{"id": 100 + n, "town": "York", "age": 20 + n % 37} for n in range(60)]))

    verdicts = {each["name"]: each["verdict"] for each in copy.items("drift")}
    assert (verdicts["Town"], verdicts["Age"]) == ("large", "stable")
    assert verdicts["Number of lines in the last 30 days"] == "large"
    assert accepted(copy.get("drift", condition("town", "=", "York"), new=True))["rows_now"] == 60


def test_a_file_is_checked_and_needs_tables(site, model):
    export = Export(model.get("export").content)

    for tag, change in [
        ("odds", {"names": ["only one"]}),
        ("reading", {"numbers": ["nowhere"]}),
        ("choice_plan", {"timed": 0}),
        ("histogram", {"name": "unheard of"}),
        ("pace", {"unit": 0.0}),
    ]:
        refused(imported(site, export.with_fields(tag, change), "bad", dataset="shop"), "damaged_model")
    assert warned(accepted(imported(site, model.get("export").content, "bare"))) == {"no_dataset"}
    refused(recommender(site, "bare").post("recommend", keys=[1]), "no_dataset", 409)


def test_each_kind_of_model_refuses_the_others_routes(site, model):
    Model(site, "plain", root="customer", target="town", max_depth=0).train()

    for reply in (
        model.post("predict", keys=[1]),
        model.post("similar", key=1),
        *map(model.get, ("map", "importances")),
    ):
        refused(reply, "is_recommender", 409)
    refused(recommender(site, "plain").post("recommend", keys=[1]), "not_a_recommender", 409)
    refused(
        site.post("/v1/evaluations", json={"dataset": "shop", "root": "customer", "target": NEXT}), "unsupported_task"
    )


@pytest.mark.thorough
def test_its_job_tells_its_progress_and_can_be_cancelled(site, monkeypatch):
    report, told = LiveJob.report, []

    def cancelling(job, progress=None, message=None):
        told.extend([message] if message else [])
        if message == "Judging on held-out examples":
            accepted(site.post(f"/v1/jobs/{job.id}/cancel"))
        report(job, progress, message)

    monkeypatch.setattr(LiveJob, "report", cancelling)
    job = accepted(recommender(site, "stopped").request(""))["job"]

    assert ended(site, job)["status"] == "cancelled"
    assert "Drawing candidates, 1 of 4" in told
    assert "Learning from all the examples" not in told


def test_a_read_key_may_ask(make_client):
    with make_client(api_key="write", read_key="read") as client:
        for route in ("recommend", "audience"):
            reply = client.post(f"/v1/models/m/{route}", json={"keys": [1]}, headers={"Authorization": "Bearer read"})
            refused(reply, "unknown_model", 404)


def test_python_gets_frames(site, model):
    with kinwise.Client(str(site.base_url), frames="arrow") as client:
        some, every = client.recommend("m", [1, 2], k=3, explain=True), client.recommend_all("m", k=3, explain=True)
        buyers = client.audience("m", "p05", k=4, new_only=True)

    assert some.to_pylist() == every.to_pylist()[:6]
    assert some["_item"].to_pylist()[:3] == keys_in(model.lists([1], k=3)[0])
    assert buyers.column_names == ["_item", "_rank", "id", "_score", "_seen", "_version"]
    assert buyers["id"].to_pylist() == keys_in(model.audience("p05", k=4, new_only=True))


def test_the_commands_train_and_list(site, tmp_path):
    def run(*words):
        result = commands.run(*words, KINWISE_URL=str(site.base_url))
        assert result.exit_code == 0, result.output
        return " ".join(result.output.split())

    question = "--dataset", "shop", "--root", "customer", "--events", "order/line/product", "--aggregate", "list"

    assert "items each" in run("train", "typed", *question, "--within", "30d", "--plan")
    assert "score most popular own most chosen" in run("train", "typed", *question)
    assert "missing products, for each customer MAP 0." in run("ls", "models")
    assert "hit rate at 10, new items" in run("ls", "model", "m")
    assert "most similar customers had it" in run("recommend", "m", 1, "--explain")
    assert "3 of 40 rows" in run("recommend", "m")
    assert "Ayr" not in run("recommend", "m", "--item", "p05", "--where", "town=Bath")
    run("recommend", "m", "--limit", 2, "--new-only", "--output", tmp_path / "lists.csv")
    assert (tmp_path / "lists.csv").read_text().count(",false") == 80
