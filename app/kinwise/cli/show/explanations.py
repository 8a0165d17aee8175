"""One prediction's reasons, precedents and evidence."""

from typing import Any

from rich.text import Text

from kinwise.cli.show.terminal import Screen
from kinwise.cli.text import counted, key_text, percent, row_label, shown
from kinwise.cli.words import PLAIN, Words

# Only one training example in twenty is as unusual, so it is worth a remark.
_NOVEL = 0.95
# A child row and the evidence each stay about a line long.
_MOST_CELLS = 5
_MOST_CLASSES = 4
_LONGEST_CELL = 40


def show_explanation(out: Screen, root: str, item: dict[str, Any], words: Words) -> None:
    why = item["explanation"]
    most = max((abs(reason["effect"]) for reason in why["reasons"]), default=0) or 1
    rows = [
        [text, figure, "" if effect is None else out.bar(abs(effect) / most, "cyan" if effect > 0 else "magenta")]
        for text, figure, effect in reason_lines(item, words)
    ]
    out.table(["reason", "effect", ""], rows, needed=2)
    if cases := precedent_lines(why, words):
        out.table(["nearest", root, "label", "similarity", "alike in"], cases)
    if evidence := why["evidence"]:
        out.say(evidence_text(evidence, words), "" if evidence["agrees"] else "yellow", gap=True)
    if why["novelty"] >= _NOVEL:
        out.say(f"It is more unusual than {why['novelty']:.0%} of the training examples.", "yellow", gap=True)


def reason_lines(item: dict[str, Any], words: Words = PLAIN) -> list[tuple[Text, str, float | None]]:
    """The steps from a typical example's score to this one's: words, a figure and, for a reason, its effect."""
    why, shares = item["explanation"], bool(item["probabilities"])

    def signed(value: float) -> str:
        return f"{value:+.1%}" if shares else "+" * (value >= 0) + shown(value)

    lines: list[tuple[Text, str, float | None]] = [
        (Text("A typical example"), percent(why["base"]) if shares else words.outcome(why["base"]), None)
    ]
    for reason in why["reasons"]:
        lines.append((Text(shown(reason["text"])), signed(reason["effect"]), reason["effect"]))
        lines += [(Text(f"  {_child_row(child, reason['column'])}", "dim"), "", None) for child in reason["rows"]]
    return [*lines, (Text("All else"), signed(why["rest"]), None)]


def precedent_lines(why: dict[str, Any], words: Words = PLAIN) -> list[list[object]]:
    """The precedents, and the rival unless it is one of them."""
    cases = [("precedent", one) for one in why["precedents"]]
    if why["rival"] and why["rival"] not in why["precedents"]:
        cases.append(("rival", why["rival"]))
    return [
        [
            role,
            row_label(one),
            words.outcome(one["label"]),
            f"{one['similarity']:.3f}",
            Text("\n".join(shown(alike["text"]) for alike in one["alike"]) or "-"),
        ]
        for role, one in cases
    ]


def evidence_text(evidence: dict[str, Any], words: Words = PLAIN) -> str:
    """The outcomes of the nearest training examples, as a sentence.

    >>> evidence_text({"rows": 25, "classes": {"good": 19, "bad": 6}, "agrees": False})
    'Evidence, from the 25 nearest training examples: good 19, bad 6. This disagrees with the score: trust it less.'
    """
    if "classes" in evidence:
        counts = list(evidence["classes"].items())
        found = words.tally(counts[:_MOST_CLASSES])
        if others := sum(count for _, count in counts[_MOST_CLASSES:]):
            found += f", others {others}"
    else:
        ends = words.between([evidence["low"], evidence["high"]])
        found = f"{words.outcome(evidence['mean'])} on average, from {ends}"
    doubt = "" if evidence["agrees"] else " This disagrees with the score: trust it less."
    return f"Evidence, from the {counted(evidence['rows'], 'nearest training example')}: {found}.{doubt}"


def _child_row(child: dict[str, Any], column: str | None) -> str:
    """A row by its key and a few of its values, the reason's own first."""
    key, row = child["key"], child["row"]
    # A key of one column is in the line already.
    named = next((name for name, value in row.items() if value == key), None)
    names = sorted((name for name in row if row[name] is not None and name != named), key=lambda name: name != column)
    cells = [f"{name} {_clipped(shown(row[name]))}" for name in names]
    listed = ", ".join(cells[:_MOST_CELLS] + ["…"] * (len(cells) > _MOST_CELLS))
    return shown(f"see {child['table']}{'' if key is None else f' {key_text(key)}'}{': ' * bool(cells)}{listed}")


def _clipped(text: str) -> str:
    return text if len(text) <= _LONGEST_CELL else f"{text[: _LONGEST_CELL - 1]}…"
