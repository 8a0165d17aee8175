"""Whether a model does as well for each group of rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from kinwise.errors import InvalidInput
from kinwise.model.wording.names import spoken
from kinwise.services.queries.groups import CROWD, groups
from kinwise.services.queries.reports import importances
from kinwise.services.report.subject import Subject
from kinwise_schemas.common import Condition
from kinwise_schemas.held_out import GroupFigures, Groups

_MOST_GROUPS = 20
_COLUMNS = 2  # That are chosen if none is named,
_TRIED = 6  # of so many,
_MOST_LEVELS = 12  # with at most so many levels.


@dataclass(frozen=True)
class Comparison:
    """`scope` says which row of a set gave the value. In the groups that are `off`, it is wrong beyond chance."""

    title: str
    scope: str | None
    reply: Groups
    off: list[GroupFigures]


def comparisons_of(subject: Subject, by: Sequence[str]) -> list[Comparison]:
    """By the columns named, or else by the first few that divide the tested rows into some sizeable groups."""
    if by:
        return [_compared(subject, name) for name in dict.fromkeys(by)]
    if not subject.model.metrics or subject.model.task == "recommendation":
        return []
    tried = (_compared(subject, name) for name in islice(_candidates(subject), _TRIED))
    telling = (each for each in tried if sum(group.rows >= CROWD for group in each.reply.items) > 1)
    return list(islice(telling, _COLUMNS))


def _candidates(subject: Subject) -> Iterator[str]:
    """What the model reads of a row and its look-ups: few levels first, the nearest first; then important numbers."""
    served = subject.predicting
    fields = {
        (field.path, field.column): field for step in served.model.plan.root.with_lookups() for field in step.fields
    }
    few = {
        (tuple(each.path), each.column): None
        for each in sorted(subject.model.inputs, key=lambda each: len(each.path))
        if each.kind == "boolean" or 1 < len(each.levels or ()) <= _MOST_LEVELS
    }
    ranked = [(tuple(each.path), each.column) for each in importances(served, limit=1000).items]
    numbers = [place for place in [*ranked, *fields] if place in fields and fields[place].kind == "numeric"]
    for path, column in dict.fromkeys([*few, *numbers]):
        if column and (path, column) in fields:
            yield ".".join([*path, column])


def _compared(subject: Subject, by: str, where: Sequence[Condition] = ()) -> Comparison:
    try:
        reply = groups(
            subject.predicting,
            subject.model.metrics,
            by,
            where=where,
            label=subject.interest,
            limit=_MOST_GROUPS,
            crowds_only=not subject.rows,
        )
    except InvalidInput as error:
        # A column behind a set, such as the gender of an account's clients, is read from the one row that stands out.
        picking = [Condition.model_validate(each) for each in error.fields.get("where", ())]
        if error.code != "column_in_set" or not picking or picking[0] in where:
            raise
        return _compared(subject, by, [*where, *picking])
    scope = " and ".join(f"{_words(each.column or '')} is {each.value}" for each in where) or None
    has_scale = subject.interest is not None or subject.model.task == "regression"
    off = [each for each in (*reply.items, reply.overall) if has_scale and _is_off(each)]
    return Comparison(_words(reply.by), scope, reply, off)


def _words(column: str) -> str:
    """The last table of a path says enough."""
    return " ".join(map(spoken, column.split(".")[-2:]))


def _is_off(group: GroupFigures) -> bool:
    """Where few rows have the class, the bias's interval is too narrow, so that of the rate must agree."""
    low, high = group.intervals.get("bias", (0, 0))
    rates = group.intervals.get("outcome_rate")
    is_expected = low <= 0 <= high or (rates is not None and rates[0] <= (group.mean_score or 0) <= rates[1])
    return group.rows >= CROWD and not is_expected
