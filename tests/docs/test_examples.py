"""Every example in the README and the manual works as it is written, or is listed here as one that cannot be run."""

import re
from contextlib import ExitStack

import pytest

from tests.docs import manual, scenes
from tests.docs.terminal import Terminal
from tests.helpers.datasets import accepted
from tests.helpers.models import warned

# How a command starts, and why it is not run here.
NOT_RUN = {
    "make ": "It installs packages. `test_the_readme_names_targets_of_the_makefile` checks the names.",
    "pip install ": "It installs packages.",
    "docker ": "It needs Docker and a registry. test_deployment.py reads its files.",
    "KINWISE_DASK_SCHEDULER=": "It starts a cluster. test_cluster_tls.py runs the Compose file's on loopback.",
    "openssl req ": "test_cluster_tls.py makes such certificates with the Compose file's command.",
    "dask scheduler ": "It listens on another machine's address.",
    "kinwise worker tls://10.0.0.5": "It reaches for another machine.",
    "kinwise serve --host 0.0.0.0 ": "It listens beyond loopback.",
    "export ": "It sets variables for commands that are not run.",
    "kinwise load shop postgresql://": "It reaches for another machine. test_load_postgres.py loads a real database.",
    "kinwise sync shop postgresql://": "It reaches for another machine. test_databases.py syncs a real database.",
    "kinwise predict risk --explain --output postgresql://": "The same. test_databases.py writes to a real one.",
    "kinwise refresh churn --from postgresql://": "The same. test_refresh.py replays months against a real one.",
    "pg_dump ": "It needs the reader's database. Its file is written by `scenes.shop_files`.",
    "python -m benchmarks stress ": "It takes a minute. test_under_load.py runs a few seconds of it.",
    "KINWISE_TEST_EXAMPLES=100 pytest ": "It is a longer run of another test.",
}
# What a page takes for granted. Any other page starts from an empty service and an empty folder.
SCENES = {
    "api.md": scenes.small_demo,
    "cli.md": scenes.everything_for_the_commands,
    "databases.md": scenes.risk,
    "datasets.md": scenes.bank_files,
    "ddl.md": scenes.shop_files,
    "evaluations.md": scenes.small_demo,
    "explanations.md": scenes.risk,
    "files.md": scenes.shop_files,
    "future.md": scenes.demo,
    "held-out.md": scenes.risk,
    "look-alikes.md": scenes.risk,
    "models.md": scenes.bank,
    "nightly.md": scenes.risk,
    "prototypes.md": scenes.risk,
    "queries.md": scenes.risk,
    "recommend.md": scenes.basket_shop,
    "segments.md": scenes.demo,
    "upkeep.md": scenes.risk,
    "versions.md": scenes.risk,
    "what-if.md": scenes.risk,
}
# These have tests of their own, which also check what the page says of the answers.
WALKS = ("README.md", "tutorial.md", "future.md")


def runnable(page):
    return [command for command in manual.commands(page) if not command.startswith(tuple(NOT_RUN))]


@pytest.fixture
def follow(make_site, make_client, tmp_path, monkeypatch):
    """`follow(page)` runs a page's commands in order. It gives the service, and each command's answer."""
    monkeypatch.chdir(tmp_path)

    def run(page):
        site, written = stack.enter_context(make_site()), "\n".join(runnable(page))
        other = stack.enter_context(make_site(allowed_hosts=["other"])) if "other:8000" in written else None
        if "--data-dir kinwise-data" in written:
            with make_client(tmp_path / "kinwise-data") as stopped:
                scenes.small_demo(stopped)
        if page in SCENES:
            SCENES[page](site)
        return site, [Terminal(site, other).run(command) for command in runnable(page)]

    with ExitStack() as stack:
        yield run


def test_every_block_is_of_a_kind_that_is_run_or_is_output():
    languages = {language for page in manual.PAGES for language, _ in manual.fenced(page)}

    assert languages <= {"sh", "python", "json", "text"}


def test_every_command_that_is_not_run_is_still_in_the_manual():
    commands = [command for page in manual.PAGES for command in manual.commands(page)]

    assert [start for start in NOT_RUN if not any(command.startswith(start) for command in commands)] == []


def test_the_readme_names_targets_of_the_makefile():
    targets = re.findall(r"^([\w-]+):", (manual.ROOT / "Makefile").read_text(), re.MULTILINE)
    named = [command.split()[1] for command in manual.commands("README.md") if command.startswith("make ")]

    assert "test" in named
    assert set(named) <= set(targets)


@pytest.mark.parametrize("page", [page for page in manual.PAGES if runnable(page) and page not in WALKS])
def test_a_pages_commands_succeed(follow, page):
    site, _ = follow(page)

    assert {job["status"] for job in accepted(site.get("/v1/jobs"))["items"]} <= {"ready"}


@pytest.mark.parametrize("page", [page for page in manual.PAGES if manual.blocks(page, "python")])
def test_a_pages_python_runs_and_prints(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    code = "\n".join(manual.blocks(page, "python"))

    exec(compile(code, page, "exec"), {})

    assert len(capsys.readouterr().out.splitlines()) >= code.count("print(")


def test_the_readme_goes_from_files_to_explained_predictions(follow):
    site, (_, loaded, _, explained, predicted, similar, prototypes, buyers) = follow("README.md")

    assert "Loaded shop: 4 tables" in loaded
    assert explained.count("A typical example") == 3
    model = accepted(site.get("/v1/models/churn"))
    assert model["metrics"]["accuracy"] > model["baseline"]["accuracy"] + 0.2
    assert predicted["predictions"][0]["explanation"]["reasons"][0]["path"][0] == "purchase"
    assert len(similar["neighbors"]) == 3
    assert {prototype["label"] for prototype in prototypes["items"]} == {"leaves", "stays"}
    assert buyers["metrics"]["auc"] > 0.75


def test_the_tutorial_shows_what_it_says(follow):
    _, replies = follow("tutorial.md")
    _, loaded, plan, trained, ranked, explained, similar, prototypes, new, evaluated = replies

    assert len(re.findall(r"\(\w+_id\)", loaded)) == 3
    assert plan.count("Warning:") == 2
    assert re.search(r"importance mostly ─+ [^█]*delivery days[^█]* [\d.]+ █+ [^█]*returned", trained)
    assert ranked.count("leaves") >= 5
    assert re.search(
        r"customer 235: leaves .* see purchase \d+: .* precedent \d+ leaves .* rival \d+ stays .* Evidence", explained
    )
    assert "paired" in similar
    assert "the largest 4 of" in prototypes
    assert new["predictions"][0]["prediction"] == "leaves"
    assert "3 folds by time" in evaluated


def test_the_how_to_finds_who_will_buy_again(follow):
    _, replies = follow("future.md")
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
    assert (retrained["version"], retrained["decision"]["outcome"]) == (model["version"], "unchanged")
