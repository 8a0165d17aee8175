"""A question and its outcomes, as people say them. The request is enough, so no model's file is opened."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import inflection

from kinwise.model.wording.names import are_plural, compound, level_words, spoken
from kinwise.model.wording.quantities import duration, exact
from kinwise_schemas.models import Attribute
from kinwise_schemas.wording import ClassWords, Wording

Json = Mapping[str, Any]

_AGGREGATES = {"sum": "total", "mean": "average", "min": "lowest", "max": "highest", "mode": "most frequent"}
_TESTS = {"=": "", "!=": "other than ", "<": "under ", "<=": "at most ", ">": "over ", ">=": "at least "}
_OF_TIMES = _TESTS | {"<": "before ", "<=": "up to ", ">": "after ", ">=": "from "}
_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ][\d:.]+Z?)?")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_VOWEL_SOUND = re.compile(r"(?!uni|us[aeu]|uti|eu|one\b)[aeiou]|hour", re.IGNORECASE)
_YES_AND_NO = ("true", "false", "yes", "no", "y", "n", "0", "1")
_MOST_VALUES = 4  # Of a list, which may hold thousands.
_STEPS = 30  # The last digit that is shown is at most this part of the target's spread.
_MOST_DECIMALS = 15


def word_question(
    request: Json, classes: Iterable[str] | None = None, baseline: Json | None = None, inputs: Iterable[Attribute] = ()
) -> Wording:
    """Word a valid request. `baseline` has the figures of always predicting the mean, if they are known.

    The paths of the `inputs` help to tell whether tables are named in the plural.

    >>> target = {"path": ["invoices"], "within": "60d", "below": 1}
    >>> word_question({"root": "customers", "target": target}).question
    'chance of no invoice in the next 60 days, for each customer'
    """
    target, labels = request.get("target"), list(classes or ())
    if target is None:
        about = "segments" if request.get("task") == "clustering" else "similar rows"
        return Wording(question=f"{about} of {spoken(request['root'])}")
    decimals = _decimals((baseline or {}).get("mae"))
    paths = [[request["root"]], [] if isinstance(target, str) else target["path"], *(each.path for each in inputs)]
    is_plural = are_plural(list({name.partition("_by_")[0] for path in paths for name in path}))
    row = _Rows(request["root"], is_plural).one
    if isinstance(target, str):
        name = spoken(target)
        worded = {label: _stored_class(name, label) for label in labels}
        return Wording(question=f"{name} of each {row}", target=name, classes=worded, decimals=decimals)
    period = duration(target["within"]) if target.get("within") else None
    when = f"in the next {period.removeprefix('1 ')}" if period else ""
    asked, worded = _about_events(target, is_plural, when, labels)
    positive = str(request.get("positive")).lower()
    chance = worded[positive if positive in worded else "true"].chance if _bound(target) else None
    question = f"{chance or asked}, for each {row}"
    return Wording(question=question, target=asked, period=period, classes=worded, decimals=decimals)


class _Rows:
    """What the rows of a table or a link are called. A name that takes no plural gets "row" after it."""

    def __init__(self, name: str, is_plural: bool) -> None:
        table, _, key = name.partition("_by_")
        said, self.role = spoken(table or name), f" as {spoken(key.removesuffix('_id'))}" * bool(table and key)
        self.noun = inflection.singularize(said) if is_plural else said
        plural = said if is_plural or not (said.isascii() and said[-1:].islower()) else inflection.pluralize(said)
        self.one, self.many = (f"{said} row", f"{said} rows") if plural == self.noun else (self.noun, plural)


def _about_events(target: Json, is_plural: bool, when: str, labels: Sequence[str]) -> tuple[str, dict[str, ClassWords]]:
    """What is worked out from the events, and the words of each class."""
    rows, aggregate = _Rows(target["path"][-1], is_plural), target.get("aggregate") or "count"
    column, tests = target.get("column"), [_test(each) for each in target.get("where") or ()]
    if aggregate == "list":
        return (f"{rows.many} {when}" if when else f"missing {rows.many}"), {}
    tests += [f"any {spoken(column)}"] if aggregate == "count" and column else []
    which, bound = rows.role + (f" with {' and '.join(tests)}" if tests else ""), _bound(target)
    if aggregate == "count":
        return f"number of {rows.many}{which} {when}", _counted(rows, which, when, *bound) if bound else {}
    value = f"{_AGGREGATES.get(aggregate, aggregate)} {compound(rows.noun, spoken(column or ''))}{which}"

    def being(name: str, said: str) -> ClassWords:
        return ClassWords(name=name, text=f"{value} {said} {when}", chance=f"chance that the {value} {when} is {said}")

    if bound is None:
        return f"{value} {when}", {label: being(label, level_words(label)) for label in labels}
    at = exact(bound[1])
    yes, no = (f"over {at}", f"{at} or less") if bound[0] == "above" else (f"under {at}", f"{at} or more")
    return f"{value} {when}", {"true": being(yes, yes), "false": being(no, no)}


def _bound(target: Json) -> tuple[str, float] | None:
    return next(((side, float(target[side])) for side in ("above", "below") if target.get(side) is not None), None)


def _counted(rows: _Rows, which: str, when: str, side: str, bound: float) -> dict[str, ClassWords]:
    """Counts are whole, so any bound parts "at least n" from "fewer than n"."""
    least = math.floor(bound) + 1 if side == "above" else math.ceil(bound)
    if least == 1:
        names = [f"{'an' if _VOWEL_SOUND.match(rows.one) else 'a'} {rows.one}", f"no {rows.one}"]
    else:
        names = [f"at least {least:,} {rows.many}", f"fewer than {least:,} {rows.many}"]
    # "No invoice" would be untrue of someone who has only invoices of another sort.
    short = [f"such {names[0]}", f"no such {rows.one}"] if least == 1 else [f"{least:,} or more", f"under {least:,}"]
    texts = [f"{name}{which} {when}" for name in names]
    pairs = zip(short if which else names, texts, strict=True)
    worded = [ClassWords(name=name, text=text, chance=f"chance of {text}") for name, text in pairs]
    return dict(zip(("true", "false"), worded if side == "above" else reversed(worded), strict=True))


def _test(condition: Json) -> str:
    """What follows "with", such as `amount over 100`."""
    name, op, value = spoken(condition["column"]), condition.get("op", "="), condition.get("value")
    if op == "is_null":
        return f"{'any' if value is False else 'no'} {name}"
    if op == "in":
        values = [_value(each) for each in value[:_MOST_VALUES]] if isinstance(value, list) else [_value(value)]
        more = len(value) - _MOST_VALUES if isinstance(value, list) else 0
        return f"{name} {' or '.join(values + [f'{more:,} more'] * (more > 0))}"
    return f"{name} {(_OF_TIMES if _TIME.fullmatch(str(value)) else _TESTS)[op]}{_value(value)}"


def _value(value: object) -> str:
    """The commands send every value as text, so one that looks like a number or a time is said as one."""
    text = str(value).lower() if isinstance(value, bool) else str(value)
    text = text.removesuffix(".0") if isinstance(value, float) else text
    return text if text in ("true", "false") or _NUMBER.fullmatch(text) or _TIME.fullmatch(text) else level_words(text)


def _stored_class(column: str, label: str) -> ClassWords:
    """A label such as "true" says nothing without its column."""
    if label.lower() not in _YES_AND_NO:
        return ClassWords(name=label, text=label, chance=f"probability of {label}")
    text = f"{column} is {label}"
    return ClassWords(name=label, text=text, chance=f"probability that {text}")


def _decimals(spread: float | None) -> int | None:
    """The decimals for a target that lies this far from its mean, on average.

    >>> _decimals(1.0), _decimals(12.0), _decimals(800.0), _decimals(0.002), _decimals(0.0)
    (2, 1, 0, 5, None)
    """
    if not spread or not 0 < spread < math.inf:
        return None
    return min(max(-math.floor(math.log10(spread) - math.log10(_STEPS)), 0), _MOST_DECIMALS)
