"""A recommender's lists, reasons and metrics, against answers that are worked out from the rows."""

import io
from collections import Counter, defaultdict
from datetime import datetime, timedelta
from random import Random
from statistics import fmean

import pyarrow.csv
import pyarrow.parquet
import pytest

from tests.helpers import baskets
from tests.helpers.baskets import LATE, keys_in, moment, open_baskets, purchases, recommender
from tests.helpers.datasets import accepted, refused
from tests.helpers.models import condition, warned

ROWS = baskets.tables()
EVERYONE = [row[0] for row in ROWS["customer"]]
PRODUCTS = {row[0]: row for row in ROWS["product"]}


@pytest.fixture(scope="module")
def model(module_client):
    open_baskets(module_client, ROWS)
    (model := recommender(module_client)).train()
    return model


def later(at, days):
    return (datetime.fromisoformat(at) + timedelta(days=days)).isoformat()


def by_customer(events):
    found = defaultdict(set)
    for who, what, _ in events:
        found[who].add(what)
    return found


def test_the_plan_counts_who_bought_in_each_window(model):
    plan = model.plan()

    assert len(plan["cutoffs"]) == 6
    for cutoff in plan["cutoffs"]:
        events = purchases(ROWS, cutoff["at"], later(cutoff["at"], 30))
        bought = by_customer(each for each in events if PRODUCTS[each[1]][1] < cutoff["at"])
        assert cutoff["examples"] == len(bought)
        assert cutoff["mean"] == pytest.approx(sum(map(len, bought.values())) / len(bought))
    assert [node["rows"] for node in plan["nodes"]] == [60, len(purchases(ROWS)), 48]
    assert "order.line.product.price" not in str(model.plan(ignore=["product.price"])["attributes"])


def test_it_beats_both_baselines_on_the_last_windows(model):
    about = model.describe()
    popular, own = (each["metrics"] for each in about["baselines"])
    judged, least, most = [cutoff["at"] for cutoff in about["cutoffs"][-2:]], [], []
    for at in judged:
        after = by_customer(each for each in purchases(ROWS, at, later(at, 30)) if PRODUCTS[each[1]][1] < at)
        takers = Counter(what for _, what in {each[:2] for each in purchases(ROWS, later(at, -30), at)})
        # Ties at the tenth place may fall either way.
        tenth = takers.most_common(10)[-1][1]
        least += [sum(takers[what] > tenth for what in got) / len(got) for got in after.values()]
        most += [sum(takers[what] >= tenth for what in got) / len(got) for got in after.values()]

    assert fmean(least) <= popular["recall"] <= fmean(most)
    assert f"the 2 windows from {judged[0]}" in about["metrics_method"]
    assert about["metrics"]["recall"] > own["recall"] > popular["recall"]
    assert about["metrics"]["new_map"] > popular["new_map"] + 0.1


def test_what_only_the_judged_window_shows_does_not_raise_the_metrics(module_client, model):
    """In that window everyone turns to the dearest products, as the ranker that serves has learnt."""
    cutoffs = [cutoff["at"] for cutoff in model.describe()["cutoffs"][-2:]]
    last = {number for number, _, when in ROWS["order"] if when >= cutoffs[1]}
    lines = [[n, at, f"p{6 + n % 3 * 7:02}" if at in last else what, units] for n, at, what, units in ROWS["line"]]
    open_baskets(module_client, ROWS | {"line": lines}, "turned")
    turned = recommender(module_client, "turned", dataset="turned")

    about = turned.train(params={"k": 3}, cutoffs={"at": cutoffs})

    listed = [entry["key"] for each in turned.lists(EVERYONE, k=3, at=cutoffs[1]) for entry in each]
    assert about["metrics"]["recall"] < 0.2 < 0.5 < fmean(key in ("p06", "p13", "p20") for key in listed)


def test_no_later_row_changes_an_answer(module_client, model):
    export = model.get("export").content
    for seed in range(2):
        rng = Random(seed)
        day = rng.uniform(40, 190)
        at, orders = moment(day), [row for row in ROWS["order"] if row[2] < moment(day)]
        past = ROWS | {"order": orders, "line": [row for row in ROWS["line"] if row[1] in {each[0] for each in orders}]}
        other = {
            "customer": [*past["customer"], [0, "Ayr", 99]],
            "product": [*past["product"], ["a", at, "tea", "tea no toys", 1], ["p20b", moment(day + 9), "new", "x", 2]],
            "order": orders + [[9000 + n, rng.randrange(61), moment(day + n / 3)] for n in range(90)],
            "line": past["line"] + [[9000 + n, 9000 + n % 90, rng.choice([*PRODUCTS, "a"]), 3] for n in range(300)],
        }
        answers = []
        for name, rows in (("past", past), ("other", other)):
            open_baskets(module_client, rows, name := f"{name}{seed}")
            accepted(
                module_client.post("/v1/model-imports", data={"name": name, "dataset": name}, files={"file": export})
            )
            copy = recommender(module_client, name)
            answers.append((copy.lists(EVERYONE[::4], at=at, explain=True), copy.audience("p05", at=at, explain=True)))

        assert answers[0] == answers[1]
        assert all(map(len, answers[0][0]))


def test_an_item_is_listed_only_once_it_exists(model):
    before, after = (model.lists([3], k=100, at=moment(day))[0] for day in (LATE, LATE + 1))
    early = accepted(model.post("audience", keys=["p47"], at=moment(LATE)))

    assert set(keys_in(after)) - set(keys_in(before)) == {"p47"}
    assert len(after) == len(PRODUCTS)
    assert (early["audiences"], warned(early)) == ([{"key": "p47", "rows": []}], {"not_yet"})


