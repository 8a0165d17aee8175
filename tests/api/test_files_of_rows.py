"""How a file is read, said beside it; the models that read a table; and the first rows of a list as a file."""

import csv
import io
import json

import pytest

from tests.web.shop import upload

TOWNS = "id;town\n1;Plzeň\n2;Děčín\n".encode("cp1250")


@pytest.fixture(scope="module")
def http(make_site):
    with make_site() as http:
        upload(http, "shop")
        model = {"name": "churn", "dataset": "shop", "root": "customer", "target": "outcome", "algorithm": "knn"}
        http.post("/v1/models?wait=60", json=model | {"as_of": False}).raise_for_status()
        yield http


def towns(http, dataset):
    return [row["town"] for row in http.get(f"/v1/datasets/{dataset}/tables/town/rows").json()["items"]]


@pytest.mark.parametrize(
    "route", ["predictions?sort=-_probability&explain=true", "held-out?", "attributes?", "outliers?"]
)
def test_a_file_with_a_limit_is_the_start_of_the_whole(http, route):
    def lines(more):
        text = http.get(f"/v1/models/churn/{route}&format=csv{more}").raise_for_status().text
        return [line[:8] for line in csv.reader(io.StringIO(text))]

    whole = lines("")
    assert len(whole) == 41
    assert (lines("&limit=3"), lines("&limit=100")) == (whole[:4], whole)


def test_a_table_lists_the_models_that_read_it(http):
    replies = {name: http.get(f"/v1/datasets/shop/tables/{name}/models") for name in ("customer", "order", "<i>store")}
    assert [[each["name"] for each in reply.json()["items"]] for reply in replies.values()] == [
        ["churn"],
        ["churn"],
        [],
    ]
    assert http.get("/v1/datasets/shop/tables/orders/models").json()["code"] == "unknown_table"


def test_dialects_are_laid_over_a_schema_in_sql(http):
    def create(dialects):
        form = {"name": "sql", "schema": "CREATE TABLE town (id int PRIMARY KEY, town text)", "dialects": dialects}
        return http.post("/v1/datasets", data=form, files={"files": ("town.csv", TOWNS)})

    for bad in ({"towns": {"header_row": 1}}, {"town": {"encoding": "klingon"}}, {"town": {"delimiter": ";;"}}, []):
        assert create(json.dumps(bad)).status_code == 422
    assert create("{").status_code in (400, 422)
    assert create('{"town": {"encoding": "cp1250"}}').json()["tables"]["town"]["primary_key"] == ["id"]
    assert towns(http, "sql") == ["Plzeň", "Děčín"]


def test_a_table_keeps_its_dialect_unless_it_is_refused_and_a_batch_does_not(http):
    upload(http, "kept")
    url = "/v1/datasets/kept/tables/town"
    assert http.put(url, params={"encoding": "utf-8"}, content=TOWNS).json()["code"] == "invalid_encoding"
    assert "town" not in http.get("/v1/datasets/kept").json()["tables"]
    http.put(url, params={"encoding": "cp1250"}, content=TOWNS).raise_for_status()
    http.post(f"{url}/rows", params={"encoding": "cp1251"}, content="id;town\n3;Київ\n".encode("cp1251"))
    http.post(f"{url}/rows", content="id;town\n4;Třebíč\n".encode("cp1250"))
    assert towns(http, "kept") == ["Plzeň", "Děčín", "Київ", "Třebíč"]
