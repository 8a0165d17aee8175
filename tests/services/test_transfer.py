"""Exporting a model, and importing it on another server."""

import numpy as np
import pytest

from tests.helpers.datasets import Shop, accepted
from tests.helpers.forgery import HEADER, Export
from tests.helpers.future import future_model, open_history
from tests.helpers.models import ALGORITHMS, Model, csv, one_table, open_shop, sales_model, warned

KINDS = {algorithm: {"algorithm": algorithm} for algorithm in ALGORITHMS} | {
    "regression": {"target": "price"},
    "matched": {"params": {"set_distance": "chamfer"}},
    "segments": {"target": None, "task": "clustering"},
}


@pytest.fixture(scope="module")
def here(module_client):
    open_shop(module_client)
    open_history(module_client, name="history")
    return module_client


@pytest.fixture(scope="module")
def there(make_client):
    with make_client() as client:
        yield client


@pytest.fixture(scope="module")
def file(here):
    return exported(sales_model(here, "plain", **KINDS["matched"]))


@pytest.fixture(scope="module")
def future_file(here):
    return exported(future_model(here, "soon", dataset="history"))


def exported(model):
    model.train()
    return model.get("export").raise_for_status().content


def send(client, content, name="copy", query="?replace=true", **form):
    return client.post(f"/v1/model-imports{query}", data={"name": name} | form, files={"file": content})


def imported(client, content, name="copy", **form):
    reply = send(client, content, name, **form)
    assert reply.status_code == 201, reply.text
    return Model(client, name)


def fault(reply):
    return reply.status_code, reply.json().get("code")


def whole_numbers(*values):
    return {"values": values, "type": "int64", "shape": [len(values)]}


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("kind", KINDS)
def test_a_copy_with_no_dataset_answers_as_the_original(here, there, kind):
    model = sales_model(here, **KINDS[kind])
    copy = imported(there, exported(model))
    examples = [model.example(3), model.example(4), {"day": "2024-03-01", "price": 50}]

    assert copy.predict(examples=examples, explain=True) == model.predict(examples=examples, explain=True)
    for part in ("prototypes", "map", *(() if kind == "segments" else ("importances", "curves"))):
        assert accepted(copy.get(part)) == accepted(model.get(part))
    for field in ("metrics", "params", "inputs", "classes"):
        assert copy.describe()[field] == model.describe()[field]


def test_a_model_with_no_target_can_be_moved(here):
    model = sales_model(here, target=None)

    assert imported(here, exported(model), dataset="shop").similar(key=1) == model.similar(key=1)


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_model_with_only_constant_columns_can_be_moved(here, there, algorithm):
    rows = [(n, 7, "same", "ab"[n % 2]) for n in range(1, 13)]
    model = one_table(here, csv("id,x,kind,y", rows), name=f"constant-{algorithm}", algorithm=algorithm)
    asked = {"examples": [{"x": 7, "kind": "same"}], "explain": True}

    assert imported(there, exported(model)).predict(**asked) == model.predict(**asked)


def test_what_needs_tables_asks_for_a_dataset(there, file):
    copy = imported(there, file)
    replies = [
        copy.post("predict", keys=[1]),
        copy.post("predict", examples=[{"day": "2024-03-01", "buyer_id": 1}]),
        copy.post("similar", key=1),
        copy.post("similar", example={"day": "2024-03-01"}),
        copy.post("distances", a=[1], b=[2]),
        there.post(f"{copy.url}/retrain"),
        copy.get("examples", key=1),
        *map(copy.get, ("predictions", "drift", "deleted-rows")),
    ]

    assert [fault(reply) for reply in replies] == [(409, "no_dataset")] * len(replies)
    assert all("`dataset`" in reply.json()["detail"] for reply in replies)


@pytest.mark.thorough
def test_a_future_model_is_asked_at_the_end_of_the_data_it_left(here, there, future_file):
    model, copy = Model(here, "soon"), imported(there, future_file)
    again = imported(there, copy.get("export").content, "again")

    for asked in ({"examples": [model.example(2)], "explain": True}, {"examples": [{"age": 30}], "at": "2023-10-01"}):
        assert again.predict(**asked) == copy.predict(**asked) == model.predict(**asked)
    assert again.describe()["imported"]["name"] == "soon"


