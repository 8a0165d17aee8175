"""The model that a report is about, and the words that all its parts use."""

from dataclasses import dataclass
from functools import cached_property

from kinwise.model.wording.names import quoted, spoken
from kinwise.model.wording.quantities import number
from kinwise.services.models.choice_words import Noun
from kinwise.services.queries.groups import CROWD
from kinwise.services.queries.serving.served_model import ServedModel
from kinwise.services.queries.serving.served_recommender import ServedRecommender
from kinwise.tables.layout import Table
from kinwise_schemas.common import Key
from kinwise_schemas.models import Model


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

    @property
    def unit(self) -> str:
        """What a predicted number is."""
        target = self.model.request.get("target")
        return spoken(target) if isinstance(target, str) else "outcome"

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
        return quoted({"true": "yes", "false": "no"}.get(value, value) if self.is_future else value)

    def amount(self, value: float) -> str:
        """A value of the target, with digits enough to show a usual error."""
        error = (self.model.metrics or {}).get("mae")
        finer = len(str(int(min(abs(value) / error, 1e9)))) if error else 1
        return number(value, 2 + finer)

    def score(self, value: float) -> str:
        return self.amount(value) if self.model.task == "regression" else percent(value)

    def row(self, key: Key, table: str | None = None) -> str:
        noun = self.noun_of(table) if table else self.noun
        return f"{noun.one} {', '.join(map(str, key)) if isinstance(key, list) else key}"
