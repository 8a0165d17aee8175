"""Predictions and their explanations."""

from typing import Any

from kinwise.cli.show.explanations import show_explanation
from kinwise.cli.show.terminal import Screen
from kinwise.cli.text import counted, key_text, percent, row_label
from kinwise.cli.words import Words

_REASONS_IN_A_FILE = 3


def show_ranking(out: Screen, model: dict[str, Any], page: dict[str, Any], sort: str | None) -> None:
    if not (items := page["items"]):
        out.say("No row matches.")
        out.warnings(page["warnings"])
        return
    words = Words.of(model)
    order = f", by {sort.lstrip('-_')}, the {'highest' if sort[0] == '-' else 'lowest'} first" if sort else ""
    at = f", at {items[0]['at']}" if items[0].get("at") else ""
    out.title(f"{len(items):,} of {counted(page['total'], 'row')} of {model['request']['root']}{at}{order}")
    headings, rows = _prediction_table(model, items)
    needed = len(headings)
    if any(item["actual"] is not None for item in items):
        headings, needed = [*headings, "actual"], needed + 1
        rows = [[*row, words.outcome(item["actual"])] for row, item in zip(rows, items, strict=True)]
    columns = other_columns(items, model["request"].get("target"))
    rows = [[*row, *(item["row"][column] for column in columns)] for row, item in zip(rows, items, strict=True)]
    out.table([*headings, *columns], rows, needed=needed)
    _note_training(out, model, items)
    out.warnings(page["warnings"])
    out.next(["predict", model["name"], key_text(items[0]["key"]), "--explain"])


def show_predictions(out: Screen, model: dict[str, Any], reply: dict[str, Any], page: dict[str, Any] | None) -> None:
    """Show predictions, explained or as a table. `page` is the ranking that the rows were taken from, if any.

    In a what-if, an item may hold its prediction from `before` the changes.
    """
    words = Words.of(model)
    if not (items := reply["predictions"]):
        out.say("No row matches.")
    elif items[0]["explanation"]:
        for number, item in enumerate(items, 1):
            out.title(_verdict(model, item, number))
            if "before" in item:
                out.say(f"Without the changes: {_outcome(words, item['before'])}.")
            show_explanation(out, model["request"]["root"], item, words)
    else:
        headings, rows = _prediction_table(model, items)
        if "before" in items[0]:
            headings.append("without the changes")
            for row, item in zip(rows, items, strict=True):
                row.append(_outcome(words, item["before"], model["positive"]))
        out.table(headings, rows)
    _note_training(out, model, items)
    if page and page["next"]:
        out.say(f"The top {len(items):,} of {page['total']:,} rows. For others, give keys or --limit.", "dim", gap=True)
    out.warnings(reply["warnings"])


def other_columns(items: list[dict[str, Any]], left_out: object = None) -> list[str]:
    """The columns of the items' rows, but for those that repeat the key."""
    keys = [item["key"] if isinstance(item["key"], list) else [item["key"]] for item in items]
    key_parts = [list(part) for part in zip(*keys, strict=True)]
    return [
        column
        for column in items[0]["row"]
        if column != left_out and [item["row"][column] for item in items] not in key_parts
    ]


def file_rows(items: list[dict[str, Any]], examples: list[dict[str, Any]] | None, version: int) -> list[dict[str, Any]]:
    """Rows for a file, with columns named as in the service's own."""
    rows = []
    for index, item in enumerate(items):
        own = examples[index] if examples else item.get("row") or {"_key": key_text(item["key"])}
        row = {name: value for name, value in own.items() if not isinstance(value, dict | list)}
        row["_prediction"] = item["prediction"]
        row |= {f"_{name}": item[name] for name in ("at", "probability", "actual", "in_training") if name in item}
        row |= {f"_probability_{label}": share for label, share in (item["probabilities"] or {}).items()}
        row |= dict(zip(("_low", "_high"), item["interval"] or (), strict=False))
        if why := item.get("explanation"):
            for rank in range(1, _REASONS_IN_A_FILE + 1):
                reason = why["reasons"][rank - 1] if rank <= len(why["reasons"]) else {}
                row |= {f"_reason_{rank}": reason.get("text"), f"_reason_{rank}_effect": reason.get("effect")}
        rows.append(row | {"_version": version})
    return rows


def _prediction_table(model: dict[str, Any], items: list[dict[str, Any]]) -> tuple[list[str], list[list[object]]]:
    words = Words.of(model)
    headings = [model["request"]["root"], "segment" if model["task"] == "clustering" else "prediction"]
    rows: list[list[object]] = [
        [f"#{number}" if item["key"] is None else key_text(item["key"]), words.predicted(item["prediction"])]
        for number, item in enumerate(items, 1)
    ]
    for row, item in zip(rows, items, strict=True):
        if item["probabilities"]:
            row.append(percent(item["probabilities"][model["positive"] or item["prediction"]]))
        elif item["interval"]:
            row.append(words.between(item["interval"]))
    if items[0]["probabilities"]:
        headings.append(words.chance(model["positive"]))
    elif items[0]["interval"]:
        headings.append("90% interval")
    return headings, rows


def _outcome(words: Words, item: dict[str, Any], of: str | None = None) -> str:
    """A prediction, with the probability of the class `of`, or else its own."""
    said = words.predicted(item["prediction"])
    if not (shares := item["probabilities"]):
        return said
    if of and not words.wording.get("period"):
        return f"{said}, {words.chance(of)} {percent(shares[of])}"
    return f"{said}, {percent(shares[of or item['prediction']])}" + (f" for {words.outcome(of)}" if of else "")


def _note_training(out: Screen, model: dict[str, Any], items: list[dict[str, Any]]) -> None:
    if model["task"] != "clustering" and (count := sum(item["in_training"] for item in items)):
        which = "this row" if len(items) == 1 else "these rows" if count == len(items) else f"{count:,} of these rows"
        out.say(f"The model learnt from {which}, which flatters it.", "dim", gap=True)


def _verdict(model: dict[str, Any], item: dict[str, Any], number: int) -> str:
    why, shares = item["explanation"], bool(item["probabilities"])
    who = f"Example {number}" if item["key"] is None else f"{model['request']['root']} {row_label(item)}"
    words, interval = Words.of(model), item["interval"]
    sure = percent(why["score"]) if shares else f"90% within {words.between(interval)}" if interval else ""
    kind = "segment " if model["task"] == "clustering" else ""
    return f"{who}: {kind}{words.predicted(item['prediction'], 'text')}" + (f" ({sure})" if sure else "")
