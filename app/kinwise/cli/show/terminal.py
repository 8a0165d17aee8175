"""Tables, lines and progress bars. Users' text is never markup, and never steers the terminal."""

import json
import os
import re
import shlex
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import typer
from rich import box
from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from kinwise.cli.options import Destination
from kinwise.cli.text import advice, counted, shown
from kinwise.client.connection import Report
from kinwise.logs import printable

# A width that no line reaches, so that piped output is never wrapped.
_UNFOLDED = 100_000
# The characters that Rich puts between two columns.
_GAP = 2
# A column that is folded further is hard to read.
_NARROWEST = 14
_BAR = 10
_NUMBER = re.compile(r"[-+]?[\d,.]*(e[-+]\d+)?%?")


class Screen:
    """Standard output. Only a terminal, or COLUMNS, limits its width."""

    def __init__(self, destination: Destination) -> None:
        width = None if sys.stdout.isatty() or "COLUMNS" in os.environ else _UNFOLDED
        self._console = Console(highlight=False, markup=False, emoji=False, width=width)
        self._destination = destination
        self._started = False

    def say(self, text: str, style: str = "", *, gap: bool = False) -> None:
        self._print(Text(printable(text), style), gap=gap)

    def title(self, text: str) -> None:
        self.say(text, "bold", gap=True)

    def table(self, headings: Sequence[str], rows: Iterable[Iterable[object]], *, needed: int | None = None) -> None:
        """Print a table with numbers on the right. Columns after the first `needed` are shown as far as they fit."""
        lines = [[value if isinstance(value, Text) else Text(shown(value)) for value in row] for row in rows]
        columns = [
            [Text(printable(heading)), *(line[index] for line in lines)] for index, heading in enumerate(headings)
        ]
        widths = [max(part.cell_len for cell in cells for part in cell.split(allow_blank=True)) for cells in columns]
        while len(widths) > (needed or len(headings)) and self._excess(widths) > 0:
            widths.pop()
        if (excess := self._excess(widths)) > 0:
            widest = widths.index(max(widths))
            columns[widest] = [_folded(cell, max(widths[widest] - excess, _NARROWEST)) for cell in columns[widest]]
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 1))
        for heading, *cells in columns[: len(widths)]:
            numbers = all(_NUMBER.fullmatch(cell.plain) for cell in cells)
            table.add_column(heading, justify="right" if numbers else "left", overflow="fold")
        for row in zip(*(cells[1:] for cells in columns[: len(widths)]), strict=True):
            table.add_row(*row)
        self._print(table, gap=True)
        # A column with no heading only draws what another says.
        if hidden := sum(map(bool, headings[len(widths) :])):
            self.say(f" {counted(hidden, 'more column')} in a wider terminal.", "dim")

    def _excess(self, widths: list[int]) -> int:
        return sum(widths) + _GAP * len(widths) - 1 - self._console.width

    def bar(self, share: float, style: str = "cyan") -> Text:
        return Text(("#" if self._console.options.ascii_only else "█") * round(_BAR * max(share, 0)), style)

    def warnings(self, warnings: Iterable[dict[str, Any]]) -> None:
        for index, warning in enumerate(warnings):
            self._print(Text.assemble(("Warning: ", "yellow"), advice(warning["detail"])), gap=index == 0)

    def next(self, *commands: Sequence[object]) -> None:
        """Print commands to try next, for the same server or directory."""
        self.say("Try next:", "dim", gap=True)
        for command in commands:
            line = shlex.join(["kinwise", *map(str, command), *self._destination.words])
            self._console.print(Text(f"  {printable(line)}", "cyan"), soft_wrap=True)

    def _print(self, what: Text | Table, *, gap: bool) -> None:
        if gap and self._started:
            self._console.print()
        self._console.print(what)
        self._started = True


def _folded(cell: Text, width: int) -> Text:
    """Wrap a cell at its punctuation, where Rich would cut a long attribute in the middle of a word."""
    lines = []
    for line in cell.plain.split("\n"):
        lines.append("")
        for piece in re.split(r"(?<=\S[.(/=])(?!\d)|(?<= )", line):
            if lines[-1].strip() and len(lines[-1] + piece.rstrip()) > width:
                lines.append(" ")
            lines[-1] += piece
    return Text("\n".join(map(str.rstrip, lines)), cell.style)


def screen(destination: Destination, reply: object, *, as_json: bool) -> Screen | None:
    """Somewhere to show the reply, or None once it is printed as JSON."""
    if as_json:
        typer.echo(json.dumps(reply, indent=2))
        return None
    return Screen(destination)


def warn(warnings: Iterable[dict[str, Any]]) -> None:
    for warning in warnings:
        typer.echo(f"Warning: {advice(warning['detail'])}", err=True)


@contextmanager
def progress() -> Iterator[Report]:
    """A bar on standard error, if that is a terminal."""
    console = Console(stderr=True)
    _, *bar_and_share, _ = Progress.get_default_columns()
    columns = SpinnerColumn(), *bar_and_share, TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        bar.add_task("Starting", total=None)

        def report(doing: str, done: int, total: int | None) -> None:
            task = bar.tasks[0]
            if task.total != total:
                bar.remove_task(task.id)
                bar.add_task(printable(doing), total=total, completed=done)
            else:
                bar.update(task.id, description=printable(doing), completed=done)

        yield report
