"""The model that a report is about, and the words that all its parts use."""

from dataclasses import dataclass
from functools import cached_property

from kinwise.examples.choices.plan import ChoicePlan
from kinwise.model.wording.names import quoted
from kinwise.model.wording.quantities import number
from kinwise.model.wording.question import word_question
from kinwise.services.models.choice_words import Noun
from kinwise.services.queries.groups import CROWD
from kinwise.services.queries.serving.served_model import ServedModel
from kinwise.services.queries.serving.served_recommender import ServedRecommender
from kinwise.tables.layout import Table
from kinwise_schemas.common import Key
from kinwise_schemas.models import Model
from kinwise_schemas.wording import Wording

_UNSAID = {"op": "=", "value": "…"}


def is_naming(table: Table, column: str | None) -> bool:
    """Whether a value of this column may be one row's alone."""
    return column is not None and (
        column in table.primary_key or table.column(column).kind in ("key", "text", "ignore")
    )


def percent(share: float, decimals: int = 0) -> str:
    """Only all is 100%, and only none is 0%.

    >>> [percent(share) for share in (0, 0.004, 0.62, 0.999, 1)]
    ['0%', '<1%', '62%', '>99%', '100%']
    """
    step = 10.0 ** (-2 - decimals)
    if 0 < share < step / 2:
        return f"<{step:.{decimals}%}"
    return f">{1 - step:.{decimals}%}" if 1 - step / 2 <= share < 1 else f"{share:.{decimals}%}"


@dataclass(frozen=True)
class Subject:
    """`rows` is whether the report may show real rows."""

    model: Model
    served: ServedModel | ServedRecommender
    rows: bool

    @cached_property
    def root(self) -> Table:
        plan = self.served.model.plan
        return plan.layout.table(plan.root.table)

    @cached_property
    def noun(self) -> Noun:
        return self.noun_of(self.root.name)

    def noun_of(self, table: str) -> Noun:
        return Noun.of(self.served.model.plan.layout, table)

    @property
    def predicting(self) -> ServedModel:
        assert isinstance(self.served, ServedModel)
        return self.served

    @property
    def is_future(self) -> bool:
        return self.model.cutoffs is not None

    @property
    def counted(self) -> str:
        """What held-out figures count. In a question about the future, a row is a case at each cut-off."""
        return "cases" if self.is_future else self.noun.many

    @property
    def interest(self) -> str | None:
        """Of two classes, the one that chances are of."""
        classes = self.model.classes or []
        is_binary = self.model.task == "classification" and len(classes) == 2
        return (self.model.positive or classes[0]) if is_binary else None

    @cached_property
    def wording(self) -> Wording:
        """Without rows, the target's conditions are left unsaid if they could name one."""
        model, plan = self.model, self.served.model.plan
        target = model.request.get("target")
        if not self.rows and isinstance(target, dict):
            events = plan.events.table if isinstance(plan, ChoicePlan) else plan.future and plan.future.links[-1].table
            table = plan.layout.table(events or self.root.name)
            tests = (each | _UNSAID if is_naming(table, each["column"]) else each for each in target.get("where") or ())
            target = target | {"where": list(tests)}
        return word_question(model.request | {"target": target}, model.classes, model.baseline, model.inputs)

    def may_show(self, count: float) -> bool:
        """Whether a figure about so many rows may be given."""
        return self.rows or count >= CROWD

    def outcome(self, value: str | float | None) -> str:
        if value is None:
            return "not known"
        if not isinstance(value, str):
            return self.amount(value)
        if self.model.task == "clustering":
            return quoted(next((each.name for each in self.model.segments if each.label == value), value))
        return quoted(words.name if (words := self.wording.classes.get(value)) else value)

    def ended(self, value: str | float | None) -> str:
        """Such as `turned out "bad"`."""
        return f"{'ended with' if self.is_future else 'turned out'} {self.outcome(value)}"

    def amount(self, value: float) -> str:
        """A value of the target, with the digits that suit its spread."""
        if (decimals := self.wording.decimals) is None:
            return number(value)
        # A smaller number may be a year.
        return number(round(value, decimals), digits=13, separated=abs(value) >= 10_000)

    def score(self, value: float) -> str:
        return self.amount(value) if self.model.task == "regression" else percent(value)

    def row(self, key: Key, table: str | None = None) -> str:
        noun = self.noun_of(table) if table else self.noun
        return f"{noun.one} {', '.join(map(str, key)) if isinstance(key, list) else key}"
