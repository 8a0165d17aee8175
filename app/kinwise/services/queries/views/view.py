"""A ready model beside its dataset as it is now: the examples that queries are about."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa

from kinwise.engine.arrays import Flags, Indices, indices
from kinwise.engine.measures.distance import Side
from kinwise.engine.measures.measure import Examples
from kinwise.engine.measures.sieve import Sieve
from kinwise.errors import Conflict, InvalidInput, TooLarge
from kinwise.examples.budget import check_matching
from kinwise.examples.fetch.forests import forest_of
from kinwise.examples.fetch.reach import Given, Reached, Tables, reach
from kinwise.examples.fetch.references import reference_warnings
from kinwise.examples.fetch.roots import fingerprints, inline_roots, keys_in, stored_roots
from kinwise.examples.future.history import History
from kinwise.examples.inline import Example, given_examples
from kinwise.examples.time_warnings import inline_warnings
from kinwise.learn.calibration import Estimates
from kinwise.learn.fitting import Predictor
from kinwise.model.deleted_rows import NO_KEY, absent_examples, keys_now
from kinwise.model.known_levels import KnownLevels
from kinwise.model.redaction import without_rows
from kinwise.model.trained import Trained
from kinwise.services.cache import Cache, Lazy
from kinwise.services.models.staleness import without_dataset
from kinwise.services.queries.views.root_rows import RootRows
from kinwise.tables.keys import Key, canonical_keys, unknown_key
from kinwise.tables.layout import Table
from kinwise.tables.snapshots import NO_DATASET, Snapshot, Stamp
from kinwise.tables.times import shown_time
from kinwise_schemas.common import Notice
from kinwise_schemas.queries import Prediction

# A dataset up to this size is read whole at the first query by key, so that later ones need no SQL.
_SMALL_ROOT, _SMALL_DATASET = 5000, 2_000_000
_CACHED_MOMENTS = 2


def shown_key(key: Key | None) -> Any:
    return list(key) if isinstance(key, tuple) else key


@dataclass(frozen=True)
class Subjects:
    """The examples of one query. `own` is each one's position among the training examples, or −1.

    The `warnings` are about how inline examples were read.
    """

    examples: Examples
    reached: Reached
    keys: Sequence[Key | None]
    own: Indices
    warnings: Sequence[Notice] = ()

    def take(self, positions: Indices) -> "Subjects":
        keys = [self.keys[position] for position in positions]
        return Subjects(self.examples.take(positions), self.reached, keys, self.own[positions])


@dataclass(frozen=True)
class Answers:
    """Every row's prediction, or none; the `warnings` that go with any; and the `levels` to check a few rows by."""

    predictions: list[Prediction]
    warnings: list[Notice]
    levels: KnownLevels


@dataclass
class Everyone:
    """Every root row that can be predicted, in the order of `stored_roots`. At a cut-off, it may have `outcomes`."""

    subjects: Subjects
    anchors: Side
    rows: RootRows
    outcomes: pa.Array | None = None
    estimates: Lazy[Estimates] = field(default_factory=Lazy)
    sieve: Lazy[Sieve] = field(default_factory=Lazy)
    answers: Lazy[Answers] = field(default_factory=Lazy)

    @property
    def positions(self) -> dict[Key | None, int]:
        return self.rows.positions

    @cached_property
    def cells(self) -> int:
        return _cells(self.subjects.reached)


def _cells(reached: Reached) -> int:
    return len(reached.data) * reached.data.num_columns + sum(map(_cells, reached.below))


@dataclass
class Memory:
    """What is kept of one model for as long as its dataset stays at one version.

    In a question about the future, `everyone` is seen at the data's end, and `moments` at other times. The `past`
    is everyone at each cut-off of training.
    """

    version: tuple[str, int]
    misfit: str | None
    trained_at: Lazy[dict[Key | None, int]] = field(default_factory=Lazy)
    everyone: Lazy[Everyone] = field(default_factory=Lazy)
    stamp: Stamp | None = None
    shown: Lazy[Trained] = field(default_factory=Lazy)
    present: Lazy[Flags] = field(default_factory=Lazy)
    levels: Lazy[KnownLevels] = field(default_factory=Lazy)
    history: Lazy[History] = field(default_factory=Lazy)
    moments: Cache[int, Everyone] = field(default_factory=lambda: Cache(_CACHED_MOMENTS))
    past: Lazy[Everyone] = field(default_factory=Lazy)

    @property
    def cells(self) -> int:
        """How many stored values have been read into it."""
        return sum(each.cells for each in (self.everyone.value, self.past.value, *self.moments.values()) if each)


