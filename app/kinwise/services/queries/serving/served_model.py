"""A ready model beside its dataset as it is now, at the time that a query is asked."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from kinwise.engine.arrays import Flags, Indices, indices
from kinwise.engine.features.encoder import Encoder
from kinwise.errors import Conflict, InvalidInput
from kinwise.examples.choices.ledger import Ledger
from kinwise.examples.conditions.population import checked_sieve, population_of
from kinwise.examples.conditions.words import population_text
from kinwise.examples.fetch.reach import Tables
from kinwise.examples.future.history import History, history_of
from kinwise.examples.plan import Plan
from kinwise.learn.fitting import Predictor
from kinwise.learn.recommend.scene import Scene
from kinwise.model.deleted_rows import NO_KEY, has_same_keys, is_renumbered, keys_now, named_examples, present_examples
from kinwise.model.known_levels import KnownLevels
from kinwise.model.redaction import without_rows
from kinwise.model.trained import Trained
from kinwise.services.cache import Cache, Lazy
from kinwise.services.models.staleness import UNREADABLE, without_dataset
from kinwise.services.queries.serving.batch import Batch
from kinwise.services.queries.serving.roster import Roster
from kinwise.tables.journal import differ_only_in_rows
from kinwise.tables.key_index import KeyIndex
from kinwise.tables.keys import Key
from kinwise.tables.layout import Layout, Table
from kinwise.tables.snapshots import NO_DATASET, Snapshot, Stamp
from kinwise.tables.times import parse_time, shifted, shown_time
from kinwise_schemas.common import Condition, Notice

# All the rows at the default time, at training's cut-offs, and at two other times that a user compares.
_CACHED_ROSTERS = 4
# The default time, and one other.
_CACHED_SCENES = 2
# A scene holds about this many times as much as its events.
_SCENE_SIZE = 5
# The keys that a warning quotes.
_NAMED = 5


def shown_key(key: Key | None) -> Any:
    return list(key) if isinstance(key, tuple) else key


@dataclass
class Memory:
    """All that is cached for one model while its dataset stays at one `version`.

    `misfit` says why the model cannot read that version, and `stamp` is the dataset's when it was last opened.
    `rosters` lists all the rows, under the time that they were `asked` at. `earlier` is the last that was searched, in
    this version or one before. A recommender keeps only its `ledger`, and its `scenes` by their time.
    """

    version: tuple[str, int]
    misfit: str | None
    earlier: Roster | None = None
    stamp: Stamp | None = None
    rosters: Cache[int | str | None, Roster] = field(default_factory=lambda: Cache(_CACHED_ROSTERS))
    training_index: Lazy[KeyIndex] = field(default_factory=Lazy)
    present: Lazy[Flags] = field(default_factory=Lazy)
    redacted: Lazy[Trained] = field(default_factory=Lazy)
    history: Lazy[History] = field(default_factory=Lazy)
    ledger: Lazy[Ledger] = field(default_factory=Lazy)
    scenes: Cache[int | None, Scene] = field(default_factory=lambda: Cache(_CACHED_SCENES))

    @property
    def cells(self) -> int:
        events = self.ledger.value.cells if self.ledger.value else 0
        scenes = _SCENE_SIZE * events * len(self.scenes.values())
        stale = self.earlier.cells if self.earlier and self.earlier.version != self.version[1] else 0
        return sum(roster.cells for roster in self.rosters.values()) + stale + events + scenes

    def followed_by(self, later: "Memory", layout: Layout) -> "Memory":
        """Return the memory of a later version, which has this `layout`, with what still helps of this one."""
        earlier = self.earlier
        if earlier is None or self.version[0] != later.version[0] or not differ_only_in_rows(earlier.layout, layout):
            return later
        return replace(later, earlier=earlier)


def time_warnings(history: History, within: str, cutoff: int) -> list[Notice]:
    """Return what is doubtful about asking at this cut-off."""
    if cutoff <= shifted(indices([history.end]), within)[0]:
        return list(history.warnings)
    detail = (
        f"`at` is {shown_time(cutoff)}, but the data ends at {shown_time(history.end)}, more than one window of "
        f"{within} earlier. Stored rows are seen as if nothing had happened in between. Add the newer rows, or leave "
        "out `at`."
    )
    return [*history.warnings, Notice(code="at_past_end", detail=detail)]


def outside_warnings(sieve: Plan, keys: Sequence[Key | None], time: str | None) -> list[Notice]:
    """Return the warning that these rows are not in a model's population. An inline example may have no key."""
    if not keys:
        return []
    named = [repr(shown_key(key)) for key in dict.fromkeys(keys) if key is not None]
    some = f" ({', '.join(named[:_NAMED])}{', …' * (len(named) > _NAMED)})" * bool(named)
    detail = (
        f"The model is about {population_text(sieve)}. {f'At {time}, ' if time else ''}{len(keys):,} of those asked "
        f"about{some} {'is' if len(keys) == 1 else 'are'} not among them. It has not learnt from such rows, so its "
        "answer may be far off."
    )
    return [Notice(code="outside_population", detail=detail)]


