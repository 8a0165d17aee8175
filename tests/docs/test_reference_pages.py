"""The documents that describe the product stay true to it."""

import json
import re
from pathlib import Path

import pytest
from typer.main import get_command

from kinwise.api.openapi import document
from kinwise.cli.main import app
from kinwise.settings import Settings

ROOT = Path(__file__).parents[2]
MANUAL = sorted((ROOT / "docs").glob("*.md"))


@pytest.fixture(scope="module")
def docs():
    return "\n".join(page.read_text(encoding="utf-8") for page in MANUAL)


def without_parameter_names(text):
    return re.sub(r"\{\w+\}", "{}", text)


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def links(page):
    """The file and the anchor of each relative link and image."""
    targets = [target.partition("#") for target in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page))]
    return [((page.parent / file).resolve() if file else page, anchor) for file, _, anchor in targets]


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [ROOT / "README.md", *MANUAL], ids=lambda page: page.name)
def test_every_link_resolves(page):
    assert [file for file, _ in links(page) if not file.is_file()] == []
    assert [(file.name, anchor) for file, anchor in links(page) if anchor and anchor not in anchors(file)] == []


def test_the_readme_links_every_page():
    assert {page.resolve() for page in MANUAL} <= {file for file, _ in links(ROOT / "README.md")}


def test_the_stored_openapi_document_is_current():
    stored = json.loads((ROOT / "schemas" / "openapi.json").read_text(encoding="utf-8"))

    assert stored == json.loads(document()), "Run `make openapi`."


def test_every_route_is_documented(docs):
    named = set(re.findall(r"/(?:v1/|healthz|metrics)[\w/{}-]*", without_parameter_names(docs)))

    assert [path for path in json.loads(document())["paths"] if without_parameter_names(path) not in named] == []


def test_every_setting_is_documented(docs):
    assert [name for name in Settings.model_fields if f"`KINWISE_{name.upper()}`" not in docs] == []


def test_every_command_and_option_is_documented(docs):
    commands = get_command(app).commands
    words = [f"kinwise {name}" for name in commands]
    words += [option for command in commands.values() for parameter in command.params for option in parameter.opts]

    assert [word for word in words if word not in docs] == []


def test_the_architecture_names_only_files_that_exist():
    paths = re.findall(r"`([\w/]+/(?:\w+\.\w+)?)`", (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8"))

    assert len(paths) > 50
    assert [path for path in paths if not ((ROOT / path).exists() or (ROOT / "app/kinwise" / path).exists())] == []
