"""What a service holds."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from kinwise.cli.show.datasets import show_dataset, total_rows
from kinwise.cli.show.kinds import shower
from kinwise.cli.show.models import show_evaluation
from kinwise.cli.show.terminal import Screen
from kinwise.cli.words import Words

# The first columns of a list are shown however narrow the terminal is.
_NEEDED = 4


def _when(item: dict[str, Any]) -> str:
    return f"{datetime.fromisoformat(item['created_at']).astimezone():%Y-%m-%d %H:%M}"


def _dataset(one: dict[str, Any]) -> dict[str, object]:
    return {"dataset": one["name"], "tables": len(one["tables"]), "rows": f"{total_rows(one):,}"}


def _learnt(one: dict[str, Any]) -> dict[str, object]:
    return {
        "status": "stale" if one.get("stale") else one["status"],
        "question": Words.of(one).question,
        "score": shower(one["request"]).headline(one),
        "dataset": one["dataset"],
        "algorithm": one["request"].get("algorithm", "auto"),
        "created": _when(one),
    }


def _job(one: dict[str, Any]) -> dict[str, object]:
    collection, _, name = one["resource"].removeprefix("/v1/").partition("/")
    return {
        "job": one["id"][:8],
        "status": one["status"],
        "makes": f"{collection.removesuffix('s')} {name if collection == 'models' else name[:8]}",
        "done": f"{one['progress']:.0%}",
        "created": _when(one),
        "step": one["message"],
    }


_ROWS: dict[str, Callable[[dict[str, Any]], dict[str, object]]] = {
    "datasets": _dataset,
    "models": lambda one: {"model": one["name"]} | _learnt(one),
    "evaluations": lambda one: {"evaluation": one["id"][:8]} | _learnt(one),
    "jobs": _job,
}


def show_lists(out: Screen, pages: dict[str, dict[str, Any]]) -> None:
    """Show a table for each collection. Beside other lists, only the jobs that have not ended are shown."""
    if len(pages) > 1:
        live = [job for job in pages["jobs"]["items"] if job["status"] in ("queued", "running")]
        pages = pages | {"jobs": {"items": live, "next": None}}
    if not any(page["items"] for page in pages.values()):
        out.say(f"There are no {next(iter(pages))} yet.")
        if "datasets" in pages:
            out.next(["load", "NAME", "FOLDER"])
    for collection, page in pages.items():
        if rows := list(map(_ROWS[collection], page["items"])):
            out.table(list(rows[0]), (row.values() for row in rows), needed=_NEEDED)
        if page["next"]:
            out.say(f" {len(rows):,} of {page['total']:,} {collection}. For more, give --limit.", "dim")


def show_one(out: Screen, collection: str, one: dict[str, Any], importances: list[dict[str, Any]]) -> None:
    if collection == "datasets":
        show_dataset(out, one)
    elif collection == "models":
        shower(one["request"]).show_model(out, one, importances)
    elif collection == "evaluations":
        show_evaluation(out, one)
    else:
        row = _job(one)
        out.table(list(row), [row.values()])
        if one["error"]:
            out.say(one["error"]["detail"], "red", gap=True)