@dataclass(frozen=True)
class ServedModel:
    """What one query reads. `asked` is the time in its `at`, if it has one."""

    name: str
    model: Trained
    snapshot: Snapshot
    memory: Memory
    max_cells: int
    asked: int | None = None

    @property
    def fits(self) -> bool:
        return self.memory.misfit is None

    @cached_property
    def tables(self) -> Tables:
        # Examples that come whole need no table, so they are still read when the schema no longer fits.
        layout = self.snapshot.layout if self.fits else self.model.plan.layout
        return Tables(self.snapshot.cursor, layout, self.source, self.max_cells)

    @property
    def readable_tables(self) -> Tables | None:
        return self.tables if self.fits else None

    @cached_property
    def root(self) -> Table:
        return self.tables.layout.table(self.model.plan.root.table)

    def source(self, table: Table) -> str:
        """Return a table's name in SQL, or refuse if the model cannot read the dataset."""
        if self.fits:
            return self.snapshot.source(table)
        if self.snapshot.name == NO_DATASET:
            raise without_dataset(self.name)
        raise Conflict(
            f"Dataset {self.snapshot.name!r} no longer fits model {self.name!r}: {self.memory.misfit}. "
            "Train it again with ?replace=true, or send whole examples inline"
            + (", with `at`." if self.model.plan.future else "."),
            code="schema_changed",
            model=self.name,
            dataset=self.snapshot.name,
        )

    def no_target(self, consequence: str, remedy: str = "Give it a `target`, or cluster.") -> Conflict:
        detail = f"Model {self.name!r} has no target, so it {consequence}. {remedy}"
        return Conflict(detail, code="no_target", model=self.name)

    @property
    def predictor(self) -> Predictor:
        if self.model.predictor is None:
            raise self.no_target("cannot predict")
        return self.model.predictor

    @property
    def encoders(self) -> Sequence[Encoder]:
        """Every encoder that the model reads an example with."""
        return self.model.predictor.encoders if self.model.predictor else [self.model.measure.encoder]

    @property
    def levels(self) -> KnownLevels:
        return self.model.levels

    def warnings(self, batch: Batch) -> list[Notice]:
        """Return the warnings of any answer about these examples."""
        outside = [] if batch.outside is None else [batch.keys[p] for p in np.flatnonzero(batch.outside).tolist()]
        strangers = outside_warnings(population_of(self.model.plan), outside, self.time) if outside else []
        return [*self.time_warnings(), *strangers, *batch.warnings, *self.levels.warnings(batch.examples)]

    def sieve(self, where: Sequence[Condition]) -> Plan:
        """Return the plan of a query's conditions that have a path."""
        self.source(self.root)
        return checked_sieve(self.tables, self.snapshot.state.declared, self.model.plan, where)

    @property
    def present(self) -> Flags:
        """Which training examples' rows have not been deleted. No reply names another."""
        return self.memory.present.get(lambda: present_examples(self.model, self.snapshot, self.max_cells))

    @property
    def shown(self) -> Trained:
        """The model as replies show it: other rows stand in for the prototypes that were deleted."""
        return self.memory.redacted.get(lambda: without_rows(self.model, self.present, self.snapshot))

    def for_export(self) -> tuple[Trained | None, str | None]:
        """Return the model without its deleted rows, if it has any; and the time that it is asked at by default."""
        shown = None if self.present.all() else self.shown
        with suppress(*UNREADABLE):
            return shown, self.time
        return shown, None

    @property
    def training_index(self) -> KeyIndex:
        """The training examples' positions, by their keys as the table has them now."""

        def index() -> KeyIndex:
            # A replaced table numbers its rows anew, so a `_row` names a training row only if it holds the same values.
            known = self.present if is_renumbered(self.model, self.root) else named_examples(self.model)
            keys = iter(keys_now(self.model, self.root, np.flatnonzero(known).tolist()))
            return KeyIndex([next(keys) if is_known else NO_KEY for is_known in known.tolist()])

        is_same = has_same_keys(self.model, self.root) and not is_renumbered(self.model, self.root)
        return self.model.index if is_same else self.memory.training_index.get(index)

    def identities(self, positions: Iterable[int]) -> list[dict[str, Any]]:
        """Return the `key` and `at` by which replies name these training examples."""
        positions = list(positions)
        keys = keys_now(self.model, self.root, positions)
        return [{"key": shown_key(key), "at": self.training_time(p)} for key, p in zip(keys, positions, strict=True)]

    def training_time(self, position: int) -> str | None:
        """Return a training example's cut-off, if it has one."""
        return None if self.model.cutoffs is None else shown_time(self.model.cutoffs[position])

    def in_training(self, batch: Batch) -> Flags:
        """Return whether training saw each example's target, so that its prediction is no test of the model."""
        return self.has_learnt(batch.own)

    def has_learnt(self, own: Indices) -> Flags:
        """As `in_training`, for the examples at these places among the training examples."""
        if self.model.cutoffs is None:
            return own >= 0
        return np.full(len(own), not self.is_over(self.model.cutoffs.max(keepdims=True))[0])

    def comparable(self, key: Key | None, index: KeyIndex, cutoffs: Indices | None, among: Flags) -> Flags:
        """Narrow `among` to the examples that may be shown beside this row: others', whose target is known by now."""
        allowed = among.copy() if cutoffs is None else among & self.is_over(cutoffs)
        allowed[index.span(key)] = False
        return allowed

    def at(self, time: str | None) -> "ServedModel":
        """Return the model for a query that is asked at this time."""
        if time is None:
            return self
        if self.model.plan.future is None:
            instead = f" To try another time, `set` {as_of!r}." if (as_of := self.model.plan.as_of) else ""
            detail = f"`at` is for a question about the future, and model {self.name!r} is not one.{instead}"
            raise InvalidInput(detail, code="unused_at", model=self.name)
        return replace(self, asked=parse_time(time, "`at`"))

    @property
    def cutoff(self) -> int:
        """When a question about the future is asked: by default, at the data's end."""
        if self.asked is not None:
            return self.asked
        if self.snapshot.name != NO_DATASET:
            return self.history.end
        if self.model.end is None:
            detail = f"Model {self.name!r} has no dataset whose end it could be asked at. Give `at`."
            raise InvalidInput(detail, code="missing_time", model=self.name)
        return self.model.end

    @property
    def time(self) -> str | None:
        """The cut-off as replies give it, if the question is about the future."""
        return shown_time(self.cutoff) if self.model.plan.future else None

    @property
    def history(self) -> History:
        return self.memory.history.get(lambda: history_of(self.tables, self.model.plan))

    def time_warnings(self) -> list[Notice]:
        """Return what is doubtful about the cut-off."""
        if (future := self.model.plan.future) is None:
            return []
        # Whole examples with an `at` need no tables, and then there is no end to compare it with.
        with suppress(Conflict, InvalidInput):
            return time_warnings(self.history, future.within, self.cutoff)
        return []

    def is_over(self, cutoffs: Indices) -> Flags:
        """Return whether the window after each of these cut-offs has ended by the query's."""
        assert self.model.plan.future is not None
        return shifted(cutoffs, self.model.plan.future.within) <= self.cutoff
