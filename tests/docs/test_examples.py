"""Every example in the README and the manual works as it is written, or is listed here as one that cannot be run."""

import re
from contextlib import ExitStack

import pytest

from tests.docs import manual, scenes
from tests.docs.terminal import Terminal
from tests.helpers.datasets import accepted

# How a command starts, and why it is not run here.
NOT_RUN = {
    "make ": "It installs packages. `test_the_readme_names_targets_of_the_makefile` checks the names.",
    "docker ": "It needs Docker and a registry. test_deployment.py reads its files.",
    "KINWISE_DASK_SCHEDULER=": "It starts a cluster. test_cluster_tls.py runs the Compose file's on loopback.",
    "openssl req ": "test_cluster_tls.py makes such certificates with the Compose file's command.",
    "dask scheduler ": "It listens on another machine's address.",
    "kinwise worker tls://10.0.0.5": "It reaches for another machine.",
    "kinwise serve --host 0.0.0.0 ": "It listens beyond loopback.",
    "export ": "It sets variables for commands that are not run.",
    "kinwise sync shop postgresql://": "It reaches for another machine. test_databases.py syncs a real database.",
    "kinwise predict churn --explain --output postgresql://": "The same. test_databases.py writes to a real one.",
}
# What a page takes for granted. Any other page starts from an empty service and an empty folder.
SCENES = {
    "api.md": scenes.small_demo,
    "cli.md": scenes.everything_for_the_commands,
    "evaluations.md": scenes.churn,
    "explanations.md": scenes.churn,
    "future.md": scenes.demo,
    "look-alikes.md": scenes.small_demo,
    "nightly.md": scenes.churn,
    "predict.md": scenes.small_demo,
    "recommend.md": scenes.basket_shop,
    "segments.md": scenes.small_demo,
    "versions.md": scenes.churn,
}
# These have tests of their own, which also check what the page says of the answers.
# The tutorial's is .ci/wheel_check.py.
WALKS = ("tutorial.md", "future.md")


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

    assert named == ["demo", "serve"]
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


@pytest.mark.thorough
def test_the_question_about_the_future_finds_who_will_not_buy(follow):
    site, (_, unlikely, past, plan) = follow("future.md")

    assert accepted(site.get("/v1/models/again"))["metrics"]["auc"] > 0.75
    least = accepted(site.get("/v1/models/again/predictions?sort=_probability&limit=10"))["items"]
    assert [item["row"]["outcome"] for item in least if f" {item['key']} " in unlikely] == ["leaves"] * 10
    assert {(item["actual"], item["in_training"]) for item in past["items"]} == {("true", True), ("false", True)}
    assert "in the last 90 days" in plan
