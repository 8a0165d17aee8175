"""The examples in the README and the manual, as they are written."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}


def text(page):
    return PAGES[page].read_text(encoding="utf-8")


def fenced(page):
    """The language and the content of each fenced block."""
    return re.findall(r"^ *```(\w*)\n(.*?)^ *```", text(page), re.DOTALL | re.MULTILINE)


def blocks(page, language):
    return [content for named, content in fenced(page) if named == language]


def commands(page):
    """The commands of the `sh` blocks. An indented line continues the one before."""
    script = "".join(blocks(page, "sh")).replace("\\\n", "")
    return [command.strip() for command in re.split(r"\n(?=\S)", script) if command.strip()]
