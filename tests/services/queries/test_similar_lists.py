"""`similar` for many rows at once, for several together, and as a file."""

import io

import numpy as np
import pyarrow.parquet as pq
import pytest

from kinwise.services.queries import search
from tests.helpers.datasets import Shop, accepted, refused
from tests.helpers.future import CUTOFFS, future_model, open_history
from tests.helpers.models import condition, csv, one_table, open_shop, sales_model

KEYS = list(range(1, 25))


@pytest.fixture(scope="module")
def sales(module_client):
    open_shop(module_client)
    (model := sales_model(module_client)).train()
    return model


@pytest.fixture(scope="module")
def buyers(module_client):
    open_history(module_client, name="history")
    (model := future_model(module_client, "buyers", dataset="history")).train()
    return model


@pytest.fixture(params=["sales", "buyers"])
def model(request):
    return request.getfixturevalue(request.param)


def lines(reply):
    assert reply.is_success, reply.text
    return pq.read_table(io.BytesIO(reply.content)).to_pylist()


def test_a_batch_and_the_file_give_what_single_requests_do(model):
    where = condition("id", ">", 4)
    singly = {key: model.similar(key=key, k=3, where=where) for key in (2, 9, 24)}

    results = accepted(model.post("similar", keys=[9, "2", 9], k=3, where=where))["results"]
    exported = lines(model.get("neighbors", where, k=3, format="parquet"))

    assert results == [{"key": key, "neighbors": singly[key]} for key in (9, 2, 9)]
    assert sorted(each["id"] for each in exported) == sorted(KEYS * 3)
    for key, neighbors in singly.items():
        assert [(each["_rank"], each["_neighbor_id"], each["_distance"]) for each in exported if each["id"] == key] == [
            (rank, each["key"], each["distance"]) for rank, each in enumerate(neighbors, 1)
        ]
    assert accepted(model.post("similar", keys=[2], k=2, explain=True))["results"][0]["neighbors"] == model.similar(
        key=2, k=2, explain=True
    )
    assert accepted(model.post("similar", keys=[]))["results"] == []
    assert lines(model.get("neighbors", condition("id", "<", 0), format="parquet")) == []


def test_a_customer_is_listed_once_at_the_nearest_cutoff(buyers):
    every = buyers.similar(key=2, k=999, among=[{"key": key, "at": at} for key in KEYS for at in CUTOFFS])
    nearest = {each["key"]: each for each in reversed(every)}

    assert len(every) > 3 * len(nearest)
    assert buyers.similar(key=2, k=7) == [each for each in every if nearest[each["key"]] is each][:7]
    assert sorted(each["key"] for each in buyers.similar(like=[2, 4], unlike=[1], k=99)) == [3, *KEYS[4:]]


def test_more_like_these_is_near_the_liked_and_far_from_the_disliked(sales):
    liked, disliked, others = [3, 6, 9, 12], [21], [key for key in KEYS if key not in (3, 6, 9, 12, 21)]
    to_liked, (to_disliked,) = np.array(sales.distances(liked, others)), np.array(sales.distances(disliked, others))
    near = np.sort(to_liked, axis=0)[:2].mean(axis=0)

    for unlike, gaps in (([], near), (disliked, near / (near + to_disliked))):
        found = sales.similar(like=[*liked, 3], unlike=unlike, k=99, where=[] if unlike else condition("id", "!=", 21))

        assert [each["distance"] for each in found] == pytest.approx(sorted(gaps), abs=1e-6)
        assert {each["key"]: each["closest"] for each in found} == {
            key: liked[n] for key, n in zip(others, to_liked.argmin(axis=0), strict=True)
        }
    assert [each["key"] for each in sales.similar(like=[3])] == [each["key"] for each in sales.similar(key=3)]


def test_a_file_has_composite_keys_as_columns_and_no_deleted_row(module_client):
    rows = [("=a", 1, 1.0), ("=a", 2, 2.0), ("b", 1, 2.5), ("b", 2, 9.0)]
    model = one_table(module_client, csv("shop,line,x", rows), ("shop", "line"), name="pairs", target=None)
    model.train()
    accepted(Shop(module_client, "pairs").delete_rows("t", [["b", 1]]))

    header, *written = model.get("neighbors", k=1).text.replace('"', "").splitlines()

    assert header == "shop,line,_neighbor_shop,_neighbor_line,_rank,_distance,_similarity,_version"
    assert sorted(line.rsplit(",", 3)[0] for line in written) == ["'=a,1,'=a,2,1", "'=a,2,'=a,1,1", "b,2,'=a,2,1"]


@pytest.mark.parametrize(
    ("body", "code", "status"),
    [
        ({"keys": [1, 99]}, "unknown_key", 404),
        ({"like": [1], "unlike": ["1"]}, "invalid_value", 422),
        ({"keys": KEYS * 10, "k": 10_000}, "too_many_neighbors", 413),
        ({"keys": KEYS, "explain": True}, "too_many_explanations", 413),
    ],
)
def test_what_cannot_be_answered_is_refused(sales, body, code, status):
    refused(sales.post("similar", **body), code, status)


@pytest.mark.parametrize(
    "body", [{"key": 1, "keys": [2]}, {"key": 1, "unlike": [2]}, {"like": []}, {"like": [1], "explain": True}]
)
def test_a_request_has_one_source(sales, body):
    assert sales.post("similar", **body).status_code == 422


def test_too_long_a_search_is_refused_but_one_row_never_is(sales, monkeypatch):
    monkeypatch.setattr(search, "MOST_WORK", 1)

    for reply in (sales.post("similar", keys=[1, 2]), sales.post("similar", like=[1, 2]), sales.get("neighbors")):
        refused(reply, "too_many_comparisons", 413)
    assert len(sales.similar(key=1)) == 10


def test_a_model_of_the_future_has_duplicates_and_outliers_at_a_time(buyers):
    shop = Shop(buyers.client, "history")
    accepted(shop.upsert("customer", [shop.rows("customer")[4] | {"id": 99}]))
    accepted(shop.upsert("invoice", [{"id": 999, "customer_id": 7, "at": "2023-12-01", "total": 1e6}]))

    pairs, now, before = buyers.items("duplicates"), buyers.items("outliers"), buyers.items("outliers", at="2023-05-01")
    accepted(shop.delete_rows("customer", [99]))
    accepted(shop.delete_rows("invoice", [999]))

    assert [(each["a"], each["b"]) for each in pairs] == [(5, 99)]
    assert (len(now), now[0]["key"], now[0]["unusual"][0]["column"]) == (25, 7, "total")
    assert (len(before), before[0]["at"]) == (21, "2023-05-01")
    assert before[0]["score"] < now[0]["score"] / 2
