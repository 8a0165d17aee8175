"""What a command would show, as plain text that is short enough for a language model to read."""

from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any

from rich.text import Text

from kinwise.cli.show.terminal import Screen
from kinwise.cli.text import counted, shown
from kinwise.client.passwords import without_passwords
from kinwise.logs import printable

# In characters. About 2,000 tokens.
LONGEST_REPLY = 8000
LONGEST_SENTENCE = 600
LONGEST_CELL = 300
MOST_COLUMNS = 12
MOST_WARNINGS = 5
_CUT = "The rest is left out, to keep this short. Ask for fewer rows, or for one table."


class Transcript(Screen):
    """A screen with no bars and no commands to try. Warnings come last, and what is cut to fit is never one of them."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._warnings: list[str] = []

    def say(self, text: str, style: str = "", *, gap: bool = False) -> None:
        self._lines += [""] * gap + [_clipped(printable(text.strip()), LONGEST_SENTENCE)]

    def table(self, headings: Sequence[str], rows: Iterable[Iterable[object]], *, needed: int | None = None) -> None:
        # A column with no heading only draws what another says.
        lines = [[_cell(value) for value in compress(row, headings)] for row in [headings, *rows]]
        self._lines += ["", *(" | ".join(line[:MOST_COLUMNS]).rstrip(" |") for line in lines)]
        if (hidden := len(lines[0]) - MOST_COLUMNS) > 0:
            self.say(f"Not shown: {counted(hidden, 'more column')}.")

    def bar(self, share: float, style: str = "cyan") -> Text:
        return Text()

    def warnings(self, warnings: Iterable[dict[str, Any]]) -> None:
        self._warnings += [f"Warning: {_clipped(advice(each['detail']), LONGEST_SENTENCE)}" for each in warnings]

    def next(self, *commands: Sequence[object]) -> None:
        pass

    def text(self) -> str:
        ending = self._warnings[:MOST_WARNINGS]
        if more := len(self._warnings) - len(ending):
            ending.append(f"And {counted(more, 'more warning')}.")
        body, tail = "\n".join(self._lines).strip(), "\n".join(ending)
        if len(body) > (room := LONGEST_REPLY - len(tail) - len(_CUT) - 4):
            body = body[:room].rpartition("\n")[0] + f"\n{_CUT}"
        return f"{body}\n\n{tail}".strip()


def advice(detail: str) -> str:
    """An error or a warning. The API's remedy may be one that no tool has."""
    instead = " No tool replaces a model: train one under a new name." * ("?replace=true" in detail)
    return printable(without_passwords(detail)) + instead


def _cell(value: object) -> str:
    """On one line, and with no bar that could pass for the cell's end."""
    text = value.plain.strip().replace("\n", "; ") if isinstance(value, Text) else shown(value)
    return _clipped(text, LONGEST_CELL).replace("|", r"\|")


def _clipped(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest - 1]}…"
