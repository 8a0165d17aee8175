"""What a model is asked, about whom, and what it learnt from."""

from collections.abc import Sequence
from dataclasses import dataclass

from kinwise.examples.choices.plan import ChoicePlan
from kinwise.examples.clauses import Clause
from kinwise.examples.future_target import Future, Where
from kinwise.model.wording.names import capitalised, compound, listed, spoken
from kinwise.model.wording.quantities import number
from kinwise.services.report.subject import Subject
from kinwise.tables.layout import Table
from kinwise.tables.times import split_duration
from kinwise.tables.values import text_of

_MOST_CLASSES = 6  # That are named.
_UNITS = {"h": "hour", "d": "day", "w": "week", "mo": "month"}
_AGGREGATES = {"sum": "total", "mean": "average", "min": "lowest", "max": "highest", "mode": "most frequent"}
_WITHHELD = "conditions that name rows, and are left out here"


@dataclass(frozen=True)
class Question:
    text: str
    facts: dict[str, str]


def question_of(subject: Subject) -> Question:
    model, plan, noun = subject.model, subject.served.model.plan, subject.noun
    facts = {"About": _population(subject)}
    if isinstance(plan, ChoicePlan):
        facts |= _events(subject, plan.events.table, plan.where)
    elif plan.future:
        facts |= _events(subject, plan.future.links[-1].table, plan.future.where)
    elif plan.as_of:
        facts["Uses"] = f"Only what was known before each {noun.one}'s {spoken(plan.as_of)}"
    facts["Learnt from"] = noun.counted(model.examples)
    if cutoffs := model.cutoffs:
        first, last = cutoffs[0].at[:10], cutoffs[-1].at[:10]
        dates = f"on {len(cutoffs):,} dates from {first} to {last}" if len(cutoffs) > 1 else f"on {first}"
        facts["Learnt from"] = f"{model.examples:,} cases: each {noun.one} as it stood {dates}, and what followed"
    return Question(_asked(subject), facts)


def _asked(subject: Subject) -> str:
    model, plan, noun = subject.model, subject.served.model.plan, subject.noun
    if isinstance(plan, ChoicePlan):
        items = subject.noun_of(plan.items.table).many
        if plan.within is None:
            return f"Which {items} is each {noun.one} likely to be missing?"
        return f"Which {items} will each {noun.one} choose {_window(plan.within)}?"
    if plan.future:
        return _about_the_future(subject, plan.future)
    if plan.target is None:
        is_split = model.task == "clustering"
        return f"What kinds of {noun.many} are there?" if is_split else f"Which {noun.many} are alike?"
    target, classes = f"each {noun.one}'s {spoken(plan.target)}", model.classes or []
    if subject.interest is not None:
        return f"How likely is {target} to be {subject.outcome(subject.interest)}?"
    if not classes:
        return f"What is {target} likely to be?"
    # A rare class can be one row's value.
    if subject.rows and len(classes) <= _MOST_CLASSES:
        return f"Which of {listed([subject.outcome(each) for each in classes])} is {target}?"
    return f"Which of {len(classes):,} values is {target}?"


def _about_the_future(subject: Subject, future: Future) -> str:
    events, who, when = subject.noun_of(future.links[-1].table), subject.noun.one, _window(future.within)
    bound = None
    if future.has_classes:
        bound = f"more than {number(future.above, 15)}" if future.above is not None else None
        bound = bound or f"{'fewer' if future.aggregate == 'count' else 'less'} than {number(future.below or 0, 15)}"
    if future.aggregate == "count":
        some = {"more than 0": f"at least one {events.one}", "fewer than 1": f"no {events.one}"}
        if bound is None:
            return f"How many {events.many} will each {who} have {when}?"
        return f"Will each {who} have {some.get(bound, f'{bound} {events.many}')} {when}?"
    what = f"the {compound(_AGGREGATES.get(future.aggregate, future.aggregate), spoken(future.column or ''))}"
    what += f" of each {who}'s {events.many} {when}"
    return f"Will {what} be {bound}?" if bound else f"What will be {what}?"


def _window(within: str) -> str:
    count, unit = split_duration(within)
    return f"in the next {_UNITS[unit] if count == 1 else f'{count:,} {_UNITS[unit]}s'}"


def _population(subject: Subject) -> str:
    population, plan, many = subject.model.population, subject.served.model.plan, subject.noun.many
    if population is None:
        return f"All {many}"
    clauses = plan.population if isinstance(plan, ChoicePlan) else plan.where
    if not subject.rows and _names_rows(subject, subject.root.name, clauses):
        return f"Only the {many} that pass {_WITHHELD}"
    latest = population.counts[-1]
    whom = population.text.replace(f"rows of {subject.root.name}", many, 1)
    return f"Only {whom}: {latest.rows:,} of {latest.of:,}{f' on {latest.at[:10]}' if latest.at else ''}"


def _events(subject: Subject, name: str, where: Where) -> dict[str, str]:
    if not where:
        return {}
    table, many = subject.served.model.plan.layout.table(name), subject.noun_of(name).many
    if not subject.rows and any(_is_naming(table, column) for column, _, _ in where):
        return {"Counts": f"Only the {many} that pass {_WITHHELD}"}
    return {"Counts": capitalised(f"only {many} whose {listed([_test(*each) for each in where])}")}


def _test(column: str, op: str, value: object) -> str:
    if op == "is_null":
        return f"{spoken(column)} is {'not ' * (value is False)}empty"
    if isinstance(value, tuple):
        return f"{spoken(column)} is one of {', '.join(map(text_of, value))}"
    return f"{spoken(column)} {op} {text_of(value)}"


def _names_rows(subject: Subject, start: str, clauses: Sequence[Clause]) -> bool:
    tables = [clause.table(subject.served.model.plan.layout, start) for clause in clauses]
    return any(
        _is_naming(table, clause.column) or _names_rows(subject, table.name, clause.where)
        for clause, table in zip(clauses, tables, strict=True)
    )


def _is_naming(table: Table, column: str | None) -> bool:
    """Whether a value of this column may be one row's alone."""
    return column is not None and (
        column in table.primary_key or table.column(column).kind in ("key", "text", "ignore")
    )