class View:
    def __init__(self, name: str, model: Trained, snapshot: Snapshot, memory: Memory, max_cells: int) -> None:
        self.name, self.model, self.snapshot, self._memory = name, model, snapshot, memory
        # Examples that come whole need no table, so they are still read when the schema no longer fits.
        layout = model.plan.layout if memory.misfit else snapshot.layout
        self.tables = Tables(snapshot.cursor, layout, self._source, max_cells)
        self.root = layout.table(model.plan.root.table)

    @property
    def predictor(self) -> Predictor:
        if self.model.predictor is None:
            raise Conflict(
                f"Model {self.name!r} has no target, so it cannot predict. Give it a `target`, or cluster.",
                code="no_target",
                model=self.name,
            )
        return self.model.predictor

    @property
    def fits(self) -> bool:
        return self._memory.misfit is None

    def at(self, time: str | None) -> "View":
        """The view for a query that is asked at this time."""
        if time is not None:
            instead = f" To try another time, `set` {as_of!r}." if (as_of := self.model.plan.as_of) else ""
            detail = f"`at` is for a question about the future, and model {self.name!r} is not one.{instead}"
            raise InvalidInput(detail, code="unused_at", model=self.name)
        return self

    @property
    def time(self) -> str | None:
        """The cut-off that queries are asked at."""
        return None

    def time_warnings(self) -> list[Notice]:
        """What is doubtful about the time that queries are asked at."""
        return []

    @property
    def levels(self) -> KnownLevels:
        return self._memory.levels.get(lambda: KnownLevels.of(self.model))

    def warnings(self, subjects: Subjects) -> list[Notice]:
        """Those of any answer about these examples."""
        return [*self.time_warnings(), *subjects.warnings, *self.levels.warnings(subjects.examples)]

    @property
    def present(self) -> Flags:
        """Which training examples' rows have not been deleted. No reply names another."""
        return self._memory.present.get(lambda: ~absent_examples(self.model, self.snapshot, self.tables.max_cells))

    @property
    def shown(self) -> Trained:
        """The model as replies show it: other rows stand in for the prototypes that were deleted."""
        return self._memory.shown.get(lambda: without_rows(self.model, self.present, self.snapshot))

    def training_time(self, position: int) -> str | None:
        """A training example's cut-off."""
        return None if self.model.cutoffs is None else shown_time(self.model.cutoffs[position])

    def in_training(self, subjects: Subjects) -> Flags:
        """Whether training saw each one's outcome, so that its prediction is no test of the model."""
        return subjects.own >= 0

    def precedents(self, key: Key | None) -> Flags:
        """Which training examples may be shown as precedents of this row."""
        return self.present

    def neighbours(self) -> Everyone:
        """The examples that `similar` searches."""
        return self.everyone()

    def may_neighbour(self, key: Key | None, passing: Flags) -> Flags:
        """Those of the `passing` neighbours that may be listed for this row."""
        return passing

    def neighbour_positions(self, key: Key, at: str | None) -> Indices:
        """Where this row stands among the neighbours: nowhere, if it is not one."""
        positions = self.at(at).neighbours().positions
        return indices([positions[key]] if key in positions else [])

    def training_position(self, key: Key | None) -> int:
        return self._memory.trained_at.get(self._index_training).get(key, -1)

    def _index_training(self) -> dict[Key | None, int]:
        model, named = self.model, [position for position, key in enumerate(self.model.keys) if key != NO_KEY]
        keys = self.training_keys(named)
        rewritten = self.root.physical != model.plan.layout.table(self.root.name).physical
        if model.fingerprints is None or not rewritten:
            return dict(zip(keys, named, strict=True))
        # A replaced table numbers its rows anew, so a `_row` names a training row only if it holds the same values.
        same = fingerprints(self.tables, model.plan, keys) == model.fingerprints[named]
        return {keys[n]: named[n] for n in np.flatnonzero(same).tolist()}

    def training_keys(self, positions: Iterable[int]) -> Sequence[Key]:
        """Training examples' keys as the table has them now: a later row can turn a column of numbers into text."""
        return keys_now(self.model, self.root, positions)

    def everyone(self) -> Everyone:
        def read() -> Everyone:
            roots = stored_roots(self.tables, self.model.plan)
            time = self._time(roots)
            return self._everyone_of(roots if time is None else roots.filter(time.is_valid()))

        return self._memory.everyone.get(read)

    def _everyone_of(self, roots: pa.Table) -> Everyone:
        subjects, measure = self._subjects(roots), self.model.measure
        anchors = measure.anchor(subjects.examples.encoded(measure.encoder))
        return Everyone(subjects, anchors, RootRows(self.root, subjects.keys))

    def by_keys(self, requested: Sequence[Any]) -> Subjects:
        """Stored examples, in the order asked for."""
        self._source(self.root)
        keys = canonical_keys(self.root, requested)
        if (everyone := self.everyone_if_cheap()) and all(key in everyone.positions for key in keys):
            return everyone.subjects.take(indices([everyone.positions[key] for key in keys]))
        roots = stored_roots(self.tables, self.model.plan, keys)
        positions = {key: position for position, key in enumerate(keys_in(self.root, roots))}
        for key in keys:
            if key not in positions:
                raise unknown_key(self.root, key)
        roots = self._dated(roots, [f"The row with the key {key!r}" for key in positions])
        return self._subjects(roots).take(indices([positions[key] for key in keys]))

    def inline(self, examples: Sequence[Example], places: Sequence[str]) -> Subjects:
        given = given_examples(self.tables, self.model.plan, examples, places)
        roots = inline_roots(self.tables, self.model.plan, given)
        subjects = self._subjects(self._dated(roots, places), given)
        warnings = [*inline_warnings(subjects.reached), *reference_warnings(self.tables, self.model.plan.root, given)]
        return replace(subjects, warnings=warnings)

    def everyone_if_cheap(self) -> Everyone | None:
        rows = sum(table.rows for table in self.tables.layout.tables)
        if self.root.rows <= _SMALL_ROOT and rows <= _SMALL_DATASET:
            with suppress(TooLarge):
                return self.everyone()
        return self._memory.everyone.value

    def _subjects(self, roots: pa.Table, given: Given | None = None) -> Subjects:
        reached = reach(self.tables, self.model.plan, roots, given)
        keys = [None if isinstance(key, tuple) and None in key else key for key in keys_in(self.root, roots)]
        own = self._own(keys, reached)
        forest, background = forest_of(reached), self.model.background
        for encoder in background.encoders if background else [self.model.measure.encoder]:
            if encoder.sets:
                check_matching(forest, encoder.recipe.max_set_size, self.tables.max_cells)
        return Subjects(Examples(forest, reached.take), reached, keys, own)

    def _own(self, keys: Sequence[Key | None], reached: Reached) -> Indices:
        return np.fromiter(map(self.training_position, keys), np.int64, len(keys))

    def _time(self, roots: pa.Table) -> pa.ChunkedArray | None:
        as_of = self.model.plan.as_of
        return None if as_of is None else roots[f"v{self.root.column(as_of).slot}"]

    def _dated(self, roots: pa.Table, places: Sequence[str]) -> pa.Table:
        """The rows, each with the time that it is seen at."""
        if (time := self._time(roots)) is not None and time.null_count:
            column = self.model.plan.as_of
            raise InvalidInput(
                f"{places[time.is_valid().to_pylist().index(False)]} has no {column!r}, so what was known at its "
                "time cannot be told. Give it a time.",
                code="missing_time",
                table=self.root.name,
                column=column,
            )
        return roots

    def _source(self, table: Table) -> str:
        return self.snapshot.source(table) if self.fits else self._refuse_misfit()

    def _refuse_misfit(self) -> NoReturn:
        if self.snapshot.name == NO_DATASET:
            raise without_dataset(self.name)
        raise Conflict(
            f"Dataset {self.snapshot.name!r} no longer fits model {self.name!r}: {self._memory.misfit}. "
            "Train it again with ?replace=true, or send whole examples inline"
            + (", with `at`." if self.model.plan.future else "."),
            code="schema_changed",
            model=self.name,
            dataset=self.snapshot.name,
        )
