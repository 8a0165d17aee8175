"""The little Markdown that the pages need."""

import re
from collections.abc import Iterable, Sequence


def document(title: str, *blocks: str) -> str:
    note = "<!-- `make reference` writes this page from the code. Change the code, not the page. -->"
    return "\n\n".join(filter(None, [f"# {title}", note, *blocks])) + "\n"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Nothing if there are no rows. A column that is empty throughout is left out."""
    cells = [[" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in rows]
    if not (used := [at for at in range(len(headings)) if any(row[at] for row in cells)]):
        return ""
    first, *others = ("| " + " | ".join(row[at] for at in used) + " |" for row in [headings, *cells])
    return "\n".join([first, "|---" * len(used) + "|", *others])


def link(heading: str, page: str = "") -> str:
    """A link to a heading, by the anchor that GitHub gives it."""
    anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
    return f"[{heading}]({page}#{anchor})"


def listed(words: Iterable[str], last: str) -> str:
    *first, final = words
    return f"{', '.join(first)} {last} {final}" if first else final


def sentences(*parts: str | None) -> str:
    return " ".join(filter(None, parts))
