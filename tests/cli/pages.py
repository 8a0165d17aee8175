"""The commands of a page of the manual, run as they are written."""

import re
import shlex
from pathlib import Path

from typer.testing import CliRunner

from kinwise.cli.main import app
from tests.helpers.datasets import accepted


def shell_blocks(page):
    text = (Path(__file__).parents[2] / page).read_text(encoding="utf-8")
    return re.findall(r"```sh\n(.*?)```", text, re.DOTALL)


def replies_to(server, block):
    """What each `kinwise` command prints, and the JSON of each `curl URL`, with or without `-d BODY`."""
    before, *commands = re.split(r"^(?=curl |kinwise )", block.replace("\\\n", ""), flags=re.MULTILINE)
    assert not before.strip()
    return [_run(server, *shlex.split(command, comments=True)) for command in commands]


def _run(server, program, *arguments):
    if program == "kinwise":
        result = CliRunner().invoke(app, arguments, env={"KINWISE_URL": str(server.base_url)}, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return " ".join(result.output.split())
    url, *body = arguments
    path, content = url.removeprefix("localhost:8000"), body[1] if body else None
    return accepted(server.request("POST" if body else "GET", path, content=content))
