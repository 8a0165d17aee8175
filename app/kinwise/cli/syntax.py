"""Short spellings of a request's parts. Values stay text: the service reads each as its column's type."""

import csv
import json
import math
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from kinwise.cli.command import Misuse

_COMPARISON = re.compile(r"(.+?)\s*(!=|<=|>=|==?|<|>)\s*(.+)")
_MISSING = re.compile(r"(.+?) +is +(not +)?null")
_AMONG = re.compile(r"(.+) in +(.+)")
_RELATED = re.compile(r"(count|sum|mean|min|max|lookup)\((.+)\)(\s*[!<>=].*| +(?:is|in) .*)")
_CLAUSES = re.compile(r",\s*(last|where) +")
_EDIT = re.compile(r"(?P<path>[^\[:]+)(\[(?P<key>.+?)\])?(:(?P<values>.*))?", re.DOTALL)
_EDIT_FORMS = {"--change": "PATH[KEY]:COLUMN=X,…", "--remove": "PATH[KEY]", "--add": "PATH:COLUMN=X,…"}


def given(**fields: Any) -> dict[str, Any]:
    """The fields that have a value."""
    return {name: value for name, value in fields.items() if value not in (None, [], {})}


def parts(text: str) -> list[str]:
    """Split at commas. Double quotes keep a comma in a part."""
    return next(csv.reader([text], skipinitialspace=True))


def conditions(texts: Iterable[str] | None) -> list[dict[str, Any]]:
    return [_condition(text.strip()) for text in texts or ()]


def _condition(text: str) -> dict[str, Any]:
    """Parse a test. A column whose name looks like a function's goes in double quotes.

    >>> _condition("sum(order/line.price, last 90d, where units>1) >= 5")  # doctest: +NORMALIZE_WHITESPACE
    {'op': '>=', 'value': '5', 'path': ['order', 'line'], 'column': 'price', 'aggregate': 'sum', 'last': '90d',
     'where': [{'column': 'units', 'op': '>', 'value': '1'}]}
    >>> _condition("lookup(shop.town) in Lyon,Nice")
    {'op': 'in', 'value': ['Lyon', 'Nice'], 'path': ['shop'], 'column': 'town'}
    >>> _condition('"max(t)"<3')
    {'column': 'max(t)', 'op': '<', 'value': '3'}
    """
    if not (match := _RELATED.fullmatch(text)):
        test = _test(text)
        return test | {"column": re.sub(r'^"(.+\))"$', r"\1", test["column"])}
    subject, *more = _CLAUSES.split(match[2])
    path, _, column = subject.strip().partition(".")
    clauses, test = list(zip(more[::2], more[1::2], strict=True)), _test(f"_{match[3]}")
    return {"op": test["op"], "value": test["value"]} | given(
        path=list(filter(None, path.split("/"))),
        column=column or None,
        aggregate=None if match[1] == "lookup" else match[1],
        last=span(dict(clauses).get("last"), "`last`"),
        where=conditions(said for word, said in clauses if word == "where"),
    )


def _test(text: str) -> dict[str, Any]:
    if match := _COMPARISON.fullmatch(text):
        value = _share(match[3]) if match[1].startswith("_probability") else match[3]
        return {"column": match[1], "op": match[2].replace("==", "="), "value": value}
    if match := _MISSING.fullmatch(text):
        return {"column": match[1], "op": "is_null", "value": not match[2]}
    if match := _AMONG.fullmatch(text):
        return {"column": match[1].rstrip(), "op": "in", "value": parts(match[2])}
    raise Misuse(
        f"{text!r} is not a test. Write it like 'amount>=5000', 'status in A,B', 'status is null' or "
        "'count(invoice, last 90d)>0', in quotes so that the shell leaves it alone."
    )


def _share(text: str) -> str:
    """A probability, which the screen shows as a percentage.

    >>> _share("90%"), _share("0.9"), _share("0.5%")
    ('0.9', '0.9', '0.005')
    """
    if not (match := re.fullmatch(r"(\d*\.?\d+) *(%?)", text)):
        return text
    if not match[2] and float(match[1]) > 1:
        raise Misuse(f"A probability is at most 1. For a percentage, write {match[1]}%.")
    return str(Decimal(match[1]) / 100) if match[2] else text


def assignments(texts: Iterable[str] | None, option: str) -> dict[str, str | None]:
    """Parse `NAME=VALUE` options. Nothing after the sign is a missing value."""
    found: dict[str, str | None] = {}
    for text in texts or ():
        name, sign, value = text.partition("=")
        if not (name and sign):
            raise Misuse(f"{option} takes NAME=VALUE, not {text!r}.")
        found[name] = value or None
    return found


def edits(texts: Iterable[str] | None, option: str) -> list[dict[str, Any]]:
    """Parse `--change`, `--remove` or `--add`. The values may also be a JSON object.

    >>> edits(["shelf[7,a]:width=2,note="], "--change")
    [{'path': 'shelf', 'key': ['7', 'a'], 'set': {'width': '2', 'note': None}}]
    """
    return [_edit(text, option) for text in texts or ()]


def _edit(text: str, option: str) -> dict[str, Any]:
    match, adds, removes = _EDIT.fullmatch(text), option == "--add", option == "--remove"
    if not match or bool(match["key"]) == adds or (not adds and bool(match["values"]) == removes):
        raise Misuse(f"{option} takes {_EDIT_FORMS[option]}, not {text!r}.")
    path, cells = match["path"], match["values"] or ""
    row = {"path": path.split("/") if "/" in path else path} | given(key=match["key"] and parts(match["key"]))
    if removes:
        return row | {"remove": True}
    values = parse_json(cells.encode(), option) if cells.startswith("{") else assignments(parts(cells), option)
    return row | {"add" if adds else "set": values}


def parameters(texts: Iterable[str] | None) -> dict[str, str | None]:
    return {name.replace("-", "_"): value for name, value in assignments(texts, "--param").items()}


def span(text: str | None, option: str) -> str | None:
    if text is not None and not re.fullmatch(r"\d+(h|d|w|mo)", text):
        raise Misuse(f"{option} takes a span such as 12h, 90d, 2w or 6mo, not {text!r}.")
    return text


def place(text: str) -> dict[str, Any]:
    """Parse `table` or `a/path`, perhaps with `.column`."""
    where, _, column = text.partition(".")
    found: dict[str, Any] = {"path": list(filter(None, where.split("/")))} if "/" in where else {"table": where}
    return found | given(column=column or None)


def weights(texts: Iterable[str] | None) -> list[dict[str, Any]]:
    return [place(name) | {"weight": value} for name, value in assignments(texts, "--weight").items()]


def parse_json(content: bytes, source: object) -> Any:
    try:
        return json.loads(content, parse_constant=_finite, parse_float=_finite)
    except ValueError as error:
        raise Misuse(f"{source} is not JSON: {error}.") from error


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not a finite number; a missing value is null")
    return number
