"""A ready recommender beside its dataset as it is now, at the time that a query is asked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kinwise.engine.arrays import Flags, indices
from kinwise.errors import Conflict, InvalidInput
from kinwise.examples.choices.ledger import Ledger, Members, read_ledger
from kinwise.examples.fetch.reach import Tables
from kinwise.learn.recommend.scene import Scene
from kinwise.model.recommender import Recommender
from kinwise.services.models.choice_words import ChoiceWords
from kinwise.services.models.staleness import without_dataset
from kinwise.services.queries.serving.served_model import Memory, time_warnings
from kinwise.tables.rows import numbers_passing
from kinwise.tables.snapshots import NO_DATASET, Snapshot
from kinwise.tables.times import parse_time, shown_time
from kinwise_schemas.common import Condition, Notice


@dataclass(frozen=True)
class ServedRecommender:
    """What one query reads. `asked` is the time in its `at`, if it has one."""

    name: str
    model: Recommender
    snapshot: Snapshot
    memory: Memory
    max_cells: int
    asked: int | None = None

    def at(self, time: str | None) -> "ServedRecommender":
        if time is None:
            return self
        if self.model.plan.within is None:
            detail = f"`at` is for a question about the future, and model {self.name!r} fills in missing links."
            raise InvalidInput(detail, code="unused_at", model=self.name)
        return replace(self, asked=parse_time(time, "`at`"))

    @property
    def ledger(self) -> Ledger:
        snapshot = self.snapshot
        if snapshot.name == NO_DATASET:
            raise without_dataset(self.name, recommends=True)
        if self.memory.misfit:
            raise Conflict(
                f"Dataset {snapshot.name!r} no longer fits model {self.name!r}: {self.memory.misfit}. "
                "Train it again with ?replace=true.",
                code="schema_changed",
                model=self.name,
                dataset=snapshot.name,
            )
        tables = Tables(snapshot.cursor, snapshot.layout, snapshot.source, self.max_cells)
        return self.memory.ledger.get(lambda: read_ledger(tables, self.model.plan))

    @property
    def cutoff(self) -> int | None:
        """By default, the data's end. None if the question has no times."""
        history = self.ledger.history
        return self.asked if self.asked is not None or history is None else history.end

    @property
    def time(self) -> str | None:
        return None if self.cutoff is None else shown_time(self.cutoff)

    @cached_property
    def scene(self) -> Scene:
        return self.memory.scenes.get(self.cutoff, lambda: Scene(self.ledger.past(self.cutoff), self.model.ranker.pace))

    @cached_property
    def words(self) -> ChoiceWords:
        return ChoiceWords(self.model.plan)

    def for_export(self) -> tuple[None, None]:
        """Its file names no row, so it goes as it is; and it is only ever asked beside tables, which give the time."""
        return None, None

    def passing(self, members: Members, where: Sequence[Condition]) -> Flags:
        if not where:
            return np.ones(len(members), bool)
        return np.isin(members.numbered, indices(numbers_passing(self.snapshot, members.table, where)))

    def time_warnings(self) -> list[Notice]:
        history, within = self.ledger.history, self.model.plan.within
        return time_warnings(history, within, self.cutoff) if history and within and self.cutoff is not None else []