@pytest.mark.thorough
def test_an_import_lives_as_any_model_does(make_client, tmp_path, here, file):
    with make_client(tmp_path) as client:
        open_shop(client)
        Shop(client, "other").create({}, sale="id,price\n1,2\n")
        imported(client, file, "alone")
        imported(client, file, dataset="shop")
        assert fault(send(client, file, query="")) == (409, "model_exists")
        assert fault(send(client, file, dataset="other")) == (409, "schema_changed")
        assert fault(send(client, file, dataset="none")) == (404, "unknown_dataset")
        assert fault(send(client, file, "a/b")) == (422, "invalid_value")
        assert imported(client, file, dataset="shop").describe()["version"] == 2
        assert len(list((tmp_path / "models").iterdir())) == 3

    with make_client(tmp_path) as client:
        alone, joined = accepted(client.get("/v1/models"))["items"]
        copy = Model(client, "copy")
        assert (alone["dataset"], alone["stale"], "no_dataset" in warned(alone)) == ("", False, True)
        assert (joined["dataset"], joined["stale"], joined["imported"]["name"]) == ("shop", False, "plain")
        assert accepted(client.get(f"/v1/jobs/{alone['job']}"))["status"] == "ready"
        assert copy.answers([1, 2]) == Model(here, "plain").answers([1, 2])
        accepted(Shop(client).upsert("sale", [{"id": 1, "price": 3}]))
        assert copy.describe()["stale"]
        assert client.post(f"{copy.url}/retrain?wait=60").json()["imported"] is None
        client.delete("/v1/datasets/shop?cascade=true").raise_for_status()
        assert [model["name"] for model in accepted(client.get("/v1/models"))["items"]] == ["alone"]
        assert Model(client, "alone").predict(examples=[{"day": "2024-03-01"}])


def test_a_damaged_foreign_or_newer_file_is_refused(there, file):
    export = Export(file)
    refused = {
        "not_a_model": [b"", b"id,name\n1,a\n", file[HEADER.size :]],
        "newer_format": [file[:16] + b"\x63" + file[17:], export.packed(export.document | {"format": 99})],
        "damaged_model": [
            *(file[:20], file[:-1], file + b"\0", export.packed(export.document, save=np.savez_compressed)),
            *(file[:at] + bytes([file[at] ^ 1]) + file[at + 1 :] for at in range(20, len(file), len(file) // 9)),
        ],
    }

    for code, contents in refused.items():
        assert {fault(send(there, content, "bad")) for content in contents} == {(422, code)}
    assert there.get("/v1/models/bad").status_code == 404
    assert imported(there, export.packed(export.document))


@pytest.mark.parametrize(
    ("kind", "change", "said"),
    [
        ("column", {"storage": "TEXT); --"}, "`column.storage` is missing or has the wrong type"),
        ("column", {"slot": "1, 2"}, "`column.slot`"),
        ("column", {"slot": 1}, "`table` is inconsistent"),
        ("column", {"name": "\ud800"}, "`column.name`"),
        ("column", {"tag": "Column"}, "a part has an unknown type"),
        ("column", {"other": 1}, "`column` has an unknown field"),
        ("table", {"physical": "a b"}, "`table.physical`"),
        ("spelling", {"decimal": "'"}, "`spelling.decimal`"),
        ("spelling", {"format": "%Q"}, "`column` is inconsistent"),
        ("event_target", {"aggregate": "version"}, "`event_target.aggregate`"),
        ("event_target", {"where": [["total", "> 0 OR", 1]]}, "`event_target` is inconsistent"),
        ("precedents", {"owners": whole_numbers(10**9)}, "`precedents.owners` has the wrong shape"),
        ("sets", {"offsets": whole_numbers(0, 10**9)}, "`sets.offsets` does not divide"),
        ("column_value", {"field": 10**6}, "`encoder` is inconsistent"),
        ("encoder", {"first": 10**6}, "`encoder` is inconsistent"),
        ("softmax", {"biases": whole_numbers(1, 2)}, "`softmax.biases` should hold float64"),
        ("softmax", {"slope": float("nan")}, "`softmax.slope`"),
        ("examples", {"keys": [[1, 2]] * 3}, "`examples."),
    ],
)
def test_an_unsound_model_is_refused_whatever_its_checksum(there, file, future_file, kind, change, said):
    reply = send(there, Export(future_file if kind == "event_target" else file).with_fields(kind, change), "bad")

    assert fault(reply) == (422, "damaged_model")
    assert said in reply.json()["detail"]


def test_importing_needs_the_full_key_and_keeps_to_the_limits(make_client, file):
    with make_client(api_key="full", read_key="read", max_unpacked_bytes=1000) as client:
        client.headers["Authorization"] = "Bearer read"
        assert fault(send(client, file)) == (403, "read_only")
        client.headers["Authorization"] = "Bearer full"
        assert fault(send(client, file)) == (413, "unpacked_too_large")


def test_spellings_gaps_and_an_experts_similarities_travel_with_the_model(here, there):
    rows = [(n, f'"${n},250.50"', f"{n} Feb 2024", n % 3, n if n % 2 else "", "ab"[n % 2]) for n in range(1, 25)]
    columns = {"zone": {"kind": "nominal", "similarity": {"pairs": [["0", "1", 0.5]]}}}
    columns["hour"] = {"kind": "numeric", "similarity": {"period": 24}}
    model = one_table(here, csv("id,price,day,zone,hour,y", rows), name="spelt", columns=columns, algorithm="auto")
    asked = {"examples": [{"price": "$3,100.00", "day": "5 Feb 2024", "zone": "1"}], "explain": True}
    copy = imported(there, exported(model))

    assert copy.predict(**asked) == model.predict(**asked)
