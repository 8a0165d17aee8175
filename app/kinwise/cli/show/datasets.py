"""A dataset's tables, kinds and keys."""

from typing import Any

from kinwise.cli.show.terminal import Screen
from kinwise.cli.text import counted


def total_rows(dataset: dict[str, Any]) -> int:
    return sum(table.get("rows") or 0 for table in dataset["tables"].values())


def show_loaded(out: Screen, dataset: dict[str, Any], *, dry_run: bool) -> None:
    out.title(f"Would load {_size(dataset)} Nothing was stored." if dry_run else f"Loaded {_size(dataset)}")
    _contents(out, dataset, kinds=dry_run)
    if not dry_run:
        name = dataset["name"]
        out.next(["ls", "dataset", name], ["train", "NAME", "--dataset", name, "--target", "TABLE.COLUMN"])


def show_dataset(out: Screen, dataset: dict[str, Any], *, kinds: bool = True) -> None:
    out.title(f"Dataset {_size(dataset)} Version {dataset['version']}.")
    _contents(out, dataset, kinds=kinds)


def show_rows_changed(out: Screen, table: str, reply: dict[str, Any]) -> None:
    counts = ", ".join(f"{reply[what]:,} {what}" for what in ("inserted", "updated", "unchanged"))
    out.title(f"Table {table}: {counts}. It has {counted(reply['rows'], 'row')}, at version {reply['version']}.")
    out.warnings(reply["warnings"])


def show_synced(out: Screen, reply: dict[str, Any]) -> None:
    name, version, tables = reply["dataset"], reply["version"], reply["tables"]
    if not reply["changed"]:
        out.title(f"Dataset {name} is level with its source, at version {version}. Nothing changed.")
        return
    if reply["dry_run"]:
        out.title(f"Would {'load' if reply['created'] else 'change'} {name}. Nothing was stored.")
    else:
        out.title(f"{'Loaded' if reply['created'] else 'Synced'} {name}, which is now at version {version}.")
    counts = ("inserted", "updated", "deleted", "rows")
    lines = ((table, one["status"], *(f"{one[what]:,}" for what in counts)) for table, one in tables.items())
    out.table(["table", "status", *counts], lines)
    for table, one in tables.items():
        for what in ("added", "dropped"):
            if columns := one[f"{what}_columns"]:
                out.say(f"Columns {what} in {table}: {', '.join(columns)}.", gap=True)
    out.warnings(reply["warnings"])


def _size(dataset: dict[str, Any]) -> str:
    return f"{dataset['name']}: {counted(len(dataset['tables']), 'table')}, {counted(total_rows(dataset), 'row')}."


def _contents(out: Screen, dataset: dict[str, Any], *, kinds: bool) -> None:
    tables = dataset["tables"]
    out.table(["table", "rows", "columns", "primary key", "time"], (_row(name, one) for name, one in tables.items()))
    if kinds:
        columns = [
            (name, column, said.get("kind", ""), said.get("reason", ""))
            for name, one in tables.items()
            for column, said in one["columns"].items()
        ]
        out.table(["table", "column", "kind", "why"][: 4 if any(row[3] for row in columns) else 3], columns)
    if links := dataset["foreign_keys"]:
        ends = [(f"{link['table']} ({', '.join(link['columns'])})", link["references"]) for link in links]
        out.table(["foreign key", "references"], ends)
    elif len(tables) > 1:
        out.say("No foreign key joins these tables. To add one, use `kinwise correct` with --link.", gap=True)
    out.warnings(dataset["warnings"])


def _row(name: str, said: dict[str, Any]) -> tuple[object, ...]:
    key = ", ".join(said.get("primary_key") or ())
    time = " to ".join(filter(None, [said.get("time_column"), said.get("end_column")]))
    return name, f"{said.get('rows') or 0:,}", len(said["columns"]), key, time
