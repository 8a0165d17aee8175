"""What a model is asked, about whom, and what it learnt from."""

from collections.abc import Sequence
from dataclasses import dataclass

from kinwise.examples.choices.plan import ChoicePlan
from kinwise.examples.clauses import Clause
from kinwise.examples.plan import Plan
from kinwise.model.wording.names import listed, spoken
from kinwise.services.report.subject import Subject, is_naming

_MOST_CLASSES = 6  # That are named.


@dataclass(frozen=True)
class Question:
    text: str
    facts: dict[str, str]


def question_of(subject: Subject) -> Question:
    model, plan, noun = subject.model, subject.served.model.plan, subject.noun
    facts = {"About": _population(subject)}
    if isinstance(plan, Plan) and plan.as_of:
        facts["Uses"] = f"Only what was known before each {noun.one}'s {spoken(plan.as_of)}"
    facts["Learnt from"] = noun.counted(model.examples)
    if cutoffs := model.cutoffs:
        first, last = cutoffs[0].at[:10], cutoffs[-1].at[:10]
        dates = f"on {len(cutoffs):,} dates from {first} to {last}" if len(cutoffs) > 1 else f"on {first}"
        facts["Learnt from"] = f"{model.examples:,} cases: each {noun.one} as it stood {dates}, and what followed"
    if model.sample:
        enough = bool(model.sample.curve) and model.sample.curve[-1].is_flat
        why = "More taught it nothing new" if enough else "More did not fit in memory"
        facts["Learnt from"] += f", drawn at random from {model.sample.of:,}. {why}"
    return Question(_asked(subject), facts)


def _asked(subject: Subject) -> str:
    model, plan, noun = subject.model, subject.served.model.plan, subject.noun
    if isinstance(plan, ChoicePlan) or plan.future:
        return f"The {'likeliest ' * isinstance(plan, ChoicePlan)}{subject.wording.question}"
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


def _population(subject: Subject) -> str:
    population, plan, many = subject.model.population, subject.served.model.plan, subject.noun.many
    if population is None:
        return f"All {many}"
    clauses = plan.population if isinstance(plan, ChoicePlan) else plan.where
    if not subject.rows and _names_rows(subject, subject.root.name, clauses):
        return f"Only the {many} that pass conditions that name rows, and are left out here"
    latest = population.counts[-1]
    whom = population.text.replace(f"rows of {subject.root.name}", many, 1)
    return f"Only {whom}: {latest.rows:,} of {latest.of:,}{f' on {latest.at[:10]}' if latest.at else ''}"


def _names_rows(subject: Subject, start: str, clauses: Sequence[Clause]) -> bool:
    tables = [clause.table(subject.served.model.plan.layout, start) for clause in clauses]
    return any(
        is_naming(table, clause.column) or _names_rows(subject, table.name, clause.where)
        for clause, table in zip(clauses, tables, strict=True)
    )
