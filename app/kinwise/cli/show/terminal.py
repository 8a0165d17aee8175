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
from kinwise.cli.text import counted, plain, shown
from kinwise.client.connection import Report

_UNFOLDED = 100_000
_GAP = 3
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
        self._print(Text(plain(text), style), gap=gap)

    def title(self, text: str) -> None:
        self.say(text, "bold", gap=True)

    def table(self, headings: Sequence[str], rows: Iterable[Iterable[object]], *, needed: int | None = None) -> None:
        """Columns after the first `needed` are shown as far as they fit. Numbers go to the right."""
        lines = [[value if isinstance(value, Text) else Text(shown(value)) for value in row] for row in rows]
        table = Table(box=box.SIMPLE_HEAD, show_edge=False)
        room = self._console.width + 1
        for index, heading in enumerate(map(plain, headings)):
            cells = [line[index] for line in lines]
            width = max(part.cell_len for cell in (Text(heading), *cells) for part in cell.split(allow_blank=True))
            room -= width + _GAP
            if room < 0 and needed is not None and index >= needed:
                break
            numbers = all(_NUMBER.fullmatch(cell.plain) for cell in cells)
            table.add_column(Text(heading), justify="right" if numbers else "left", overflow="fold")
        for line in lines:
            table.add_row(*line[: len(table.columns)])
        self._print(table, gap=True)
        if hidden := len(headings) - len(table.columns):
            self.say(f" {counted(hidden, 'more column')} in a wider terminal, or with --json.", "dim")

    def bar(self, share: float, style: str = "cyan") -> Text:
        return Text(("#" if self._console.options.ascii_only else "█") * round(_BAR * max(share, 0)), style)

    def warnings(self, warnings: Iterable[dict[str, Any]]) -> None:
        for index, warning in enumerate(warnings):
            self._print(Text.assemble(("Warning: ", "yellow"), plain(warning["detail"])), gap=index == 0)

    def next(self, *commands: Sequence[object]) -> None:
        """Commands to paste, which work in the same place."""
        self.say("Try next:", "dim", gap=True)
        for command in commands:
            line = shlex.join(["kinwise", *map(str, command), *self._destination.words])
            self._console.print(Text(f"  {plain(line)}", "cyan"), soft_wrap=True)

    def _print(self, what: Text | Table, *, gap: bool) -> None:
        if gap and self._started:
            self._console.print()
        self._console.print(what)
        self._started = True


def screen(destination: Destination, reply: object, *, as_json: bool) -> Screen | None:
    """Somewhere to show the reply, or None once it is printed as JSON."""
    if as_json:
        typer.echo(json.dumps(reply, indent=2))
        return None
    return Screen(destination)


def warn(warnings: Iterable[dict[str, Any]]) -> None:
    for warning in warnings:
        typer.echo(f"Warning: {plain(warning['detail'])}", err=True)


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
                bar.add_task(plain(doing), total=total, completed=done)
            else:
                bar.update(task.id, description=plain(doing), completed=done)

        yield report
