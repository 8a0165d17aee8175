"""The README, the tutorial and the how-to about the future work on the demo's data as they are written."""

import re
from pathlib import Path

import pytest

from tests.cli.pages import replies_to, shell_blocks
from tests.helpers.datasets import accepted
from tests.helpers.models import warned


@pytest.fixture(scope="module")
def demo(make_server):
    with make_server(None, "--demo") as server:
        yield server


@pytest.fixture
def newcomer(make_site, tmp_path, monkeypatch):
    """An empty service, and an empty folder to work in."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    with make_site() as server:
        yield server


def test_the_readme_goes_from_files_to_explained_predictions(newcomer):
    make, *blocks = shell_blocks("README.md")

    _, loaded, _, explained, predicted, similar, prototypes, buyers = replies_to(newcomer, "".join(blocks))

    targets = re.findall(r"^(\w+):", (Path(__file__).parents[2] / "Makefile").read_text(), re.MULTILINE)
    assert set(re.findall(r"^make (\w+)", make, re.MULTILINE)) <= set(targets)
    assert "Loaded shop: 4 tables" in loaded
    assert explained.count("an average example") == 3
    model = accepted(newcomer.get("/v1/models/churn"))
    assert model["metrics"]["accuracy"] > model["baseline"]["accuracy"] + 0.2
    assert predicted["predictions"][0]["explanation"]["reasons"][0]["path"][0] == "purchase"
    assert len(similar["neighbors"]) == 3
    assert {prototype["label"] for prototype in prototypes["items"]} == {"leaves", "stays"}
    assert buyers["metrics"]["auc"] > 0.75


def test_the_tutorial_shows_what_it_says(newcomer):
    replies = replies_to(newcomer, "".join(shell_blocks("docs/tutorial.md")))
    _, loaded, plan, trained, ranked, explained, similar, prototypes, new, evaluated = replies

    assert len(re.findall(r"\(\w+_id\)", loaded)) == 3
    assert plan.count("Warning:") == 2
    assert re.search(r"importance ─+ purchase\S+delivery_days\S+ [\d.]+ █+ purchase\S+returned", trained)
    assert ranked.count("leaves") >= 5
    assert re.search(r"customer 235: leaves .* precedent \d+ leaves .* rival \d+ stays", explained)
    assert "paired" in similar
    assert "the largest 4 of" in prototypes
    assert new["predictions"][0]["prediction"] == "leaves"
    assert "3 folds by time" in evaluated


def test_the_how_to_finds_who_will_buy_again(demo):
    replies = replies_to(demo, "".join(shell_blocks("docs/future.md")))
    plan, model, unlikely, predicted, example, past, evaluation, drift, retrained = replies

    assert plan["cutoffs"][-1] == {
        "at": "2025-04-01",
        "examples": 300,
        "classes": {"false": 135, "true": 165},
        "mean": None,
    }
    assert warned(plan) == set()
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
