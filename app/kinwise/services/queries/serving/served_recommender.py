"""A ready recommender beside its dataset as it is now, at the time that a query is asked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kinwise.engine.arrays import Flags, Indices
from kinwise.errors import Conflict, InvalidInput
from kinwise.examples.choices.ledger import Ledger, Members, read_ledger
from kinwise.examples.conditions.population import checked_sieve, numbers_in
from kinwise.examples.fetch.reach import Tables
from kinwise.learn.recommend.scene import Scene
from kinwise.model.recommender import Recommender
from kinwise.services.models.choice_words import ChoiceWords
from kinwise.services.models.staleness import without_dataset
from kinwise.services.queries.serving.served_model import Memory, outside_warnings, time_warnings
from kinwise.tables.filters import parted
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
        return self.memory.ledger.get(lambda: read_ledger(self._tables, self.model.plan))

    @property
    def _tables(self) -> Tables:
        return Tables(self.snapshot.cursor, self.snapshot.layout, self.snapshot.source, self.max_cells)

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
        own, related = parted(where)
        numbers = numbers_passing(self.snapshot, members.table, own)
        if related:
            clock = self.model.plan.clock(members.table.name)
            sieve = checked_sieve(self._tables, self.snapshot.state.declared, clock, related)
            numbers = np.intersect1d(numbers, numbers_in(self._tables, sieve, self.cutoff))
        return np.isin(members.numbered, numbers)

    def outside_warnings(self, rows: Indices) -> list[Notice]:
        """Return the warning that some of these root rows exist, but are not in the population."""
        if not self.model.plan.population:
            return []
        ledger = self.ledger
        outside = (ledger.rows.existing(self.cutoff) & ~ledger.rows_at(self.cutoff))[rows]
        return outside_warnings(self.model.plan.sieve, [ledger.rows.keys[row] for row in rows[outside]], self.time)

    def time_warnings(self) -> list[Notice]:
        history, within = self.ledger.history, self.model.plan.within
        return time_warnings(history, within, self.cutoff) if history and within and self.cutoff is not None else []
