"""Held-out predictions, row by row and by group."""

from collections.abc import Callable
from typing import Any

from rich.text import Text

from kinwise.cli.show.terminal import Screen
from kinwise.cli.text import counted, percent, row_label, shown
from kinwise.cli.words import Words

# A table's columns: the heading, the figure, and how to write it.
Figures = list[tuple[str, str, Callable[[Any], str]]]


def show_held_out(out: Screen, model: dict[str, Any], page: dict[str, Any], sort: str) -> None:
    if not (items := page["items"]):
        out.say("No row matches.")
        out.warnings(page["warnings"])
        return
    order = "the worst mistakes first" if sort == "-_error" else f"by {sort.lstrip('-_')}"
    out.title(f"{len(items):,} of {counted(page['total'], 'held-out prediction')}, {order}")
    words = Words.of(model)
    if model["task"] == "regression":
        headings = ["90% interval", "error"]
        scores = [[words.between(item["interval"]), item["error"]] for item in items]
    else:
        headings = [words.chance(model["positive"])]
        scores = [[percent(item["probability"])] for item in items]
    headings = [model["request"]["root"], "actual", "prediction", *headings, "fold"]
    columns = [
        column
        for column in items[0]["row"]
        if column != model["request"]["target"] and any(item["row"][column] != item["key"] for item in items)
    ]
    outcomes = ([words.outcome(item[name]) for name in ("actual", "prediction")] for item in items)
    rows = [
        [row_label(item), *said, *score, item["fold"], *map(item["row"].get, columns)]
        for item, said, score in zip(items, outcomes, scores, strict=True)
    ]
    out.table([*headings, *columns], rows, needed=len(headings))
    out.say(f"Method: {model['metrics_method']}.", "dim", gap=True)
    out.warnings(page["warnings"])


def show_groups(out: Screen, reply: dict[str, Any], words: Words) -> None:
    items, overall = reply["items"], reply["overall"]
    if not items:
        out.say("No row matches.")
        out.warnings(reply["warnings"])
        return
    out.title(f"{counted(overall['rows'], 'held-out prediction')} by {reply['by']}")
    lines = [*items, overall | {"text": "(all)"}]
    for figures in _tables(reply["class"], words):
        rows = [
            [line["text"], line["rows"], *(_figure(line, name, write) for _, name, write in figures)] for line in lines
        ]
        out.table(["group", "rows", *(heading for heading, _, _ in figures)], rows)
    out.say(
        "In brackets: 95% confidence. Where those of two groups overlap widely, chance may part them.", "dim", gap=True
    )
    if reply["next"]:
        out.say(f"The first {len(items):,} of {reply['total']:,} groups. For more, give --limit.", "dim")
    out.warnings(reply["warnings"])


def _tables(label: str | None, words: Words) -> list[Figures]:
    """Two tables, so that each fits a terminal: what happened beside the scores, and then the errors."""
    if label is None:
        return [
            [
                ("mean actual", "mean_outcome", words.outcome),
                ("mean prediction", "mean_score", words.outcome),
                ("bias", "bias", shown),
            ],
            [
                ("mean error", "error", shown),
                ("calibration error", "calibration_error", shown),
                ("R²", "r2", _fraction),
                ("in 90% interval", "coverage", percent),
            ],
        ]
    name = words.outcome(label)
    return [
        [
            (f"{'are' if name == label else 'had'} {name}", "outcome_rate", percent),
            ("mean score", "mean_score", percent),
            ("calibration error", "calibration_error", percent),
            (f"predicted {name}", "predicted_rate", percent),
        ],
        [
            ("error", "error", percent),
            ("true positive rate", "true_positive_rate", percent),
            ("false positive rate", "false_positive_rate", percent),
            ("AUC", "auc", _fraction),
        ],
    ]


def _fraction(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"


def _figure(line: dict[str, Any], name: str, write: Callable[[Any], str]) -> Text:
    text = Text(write(line[name]))
    if ends := line["intervals"].get(name):
        within = "–".join(f"{100 * end:.0f}" for end in ends) if write is percent else " to ".join(map(write, ends))
        text.append(f" ({within})", "dim")
    return text


def show_attributes(out: Screen, page: dict[str, Any]) -> None:
    """A line for each attribute, since there are many, and a column for each row."""
    items, columns = page["items"], page["columns"]
    out.title(f"{counted(len(columns), 'attribute')}, for {len(items):,} of {counted(page['total'], 'row')}.")
    lines = (
        [each["attribute"], *(item["values"][each["attribute"]] for item in items), each["name"]] for each in columns
    )
    out.table(["attribute", *map(row_label, items), "in words"], lines, needed=2)
    out.warnings(page["warnings"])
