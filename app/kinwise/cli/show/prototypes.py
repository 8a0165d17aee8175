"""Prototypes and segments."""

from math import isclose
from typing import Any

from rich.text import Text

from kinwise.cli.show.terminal import Screen
from kinwise.cli.text import counted, key_text, percent, row_label, shown
from kinwise.cli.words import Words
from kinwise.logs import printable


def show_prototypes(out: Screen, model: dict[str, Any], page: dict[str, Any], top: int) -> None:
    items, root, segments = page["items"], model["request"]["root"], model["task"] == "clustering"
    count = counted(page["total"], "segment" if segments else "prototype")
    out.title(f"{model['name']}: {f'the largest {len(items):,} of ' if page['next'] else ''}{count}")
    if not items:
        return
    outcome = Words.of(model).outcome
    columns: dict[str, list[object]] = {
        "prototype": [row_label(one) for one in items],
        "segment" if segments else "label": [
            _lines([f"{one['label']}: {one['name']}"]) if segments else outcome(one["label"]) for one in items
        ],
        "size": [f"{one['size']:,}" for one in items],
    }
    if any(one["purity"] is not None for one in items):
        columns["purity"] = [percent(one["purity"]) for one in items]
    columns["sets its members apart (others in brackets)"] = [
        _lines([trait["text"] for trait in one["distinctive"][:top]]) for one in items
    ]
    if page["local_weights"]:
        columns["weighs most"] = [_lines(_heaviest(one)) for one in items]
    out.table([root, *list(columns)[1:]], zip(*columns.values(), strict=True))
    if not (page["local_weights"] or segments):
        shared = _heaviest(items[0], with_values=False)
        out.table(["weights, the same for every prototype"], ([line] for line in shared))
    out.next(["similar", model["name"], key_text(items[0]["key"]), "--explain"])


def _lines(lines: list[str]) -> Text:
    return Text("\n".join(map(printable, lines)))


def _heaviest(prototype: dict[str, Any], *, with_values: bool = True) -> list[str]:
    weights, count = prototype["weights"], prototype["attributes"]
    if count != 1 and (not weights or isclose(weights[0]["share"] * count, bool(count), rel_tol=1e-5)):
        return ["all attributes weigh the same"]
    return [
        f"{percent(one['share'])} {one['name']}"
        + f": {shown(one['value'])}" * (with_values and one["value"] is not None)
        for one in weights
    ]
