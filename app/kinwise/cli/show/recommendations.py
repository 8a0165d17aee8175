"""A recommender, and its lists."""

from typing import Any

from rich.text import Text

from kinwise.cli.show.population import show_population
from kinwise.cli.show.terminal import Screen
from kinwise.cli.text import counted, key_text, percent, shown
from kinwise.cli.words import Words

_MEASURES = {"map": "MAP", "recall": "recall", "hit_rate": "hit rate"}
_COLUMNS = 3  # Of a listed row's own.


def headline(model: dict[str, Any]) -> str:
    return f"MAP {model['metrics']['map']:.3f}" if model["metrics"] else "-"


def show_plan(out: Screen, request: dict[str, Any], plan: dict[str, Any]) -> None:
    out.title(f"Plan for {Words.of(plan).question} in {request['dataset']}. Nothing was trained.")
    out.say(f"Recommendation, learnt from {counted(plan['examples'], 'example')}.")
    show_population(out, plan)
    nodes = [
        (node["table"], f"{node['rows']:,}", ", ".join(each["column"] for each in node["attributes"] if each["column"]))
        for node in plan["nodes"]
    ]
    out.table(["reads", "rows", "columns"], nodes)
    if cutoffs := plan["cutoffs"]:
        out.table(["cut-off", "examples", "items each"], [(one["at"], one["examples"], one["mean"]) for one in cutoffs])
    out.warnings(plan["warnings"])


def show_model(out: Screen, model: dict[str, Any], _: object = None) -> None:
    name, dataset = model["name"], f" in {model['dataset']}" * bool(model["dataset"])
    out.title(f"Model {name}: {Words.of(model).question}{dataset}")
    out.say(f"Recommends from {model['item_table']}, {counted(model['examples'], 'example')}.")
    show_population(out, model)
    if model["status"] != "ready":
        out.say(f"Status: {model['status']}. {(model['error'] or {}).get('detail', '')}", "yellow")
        return
    if metrics := model["metrics"]:
        sides = [metrics, *(each["metrics"] for each in model["baselines"])]
        kinds = {"": "", "new_": ", new items"} if model["cutoffs"] else {"": ""}
        rows = [
            [f"{words} at {model['params']['k']}{kind}", *(percent(side[prefix + measure]) for side in sides)]
            for prefix, kind in kinds.items()
            for measure, words in _MEASURES.items()
        ]
        out.table(["held out", "score", *(each["name"] for each in model["baselines"])], rows)
        out.say(f"Method: {model['metrics_method']}.", "dim", gap=True)
    out.warnings(model["warnings"])
    out.next(["recommend", name, "--explain"], ["recommend", name, "--item", "KEY"])


def show_lists(out: Screen, model: dict[str, Any], reply: dict[str, Any]) -> None:
    """Those of some rows, of a page of all, or of some items."""
    owner, listed, field = model["request"]["root"], model["item_table"], "items"
    if "audiences" in reply:
        owner, listed, field = listed, owner, "rows"
    for one in reply.get("audiences") or reply.get("recommendations") or reply.get("items", ()):
        out.title(f"For {owner} {key_text(one['key'])}" + (f", from {reply['at']}" if reply.get("at") else ""))
        _show_entries(out, listed, one[field])
    if reply.get("next"):
        out.say(f" {len(reply['items'])} of {reply['total']:,} rows. Give keys, or --output for all.", "dim", gap=True)
    out.warnings(reply["warnings"])


def _show_entries(out: Screen, listed: str, entries: list[dict[str, Any]]) -> None:
    if not entries:
        out.say("Nothing to list.")
        return

    def is_key(column: str) -> bool:
        return all(
            one["row"][column] in (one["key"] if isinstance(one["key"], list) else [one["key"]]) for one in entries
        )

    explained = entries[0]["because"] is not None
    columns = [column for column in entries[0]["row"] if not is_key(column)][: 1 if explained else _COLUMNS]
    rows = [
        [key_text(one["key"]), percent(one["score"]), "yes" if one["seen"] else "new", *map(one["row"].get, columns)]
        for one in entries
    ]
    for row, one in zip(rows, entries, strict=True):
        row += [Text("\n".join(shown(fact["text"]) for fact in one["because"]))] if explained else []
    headings = [listed, "chance", "seen", *columns, *["because"] * explained]
    out.table(headings, rows, needed=None if explained else 3)
