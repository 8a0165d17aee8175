"""The examples in the README and the manual, as they are written."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
# By their paths in docs/, as `api.md` and `reference/api.md`.
PAGES = {"README.md": ROOT / "README.md"} | {p.relative_to(DOCS).as_posix(): p for p in sorted(DOCS.rglob("*.md"))}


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
