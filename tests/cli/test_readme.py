"""The README's requests, and the how-to about the future, work on the demo's data as they are written."""

import pytest

from tests.cli.pages import replies_to, shell_blocks
from tests.models import warned

FIRST, FUTURE = (block for block in shell_blocks("README.md") if '"dataset": "demo"' in block)


@pytest.fixture(scope="module")
def demo(make_server):
    with make_server(None, "--demo") as server:
        yield server


def test_the_first_requests_give_an_explained_prediction_neighbours_and_prototypes(demo):
    model, predicted, similar, prototypes = replies_to(demo, FIRST)

    assert model["metrics"]["accuracy"] > model["baseline"]["accuracy"] + 0.2
    assert predicted["predictions"][0]["explanation"]["reasons"][0]["path"][0] == "purchase"
    assert len(similar["neighbors"]) == 3
    assert {prototype["label"] for prototype in prototypes["items"]} == {"leaves", "stays"}


def test_the_readme_asks_about_the_future(demo):
    (model,) = replies_to(demo, FUTURE)

    assert model["metrics"]["auc"] > 0.75


def test_the_how_to_finds_who_will_buy_again(demo):
    replies = replies_to(demo, "".join(shell_blocks("docs/future.md")))
    plan, model, unlikely, predicted, example, past, evaluation, drift, retrained = replies

    assert plan["cutoffs"][-1] == {
        "at": "2025-04-01",
        "examples": 300,
        "classes": {"false": 135, "true": 165},
        "mean": None,
    }
    assert warned(plan) == {"untimed_table"}
    assert model["metrics"]["auc"] > 0.75
    assert [(item["at"], item["row"]["outcome"]) for item in unlikely["items"]] == [("2025-07-01", "leaves")] * 10
    assert [each["at"] <= "2025-04-01" for each in predicted["predictions"][0]["explanation"]["precedents"]] == [
        True
    ] * 3
    assert max(purchase["date"] for purchase in example["purchase"]) < "2025-01-01"
    assert {(item["actual"], item["in_training"]) for item in past["items"]} == {("true", True), ("false", True)}
    assert evaluation["metrics"]["mse"] < evaluation["baseline"]["mse"]
    assert len(drift["items"]) == 5
    assert (retrained["version"], retrained["metrics"]) == (model["version"] + 1, model["metrics"])
