"""Segments' names through retraining, export and import."""

from tests.helpers.datasets import Shop, accepted
from tests.helpers.models import Model, warned
from tests.helpers.segments import names, people, rename, segmented


def retrain(model):
    return accepted(model.client.post(f"{model.url}/retrain?wait=120"))


def test_a_name_follows_its_members_to_another_label_and_another_server(client, make_client):
    model = segmented(client)
    accepted(rename(model, "3", "Riviera"))
    Shop(client).put_table("t", people([0] * 40 + [1] * 30 + [2] * 60))

    described = retrain(model)
    with make_client() as other:
        accepted(other.post("/v1/model-imports", data={"name": "copy"}, files={"file": model.get("export").content}))
        copied = names(Model(other, "copy"))

    assert names(model) == copied == [each["name"] for each in described["segments"]]
    assert [name.split(",")[0] for name in copied] == ["Riviera", "High income", "High age"]
    assert [each["renamed"] for each in described["segments"]] == [True, False, False]
    assert described["warnings"] == []


def test_a_name_goes_with_its_segment_and_a_generated_one_with_its_truth(client):
    model = segmented(client)
    generated = names(model)
    accepted(rename(model, "3", "Riviera"))
    # The rich and the old change places, and those in Nice join the larger group.
    Shop(client).put_table("t", people([1] * 40 + [0] * 30 + [1] * 20))

    described = model.train(params={"segments": 2})

    assert warned(described) == {"segment_names_dropped"}
    assert '"Riviera"' in described["warnings"][0]["detail"]
    assert generated[0].startswith("High income")
    assert ["high income" in name.lower() for name in names(model)] == [False, True]
