"""The `curl` commands of a page of the manual, sent as they are written."""

import re
import shlex
from pathlib import Path

from tests.datasets import accepted


def shell_blocks(page):
    text = (Path(__file__).parents[2] / page).read_text(encoding="utf-8")
    return re.findall(r"```sh\n(.*?)```", text, re.DOTALL)


def replies_to(server, block):
    """Each command is `curl URL`, with or without `-d BODY`."""
    _, *commands = map(shlex.split, re.split(r"^curl ", block.replace("\\\n", ""), flags=re.MULTILINE))
    return [
        accepted(
            server.request(
                "POST" if body else "GET", url.removeprefix("localhost:8000"), content=body[1] if body else None
            )
        )
        for url, *body in commands
    ]