def test_lists_are_ordered_filtered_and_marked(model):
    own = by_customer(purchases(ROWS))[5]
    (listed,), (fresh,) = model.lists([5], k=48), model.lists([5], new_only=True, where=condition("shelf", "=", "toys"))

    assert [entry["score"] for entry in listed] == sorted((entry["score"] for entry in listed), reverse=True)
    assert {entry["key"] for entry in listed if entry["seen"]} == own
    assert fresh == [entry for entry in listed if entry["row"]["shelf"] == "toys" and not entry["seen"]]
    assert model.lists([5, 6, 5])[::2] == [listed[:10]] * 2


def test_a_customer_with_no_history_gets_what_their_town_buys(model):
    (listed,) = model.lists([60], k=5, explain=True)

    assert Counter(entry["row"]["shelf"] for entry in listed).most_common(1)[0][0] == "tea"
    assert {fact["kind"] for entry in listed for fact in entry["because"]} == {"popular"}


def test_an_items_audience_has_the_scores_of_its_rows_lists(model):
    scores = {
        who: next(entry["score"] for entry in listed if entry["key"] == "p05")
        for who, listed in zip(EVERYONE[:-1], model.lists(EVERYONE[:-1], k=48), strict=True)
    }
    found = model.audience("p05")
    new = model.audience("p05", new_only=True, where=condition("town", "=", "Bath"), k=60)

    assert [entry["score"] for entry in found] == pytest.approx(sorted(scores.values(), reverse=True)[:10])
    assert [entry["score"] for entry in found] == pytest.approx([scores[key] for key in keys_in(found)])
    assert set(keys_in(new)) == {
        who for who in scores if who % 4 == 1 and "p05" not in by_customer(purchases(ROWS))[who]
    }


def test_every_reason_is_true(model):
    at, kinds = moment(170), {}
    events = purchases(ROWS, stop=at)
    had = by_customer(events)
    for who, listed in zip(EVERYONE, model.lists(EVERYONE, k=20, at=at, explain=True), strict=True):
        for what, fact in ((entry["key"], fact) for entry in listed for fact in entry["because"]):
            count, keys = fact["count"], fact["keys"]
            kinds[fact["kind"]] = text = fact["text"]
            if fact["kind"] == "own":
                times = [when for each, product, when in events if (each, product) == (who, what)]
                ago = datetime.fromisoformat(at) - datetime.fromisoformat(max(times))
                assert (count, fact["days"]) == (len(times), pytest.approx(ago / timedelta(days=1)))
                assert text.startswith(f"The customer had it in {count} line")
                assert f" {ago.days} day" in text or not ago.days
            elif fact["kind"] == "similar_rows":
                assert count == len(set(keys) - {who}) <= fact["of"]
                assert all(what in had[key] and had[key] & had[who] for key in keys)
                assert text == f"{count} of the {fact['of']} most similar customers had it"
            elif fact["kind"] == "related_item":
                others = [each for each in had.values() if keys[0] in each]
                assert (keys[0] in had[who], count, fact["of"]) == (True, sum(what in o for o in others), len(others))
            elif fact["kind"] == "shared_trait":
                word = text.split('"')[1]
                assert word in PRODUCTS[what][3].split()
                assert set(keys) == {each for each in had[who] - {what} if word in PRODUCTS[each][3].split()}
            else:
                since = later(at, -fact["days"]) if fact["days"] else ""
                assert count == len({each for each, product, when in events if product == what and when >= since})

    assert set(kinds) == {"own", "similar_rows", "related_item", "shared_trait", "popular"}


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_the_file_and_the_pages_hold_every_list(model, form, monkeypatch):
    monkeypatch.setattr("kinwise.learn.recommend.ranker.BLOCK", 7)
    monkeypatch.setattr("kinwise.learn.recommend.ranker._AT_ONCE", 21)
    read = pyarrow.csv.read_csv if form == "csv" else pyarrow.parquet.read_table
    lines = read(io.BytesIO(model.get("recommendations", format=form, k=2, explain=True).content)).to_pylist()
    monkeypatch.undo()
    lists = model.lists(EVERYONE, k=2, explain=True)

    assert {line.pop("_version") for line in lines} == {1}
    assert [list(line.values()) for line in lines] == [
        [who, rank, e["key"], pytest.approx(e["score"]), e["seen"], ". ".join(fact["text"] for fact in e["because"])]
        for who, listed in zip(EVERYONE, lists, strict=True)
        for rank, e in enumerate(listed, 1)
    ]
    assert list(lines[0]) == ["id", "_rank", "_item", "_score", "_seen", "_because"]
    assert [each["items"] for each in model.items("recommendations", k=2, explain=True, limit=9)] == lists[:9]


def test_bad_queries_are_refused(model):
    refused(model.post("recommend", keys=[999]), "unknown_key", 404)
    refused(model.post("audience", keys=["none"]), "unknown_key", 404)
    refused(model.post("recommend", keys=[1], where=condition("town", "=", "Ayr")), "unknown_column")
    refused(model.post("recommend", keys=[1] * 200, k=100, explain=True), "too_many_rows", 413)
    assert model.lists([]) == []
    assert model.lists([1], where=condition("price", ">", 99)) == model.lists([1], at="2001-01-01") == [[]]
    assert model.audience("p01", where=condition("age", ">", 99)) == model.audience("p01", at="2023-12-30") == []
