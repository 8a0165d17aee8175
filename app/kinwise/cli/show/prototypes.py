"""Prototypes and segments."""

from typing import Any

from rich.text import Text

from kinwise.cli.show.predictions import other_columns
from kinwise.cli.show.terminal import Screen
from kinwise.cli.text import counted, key_text, percent, row_label, shown
from kinwise.logs import printable


def show_prototypes(out: Screen, model: dict[str, Any], page: dict[str, Any], top: int) -> None:
    items, root, segments = page["items"], model["request"]["root"], model["task"] == "clustering"
    count = counted(page["total"], "segment" if segments else "prototype")
    out.title(f"{model['name']}: {f'the largest {len(items):,} of ' if page['next'] else ''}{count}")
    if not items:
        return
    columns: dict[str, list[object]] = {
        "prototype": [row_label(one) for one in items],
        "segment" if segments else "label": [one["label"] for one in items],
        "size": [f"{one['size']:,}" for one in items],
    }
    if any(one["purity"] is not None for one in items) and not segments:
        columns["purity"] = [percent(one["purity"]) for one in items]
    shared = not segments and all(one["weights"] == items[0]["weights"] for one in items)
    if segments:
        columns["sets it apart"] = [_lines(list(map(_trait, one["distinctive"][:top]))) for one in items]
    elif not shared:
        columns["weighs most"] = [_lines(_heaviest(one, top)) for one in items]
    needed = len(columns)
    others = other_columns(items, model["request"].get("target")) if shared else []
    rows = [[*cells, *map(one["row"].get, others)] for one, *cells in zip(items, *columns.values(), strict=True)]
    out.table([root, *list(columns)[1:], *others], rows, needed=needed)
    if shared:
        out.table(["weights, the same for every prototype"], ([line] for line in _heaviest(items[0], top)))
    out.next(["similar", model["name"], key_text(items[0]["key"]), "--explain"])


def _lines(lines: list[str]) -> Text:
    return Text("\n".join(map(printable, lines)))


def _trait(trait: dict[str, Any]) -> str:
    return f"{trait['attribute']} {shown(trait['value'])} (others {shown(trait['typical'])})"


def _heaviest(prototype: dict[str, Any], top: int) -> list[str]:
    weights = prototype["weights"]
    if len(weights) != 1 and len({one["weight"] for one in weights}) < 2:
        return ["all attributes weigh the same"]
    return [f"{one['weight']:#.3g} {one['attribute']}" for one in weights[:top]]
