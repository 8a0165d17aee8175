"""Tables change after training; the model does not."""

import pytest

from tests.helpers.datasets import Shop, accepted, refused
from tests.helpers.models import one_table, open_shop, sales_model


@pytest.fixture
def client(emptied_client):
    return emptied_client


@pytest.fixture
def shop(client):
    return open_shop(client)


@pytest.fixture
def model(client, shop):
    model = sales_model(client)
    model.train()
    return model


def test_new_rows_are_predicted_and_found(shop, model):
    refused(model.post("predict", keys=[25]), "unknown_key", 404)
    accepted(shop.upsert("sale", [{"id": 25, "buyer_id": 1, "day": "2024-02-24", "price": 64}]))

    (found,) = model.predict(keys=[25])
    assert (found["prediction"], found["in_training"], model.similar(key=24)[0]["key"]) == ("bad", False, 25)


def test_emptied_tables_leave_the_model_as_it_was(shop, model):
    examples = [model.example(key) for key in (1, 9)]
    before = model.describe(), [each | {"prototype": []} for each in model.predict(examples=examples)]
    accepted(shop.delete_rows("sale", [*range(1, 25)]))
    accepted(shop.delete_rows("visit", [*range(1, 13)]))

    described, live = model.describe(), ("stale", "current_dataset_version", "deleted_rows", "warnings")
    assert (described["stale"], described["deleted_rows"], described["warnings"][:-2]) == (
        True,
        24,
        before[0]["warnings"],
    )
    described |= {name: before[0][name] for name in live}
    assert (described, model.predict(examples=examples)) == before
    assert model.items("predictions") == model.similar(example=examples[0]) == []
    assert model.items("prototypes") == accepted(model.get("map"))["examples"] == []


def test_training_rows_stay_known_when_their_keys_become_text(shop, model):
    (before,) = model.predict(keys=[9])
    accepted(shop.upsert("sale", [{"id": "R77", "buyer_id": 1, "day": "2024-03-01", "price": 1}]))

    (after,) = model.predict(keys=[9])
    assert after == before | {"key": "9", "prototype": str(before["prototype"])}
    assert after["prototype"] in [prototype["key"] for prototype in model.items("prototypes")]


def test_after_a_table_with_no_key_is_replaced_only_unchanged_rows_are_training_rows(client):
    model = one_table(client, "x,y\n1,a\n2,a\n9,b\n7,b\n", key=())
    model.train()
    accepted(Shop(client).put_table("t", "y,x\n,8\n,2\n,0\n"))

    assert [item["in_training"] for item in model.items("predictions")] == [False, True, False]
    members = [member for each in model.items("prototypes") for member in model.items("members", key=each["key"])]
    assert {member["key"]: member["row"]["x"] for member in members} == {2: 2}


def other_kind(schema):
    schema["tables"]["visit"]["columns"]["pages"] = {"kind": "nominal"}


def no_key(schema):
    schema["foreign_keys"] = [key for key in schema["foreign_keys"] if key["table"] != "visit"]


@pytest.mark.parametrize("change", [other_kind, no_key])
def test_a_schema_that_no_longer_fits_is_a_conflict_until_it_is_restored(shop, model, change):
    fitting, schema, example, before = shop.describe(), shop.describe(), model.example(9), model.predict(keys=[9])
    change(schema)
    accepted(shop.put_schema(schema))

    for reply in (model.post("predict", keys=[9]), model.post("similar", example=example), model.get("predictions")):
        assert "visit" in refused(reply, "schema_changed", 409)["detail"]
    assert model.predict(examples=[example]) == before
    accepted(shop.put_schema(fitting | {"version": 2}))
    assert model.predict(keys=[9]) == before


def test_columns_may_be_added_and_reordered_and_the_target_dropped(shop, model):
    before = model.predict(keys=[1])
    accepted(shop.put_table("sale", "note,price,day,buyer_id,id\nx,1,2024-02-01,2,1\n"))

    assert model.predict(keys=[1]) == [before[0] | {"prototype": 1}]
    assert [item["actual"] for item in model.items("predictions")] == [None]
