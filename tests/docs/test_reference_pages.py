"""The documents that describe the product stay true to it."""

import json
import re

import pytest
from typer.main import get_command

import kinwise
from kinwise.api.openapi import document
from kinwise.cli.main import app
from tests.docs import manual
from tools import reference

ROOT = manual.ROOT


def sections(page, marks):
    """What stands under each heading of this level, up to the next heading."""
    return dict(re.findall(rf"^{marks} (.+)\n((?:(?!#).*\n)*)", page, re.MULTILINE))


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


@pytest.mark.parametrize("page", manual.PAGES.values(), ids=manual.PAGES)
def test_every_link_resolves(page):
    assert [file for file, _ in links(page) if not file.is_file()] == []
    assert [(file.name, anchor) for file, anchor in links(page) if anchor and anchor not in anchors(file)] == []


def test_the_readme_links_every_page():
    assert {page.resolve() for page in manual.DOCS.rglob("*.md")} <= {file for file, _ in links(ROOT / "README.md")}


def test_the_stored_openapi_document_is_current():
    stored = json.loads((ROOT / "schemas" / "openapi.json").read_text(encoding="utf-8"))

    assert stored == json.loads(document()), "Run `make openapi`."


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("name", reference.PAGES)
def test_a_generated_page_is_current(name):
    assert manual.text(f"reference/{name}") == reference.PAGES[name](), "Run `make reference`."


def test_the_routes_page_has_every_route_parameter_and_field():
    page, described = manual.text("reference/api.md"), json.loads(document())
    routes = sections(page, "###")
    types = sections(page, "####")

    def with_inherited(name):
        bases = re.search(r"It has the fields of (.*)", types[name])
        return types[name] + "".join(map(with_inherited, re.findall(r"\[(\w+)\]", bases[1]) if bases else ()))

    for path, methods in described["paths"].items():
        for method, route in methods.items():
            names = [each["name"] for each in route.get("parameters", ()) if each["in"] == "query"]
            assert [name for name in names if f"`{name}`" not in routes[f"`{method.upper()} {path}`"]] == []
    for name, schema in described["components"]["schemas"].items():
        shown = with_inherited(re.split("[-_]", name)[0])
        assert [(name, field) for field in schema["properties"] if f"`{field}`" not in shown] == []


@pytest.mark.parametrize("name", reference.PAGES)
def test_a_generated_page_has_no_heading_twice(name):
    page = manual.PAGES[f"reference/{name}"]

    assert len(anchors(page)) == len(re.findall(r"^#+ ", prose(page), re.MULTILINE))


def test_the_commands_page_has_every_option_under_its_command():
    shown = sections(manual.text("reference/commands.md"), "###")

    for name, command in get_command(app).commands.items():
        text = shown[f"`kinwise {name}`"]
        text += "".join(shown[other] for other in re.findall(r"the options of \[(.+?)\]", text))
        options = [option for each in command.params for option in each.opts if option.startswith("--")]
        assert [(name, option) for option in options if not re.search(f"`{option}[ `]", text)] == []


def test_the_python_page_has_every_public_name_and_call():
    page = manual.text("reference/python.md")

    assert [name for name in kinwise.__all__ if f"`kinwise.{name}(" not in page] == []
    assert [name for name in dir(kinwise.Client) if name[0] != "_" and f"- `{name}(" not in page] == []


def test_the_architecture_names_only_files_that_exist():
    paths = re.findall(r"`([\w/]+/(?:\w+\.\w+)?)`", (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8"))

    assert len(paths) > 50
    assert [path for path in paths if not ((ROOT / path).exists() or (ROOT / "app/kinwise" / path).exists())] == []
