"""A model's versions, and the decisions and comparisons between them."""

from typing import Any

from kinwise.cli.show.kinds import shower
from kinwise.cli.show.models import metric_rows
from kinwise.cli.show.terminal import Screen


def show_retrained(out: Screen, model: dict[str, Any]) -> None:
    name, decision = model["name"], model["decision"]
    if decision is None:
        out.say(f"Version {model['version']} of {name} is live.")
    else:
        out.say(decision["text"], "yellow" if decision["outcome"] == "held_back" else "")
        if decision["new"]:
            _table(out, [decision["old"], decision["new"]])
        if decision["outcome"] == "unchanged":
            return
    out.warnings(model["warnings"])
    out.next(["versions", name], *[["promote", name, model["version"]]] * (not model["live"]))


def show_versions(out: Screen, name: str, page: dict[str, Any]) -> None:
    out.title(f"Versions of {name}")
    rows = [
        (
            each["version"],
            "live" if each["live"] else "held back" if _was_held_back(each) else "",
            each["created_at"][:16].replace("T", " "),
            f"{each['examples']:,}",
            shower(each["request"]).headline(each),
            f"{each['dataset']}, version {each['dataset_version']}" if each["dataset"] else None,
        )
        for each in page["items"]
    ]
    out.table(["version", "state", "made (UTC)", "examples", "held out", "dataset"], rows, needed=4)
    if page["items"] and (decision := page["items"][0]["decision"]):
        out.say(f"When the newest was made: {decision['text']}", "dim", gap=True)


def show_comparison(out: Screen, comparison: dict[str, Any]) -> None:
    out.say(comparison["text"])
    if comparison["versions"]:
        _table(out, comparison["versions"])


def _was_held_back(version: dict[str, Any]) -> bool:
    return bool(version["decision"] and version["decision"]["outcome"] == "held_back")


def _table(out: Screen, scored: list[dict[str, Any]]) -> None:
    headings = ["on the same rows", *(f"version {each['version']}" for each in scored)]
    out.table(headings, metric_rows([each["metrics"] for each in scored]))
