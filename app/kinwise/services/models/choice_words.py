"""What a recommender says, in the names of the user's tables."""

from dataclasses import dataclass
from functools import cached_property

from kinwise.engine.data.shape import Path
from kinwise.examples.choices.ledger import Members
from kinwise.examples.choices.plan import ChoicePlan
from kinwise.examples.plan import make_plan
from kinwise.learn.recommend.evidence import Fact
from kinwise.model.wording.names import Names, capitalised, listed, quoted, spoken
from kinwise.model.wording.quantities import span
from kinwise.tables.layout import Layout
from kinwise.tables.times import split_duration
from kinwise_schemas.models import Question, Unit

_UNITS = {"h": "hour", "d": "day", "w": "week", "mo": "month"}


@dataclass(frozen=True)
class Noun:
    one: str
    many: str

    @classmethod
    def of(cls, layout: Layout, table: str) -> "Noun":
        names = Names(make_plan(layout, Question(dataset="any", root=table, max_depth=0)))
        return cls(names.one(()), names.many(()))

    def counted(self, count: int) -> str:
        return f"{count:,} {self.one if count == 1 else self.many}"


class ChoiceWords:
    def __init__(self, plan: ChoicePlan) -> None:
        self._plan = plan
        self._row, self._event, self._item = (
            Noun.of(plan.layout, each.table) for each in (plan.root, plan.events, plan.items)
        )
        count, unit = split_duration(plan.within or "1d")
        period = _UNITS[unit] if count == 1 else f"{count:,} {_UNITS[unit]}s"
        self._lately = f" in the last {period}" if plan.within else ""

    @cached_property
    def _looked_up(self) -> dict[tuple[str, tuple[str, ...]], str]:
        layout = self._plan.layout
        return {(key.table, key.columns): Noun.of(layout, key.references).one for key in layout.foreign_keys}

    def baselines(self) -> tuple[str, str]:
        """The rules "most popular" and "own most chosen"."""
        row, items = self._row, self._item.many
        return (
            f"The {items} that the most {row.many} had{self._lately}.",
            f"The {items} in most of the {row.one}'s own {self._event.many}, and then the most popular.",
        )

    def fact(self, fact: Fact, items: Members) -> str:
        return capitalised(self._said(fact, items))

    def _said(self, fact: Fact, items: Members) -> str:
        row, item, count = self._row, self._item, fact.count
        match fact.kind:
            case "own":
                when = f",{' the last' * (count > 1)} {_ago(fact.days or 0)}" if self._plan.within else ""
                return f"the {row.one} had it in {self._event.counted(count)}{when}"
            case "similar_rows":
                return f"{count:,} of the {fact.of:,} most similar {row.many} had it"
            case "common_links":
                return f"both have a link with the same {row.one if count == 1 else row.counted(count)}"
            case "related_item":
                key = items.keys[fact.items[0]]
                name = f"{item.one} {', '.join(map(str, key)) if isinstance(key, tuple) else key}"
                return f"the {row.one} had {name}, and {count:,} of the {fact.of:,} {row.many} with that had this too"
            case "shared_trait":
                own = f"the {row.one}'s {item.counted(fact.of or 0)}"
                return f"like {f'{count:,} of ' * (fact.of != count)}{own}, it has {self._trait(fact, items)}"
        if not count:
            return f"no {row.one} has had it yet"
        return f"{row.counted(count)} had it{self._lately if fact.days else ''}"

    def _trait(self, fact: Fact, items: Members) -> str:
        """A key's value is not given: the row that it names may be deleted."""
        trait = next(each for each in self._plan.items.traits if each.name == fact.trait)
        holder = self._plan.layout.table(trait.through.table if trait.through else self._plan.items.table)
        if trait.is_key:
            return f"the same {self._looked_up.get((holder.name, trait.columns), 'key')}"
        label, name = quoted(items.labels[fact.trait][fact.label]), listed(list(map(spoken, trait.columns)))
        return f"{label} in its {name}" if holder.column(trait.columns[0]).kind == "text" else f"the {name} {label}"

    def habit(self, name: str) -> tuple[str, Path, Unit | None]:
        """A habit of a row that drift follows: its words, its path and its unit."""
        events, items, lately = self._event, self._item.many, self._lately
        words: dict[str, tuple[str, Unit | None]] = {
            "events": (f"number of {events.many}", None),
            "items": (f"number of different {items}", None),
            "recent events": (f"number of {events.many}{lately}", None),
            "recent items": (f"number of different {items}{lately}", None),
            "recent repeats": (f"share of its {items}{lately} that it had before", "share"),
            "since last": (f"time since the last {events.one}", "days"),
            "items in a visit": (f"number of {items} at a time", None),
            "mainstream": (f"average share of {self._row.many} that had its {items}", "share"),
        }
        return words[name][0], tuple(link.name for link in self._plan.links[: self._plan.events_at]), words[name][1]


def _ago(days: float) -> str:
    """Whole days, as people count them."""
    return f"{span(days if days < 1 else float(int(days)))} ago"
