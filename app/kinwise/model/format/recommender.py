"""The manifest of a recommender's file: what it reads, its trees, and its histograms."""

from typing import Annotated, Any

from pydantic import Field

from kinwise.examples import places
from kinwise.examples.choices import plan
from kinwise.examples.future_target import conditions_of
from kinwise.learn.recommend import drift, odds, past, ranker
from kinwise.model import recommender
from kinwise.model.format.arrays import Singles, Values, between
from kinwise.model.format.attributes import DAYS, Trees
from kinwise.model.format.explanations import Tally
from kinwise.model.format.parts import Builder, Part
from kinwise.model.format.question import Clause, Layout, Link, Names, Where, is_sound
from kinwise.model.format.rules import ANY, SORTED, shape, within
from kinwise.tables.filters import table_fields, where_sql
from kinwise.tables.times import DAY
from kinwise_schemas.common import Duration

Days = Annotated[float, Field(ge=1 / 24, le=1e8)]
_MOST_ATTRIBUTES = 500  # Far more than any model has. Each is a column of every block of candidates.
_MOST_ROWS = 2**48


class Trait(Part, tag="item_trait", builds=plan.Trait):
    through: Link | None
    columns: Annotated[Names, Field(min_length=1)]
    is_key: bool


class Reading(Part, tag="reading", builds=plan.Reading):
    table: str
    times: Names
    numbers: Annotated[Names, Field(max_length=plan.MOST_COLUMNS)]
    traits: Annotated[tuple[Trait, ...], Field(max_length=plan.MOST_COLUMNS)]


class ChoicePlan(Part, tag="choice_plan", builds=plan.ChoicePlan):
    layout: Layout
    links: Annotated[tuple[Link, ...], Field(min_length=2, max_length=8)]
    readings: tuple[Reading, ...]
    timed: Annotated[int | None, within("readings")]
    where: Where
    within: Duration | None
    population: tuple[Clause, ...]

    def is_consistent(self, built: plan.ChoicePlan, builder: Builder) -> bool:
        layout, links = built.layout, built.links

        def can_read(reading: plan.Reading) -> bool:
            table, sets = layout.table(reading.table), [each.through for each in reading.traits if each.through]
            return (
                all(table.column(name).storage == "TIMESTAMP" for name in reading.times)
                and all(table.column(name).kind == "numeric" for name in reading.numbers)
                and all(link.is_set and link in places.links_of(layout, reading.table) for link in sets)
            )

        return (
            links == places.follow(layout, built.root.table, [link.name for link in links])
            and [each.table for each in built.readings[1:]] == [link.table for link in links]
            and any(link.is_set for link in links)
            and not links[-1].is_set
            and all(map(can_read, built.readings))
            and all(layout.table(table).column(name) for table, name in built.columns())
            and bool(where_sql(conditions_of(built.where), table_fields(layout.table(built.events.table), "t")))
            and (self.timed is None) == (self.within is None)
            and (self.timed is None or bool(built.readings[self.timed].times))
            and is_sound(built.sieve)
        )


class Pace(Part, tag="pace", builds=past.Pace):
    window: Days
    unit: Days


class Odds(Part, tag="odds", builds=odds.Odds):
    names: Annotated[Names, Field(min_length=1, max_length=_MOST_ATTRIBUTES)]
    trees: Trees
    steps: Annotated[Singles, shape("trees.columns", 1)]
    start: float

    def is_consistent(self, built: Any, builder: Builder) -> bool:
        return between(self.trees.columns, -1, len(self.names) - 1)


class Ranker(Part, tag="ranker", builds=ranker.Ranker):
    pace: Pace
    choice: Odds
    activity: Odds
    fills_links: bool


class Histogram(Part, tag="histogram", builds=drift.Histogram):
    name: str
    is_column: bool
    edges: Annotated[Values | None, shape(ANY), SORTED]
    levels: Names
    tally: Tally

    def is_consistent(self, built: Any, builder: Builder) -> bool:
        counts, typical = self.tally.counts, self.tally.typical
        return (
            len(counts) == len(self.levels if self.edges is None else self.edges) + 2
            and between(counts, 0, _MOST_ROWS)
            and counts.sum() > 0
            and (typical is None or isinstance(typical, str) == (self.edges is None))
        )


class RecommenderManifest(Part, tag="recommender", builds=recommender.Recommender):
    plan: ChoicePlan
    ranker: Ranker
    histograms: Annotated[tuple[Histogram, ...], Field(min_length=1)]
    counted_at: Annotated[int, Field(ge=DAYS[0] * DAY, le=DAYS[1] * DAY)] | None

    def is_consistent(self, built: recommender.Recommender, builder: Builder) -> bool:
        def is_counted(each: drift.Histogram) -> bool:
            if each.edges is None:
                return each.is_column and each.name in built.plan.level_columns
            return each.name in (built.plan.root.numbers if each.is_column else (*drift.STEADY, *drift.GROWING))

        is_undated = built.plan.within is None
        return all(map(is_counted, built.histograms)) and is_undated == built.ranker.fills_links == (
            self.counted_at is None
        )
