"""The track record equals what is worked out from the scores that were given and the rows that came."""

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families
from sklearn import metrics

from kinwise.services.runs import track_record
from tests.helpers import baskets, future
from tests.helpers.datasets import Shop, accepted
from tests.helpers.models import condition, csv, one_table, warned
from tests.helpers.runs import run

AT = "2023-10-01"


def until(day):
    tables = future.history()
    tables["invoice"] = [row for row in tables["invoice"] if row[2] < day]
    tables["call"] = [row for row in tables["call"] if row[2] < day]
    tables["line"] = [row for row in tables["line"] if row[1] in {each[0] for each in tables["invoice"]}]
    return tables


def catch_up(shop, headers, tables):
    for name, rows in tables.items():
        accepted(shop.put_table(name, csv(headers[name], rows)))


def gauges(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    found = [sample for family in families for sample in family.samples if sample.labels.get("model") == "m"]
    return {
        f"{each.name.removeprefix('kinwise_model_')} {each.labels.get('metric', '')}".strip(): each.value
        for each in found
    }


@pytest.mark.thorough
def test_a_window_is_judged_once_it_is_over_from_the_stored_scores(emptied_client, monkeypatch):
    shop, model = future.open_history(emptied_client, until(AT)), future.future_model(emptied_client, cutoffs=None)
    promised = model.train()["metrics"]
    said = {row["key"]: row["probability"] for row in model.items("predictions", at=AT)}
    run(model, at=AT)
    (before,) = model.items("track-record")
    assert (before["status"], before["realised"], before["due"]) == ("pending", None, future.window_end(AT))
    assert set(gauges(emptied_client)) >= {"run_rows", "drift_moved"}
    assert "actual_rate" not in gauges(emptied_client)

    catch_up(shop, future.HEADERS, future.history())
    accepted(shop.delete_rows("customer", [5]))
    model.train()
    emptied_client.delete(f"{model.url}/versions/1").raise_for_status()
    flattering = run(model, at="2023-10-15")
    scraped = gauges(emptied_client)
    record = accepted(model.get("track-record"))

    del said[5]
    bought, chances = [future.bought(key, AT) == "true" for key in said], list(said.values())
    tracked = record["items"][1]
    assert (tracked["at"], tracked["version"], tracked["promised"], tracked["outcomes"]) == (AT, 1, promised, 23)
    assert tracked["realised"]["auc"] == pytest.approx(metrics.roc_auc_score(bought, chances))
    assert tracked["realised"]["log_loss"] == pytest.approx(metrics.log_loss(bought, chances))
    assert (tracked["predicted_rate"], tracked["actual_rate"]) == pytest.approx((np.mean(chances), np.mean(bought)))
    actuals = [row["actual"] == "true" for row in model.items(f"runs/{tracked['id']}/predictions")]
    assert actuals == bought
    assert flattering["in_training"]
    assert record["latest"] == tracked
    assert (scraped["realised auc"], scraped["promised auc"]) == (tracked["realised"]["auc"], promised["auc"])
    assert (scraped["judged_version"], scraped["run_version"]) == (1, 2)

    monkeypatch.setattr(track_record, "judge", None)
    assert accepted(model.get("track-record")) == record


@pytest.mark.thorough
def test_a_row_that_has_left_the_population_since_is_still_judged(emptied_client):
    shop, young = future.open_history(emptied_client), condition("age", "<", 55)
    (model := future.future_model(emptied_client, where=young)).train()
    keys = shop.column("customer", "id", young)
    assert run(model, at=AT)["rows"] == len(keys) < 24

    accepted(shop.upsert("customer", [{"id": keys[0], "age": 99}]))

    (tracked,) = model.items("track-record")
    assert tracked["actual_rate"] == np.mean([future.bought(key, AT) == "true" for key in keys])
    graded = [{"path": ["agent"], "column": "grade", "op": "=", "value": 3}]
    assert [row["key"] for row in model.items("runs/latest/predictions", graded)] == [n for n in keys if n % 3 == 0]


@pytest.mark.thorough
def test_figures_stay_when_the_source_drops_its_old_events(emptied_client):
    shop, model = future.open_history(emptied_client), future.future_model(emptied_client)
    model.train()
    run(model, at="2023-03-01")
    (before,) = model.items("track-record")

    accepted(shop.delete_rows("invoice", [row[0] for row in future.history()["invoice"] if row[2] < "2023-04-15"]))

    (after,) = model.items("track-record")
    assert after["realised"] == before["realised"] is not None
    assert "not_judged_again" in warned(after)


def test_a_column_is_judged_on_the_rows_that_had_no_target(emptied_client):
    rows = [(n, n % 30, "abc"[n % 30 // 10] if n < 30 else "") for n in range(45)]
    (model := one_table(emptied_client, csv("id,x,y", rows))).train()
    shop = Shop(emptied_client)
    # One was learnt from, and one has its outcome before the run.
    accepted(shop.upsert("t", [{"id": 0, "y": None}, {"id": 30, "y": "a"}]))
    said = {row["key"]: row for row in model.items("predictions")}
    run(model)
    assert [(each["status"], each["awaited"]) for each in model.items("track-record")] == [("pending", 14)]

    came = {31: "a", 32: "b", 41: "b", 42: "c", 43: "b"}
    accepted(shop.upsert("t", [{"id": key, "y": y} for key, y in (came | {0: "a", 44: "new"}).items()]))

    (tracked,) = model.items("track-record")
    assert (tracked["status"], tracked["outcomes"], tracked["awaited"]) == ("partial", 5, 8)
    assert tracked["realised"]["accuracy"] == np.mean([said[key]["prediction"] == y for key, y in came.items()])
    expected = {"predicted": np.mean([said[key]["probabilities"]["b"] for key in came]), "actual": 0.6}
    assert tracked["classes"]["b"] == pytest.approx(expected)
    assert warned(tracked) == {"unknown_classes"}


def test_a_number_is_judged_with_its_intervals(emptied_client):
    (
        model := one_table(emptied_client, csv("id,x,y", [(n, n % 30, 2 * n if n < 30 else "") for n in range(36)]))
    ).train()
    said = model.items("predictions")[30:]
    run(model)
    came = [0, 3, 50, 6, 8, -40]
    accepted(Shop(emptied_client).upsert("t", [{"id": 30 + n, "y": y} for n, y in enumerate(came)]))

    (tracked,) = model.items("track-record")

    estimates = [row["prediction"] for row in said]
    inside = [row["interval"][0] <= y <= row["interval"][1] for row, y in zip(said, came, strict=True)]
    assert tracked["status"] == "complete"
    assert tracked["realised"]["mae"] == pytest.approx(metrics.mean_absolute_error(came, estimates))
    assert tracked["realised"]["coverage"] == np.mean(inside)
    assert (tracked["predicted_rate"], tracked["actual_rate"]) == pytest.approx((np.mean(estimates), np.mean(came)))


def list_figures(lists, wanted):
    found = []
    for who, items in wanted.items():
        places = [place for place, item in enumerate(lists[who], 1) if item in items]
        precision = sum(n / place for n, place in enumerate(places, 1)) / min(len(items), 10)
        found.append([precision, len(places) / len(items), bool(places)])
    return dict(zip(("map", "recall", "hit_rate"), np.mean(found, axis=0), strict=True))


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("within", ["30d", None])
def test_lists_are_judged_by_what_was_then_chosen(emptied_client, within):
    whole, at = baskets.tables(customers=16, days=140), baskets.moment(100)
    orders = [row for row in whole["order"] if row[2] < at]
    early = whole | {"order": orders, "line": [row for row in whole["line"] if row[1] in {each[0] for each in orders}]}
    shop = baskets.open_baskets(emptied_client, early)
    (model := baskets.recommender(emptied_client, target=baskets.NEXT | {"within": within})).train()
    asked = {"at": at} if within else {}
    lists = {each["key"]: baskets.keys_in(each["items"]) for each in model.items("recommendations", **asked)}
    run(model, k=12, **asked)
    assert model.items("track-record")[0]["realised"] is None

    catch_up(shop, baskets.HEADERS, whole)

    had, wanted = {each[:2] for each in baskets.purchases(early)}, {}
    for who, item, _ in baskets.purchases(whole, at, baskets.moment(130) if within else "9"):
        if within or (who, item) not in had:
            wanted.setdefault(who, set()).add(item)
    (tracked,) = model.items("track-record")
    assert tracked["outcomes"] == len(wanted)
    assert tracked["realised"] == pytest.approx(list_figures(lists, wanted))
    assert tracked["realised"]["map"] > 0
