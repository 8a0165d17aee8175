"""The documents that describe the product stay true to it."""

import json
import re
from pathlib import Path

import pytest
from typer.main import get_command

from kinwise.api.openapi import document
from kinwise.cli.main import app
from kinwise.settings import Settings

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def docs():
    return "\n".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md"))


def without_parameter_names(text):
    return re.sub(r"\{\w+\}", "{}", text)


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
