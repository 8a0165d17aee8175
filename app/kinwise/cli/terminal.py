"""What the client commands show. Users' text is never markup, and never steers the terminal."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Column, Table
from rich.text import Text

from kinwise.client.connection import Report


def plain(value: object) -> str:
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(value))


def table(headings: Sequence[str | Column], rows: Iterable[Iterable[object]]) -> Table:
    shown = Table(*headings, box=box.SIMPLE_HEAD, show_edge=False)
    for column in shown.columns:
        column.overflow = "fold"
    for row in rows:
        shown.add_row(*(Text(plain(value)) for value in row))
    return shown


@contextmanager
def progress() -> Iterator[Report]:
    """A bar on standard error, if that is a terminal."""
    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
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


def show_dataset(dataset: dict[str, Any], *, dry_run: bool) -> None:
    console = Console(highlight=False, markup=False, emoji=False)
    tables = dataset["tables"]
    rows = sum(one.get("rows") or 0 for one in tables.values())
    size = f"{dataset['name']}: {_counted(len(tables), 'table')}, {_counted(rows, 'row')}."
    console.print(f"Would load {size} Nothing was stored." if dry_run else f"Loaded {size}", style="bold")
    headings = ("table", Column("rows", justify="right"), Column("columns", justify="right"), "primary key", "time")
    console.print("", table(headings, (_table_row(name, one) for name, one in tables.items())))
    if dry_run:
        kinds = [
            (name, column, said.get("kind", ""), said.get("reason", ""))
            for name, one in tables.items()
            for column, said in one["columns"].items()
        ]
        console.print("", table(["table", "column", "kind", "why"], kinds))
    if links := dataset["foreign_keys"]:
        ends = [(f"{link['table']} ({', '.join(link['columns'])})", link["references"]) for link in links]
        console.print("", table(["foreign key", "references"], ends))
    elif len(tables) > 1:
        console.print("\nNo foreign key joins these tables. To declare some, give a --schema.")
    for warning in dataset["warnings"]:
        console.print(Text.assemble("\n", ("Warning: ", "yellow"), plain(warning["detail"])), soft_wrap=True)


def _table_row(name: str, said: dict[str, Any]) -> tuple[object, ...]:
    key = ", ".join(said.get("primary_key") or ())
    return name, f"{said.get('rows') or 0:,}", len(said["columns"]), key, said.get("time_column") or ""


def _counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"
