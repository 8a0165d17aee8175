"""A model of the future beside its dataset: an example is a root row at a cut-off, and a query has a time."""

from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kinwise.engine.arrays import Flags, Indices, indices
from kinwise.errors import Conflict, InvalidInput
from kinwise.examples.fetch.reach import AT, Reached
from kinwise.examples.future.history import History, history_of
from kinwise.examples.future.labels import roots_at
from kinwise.examples.future.training_rows import shown_outcomes
from kinwise.services.queries.views.view import Everyone, Subjects, View
from kinwise.tables.keys import Key
from kinwise.tables.snapshots import NO_DATASET
from kinwise.tables.times import NEVER, earlier_from, microseconds, parse_time, shifted, shown_time
from kinwise_schemas.common import Notice


class FutureView(View):
    _asked: int | None = None

    def at(self, time: str | None) -> View:
        view = copy(self)
        view._asked = None if time is None else parse_time(time, "`at`")
        return view

    @property
    def time(self) -> str:
        return shown_time(self._moment)

    @property
    def _moment(self) -> int:
        return self._end if self._asked is None else self._asked

    @property
    def _end(self) -> int:
        if self.snapshot.name == NO_DATASET:
            if self.model.end is None:
                detail = f"Model {self.name!r} has no dataset whose end it could be asked at. Give `at`."
                raise InvalidInput(detail, code="missing_time", model=self.name)
            return self.model.end
        return self._history.end

    @property
    def _history(self) -> History:
        return self._memory.history.get(lambda: history_of(self.tables, self.model.plan))

    def time_warnings(self) -> list[Notice]:
        # Whole examples with an `at` need no tables, and then there is no end to compare it with.
        with suppress(Conflict, InvalidInput):
            history = self._history
            if self._moment <= self._ends(indices([history.end]))[0]:
                return list(history.warnings)
            detail = (
                f"`at` is {self.time}, but the data ends at {shown_time(history.end)}, more than one window of "
                f"{self._within} earlier. Stored rows are seen as if nothing had happened in between. Add the newer "
                "rows, or leave out `at`."
            )
            return [*history.warnings, Notice(code="at_past_end", detail=detail)]
        return []

    @property
    def _within(self) -> str:
        assert self.model.plan.future is not None
        return self.model.plan.future.within

    @property
    def _cutoffs(self) -> Indices:
        assert self.model.cutoffs is not None
        return self.model.cutoffs

    def _ends(self, cutoffs: Indices) -> Indices:
        return shifted(cutoffs, self._within)

    def in_training(self, subjects: Subjects) -> Flags:
        return np.full(len(subjects.keys), self._moment < self._ends(self._cutoffs.max(keepdims=True))[0])

    def precedents(self, key: Key | None) -> Flags:
        """Other rows' examples, whose outcome was known at the time of the query."""
        allowed = super().precedents(key) & (self._ends(self._cutoffs) <= self._moment)
        allowed[self._trained_span(self.training_position(key))] = False
        return allowed

    def neighbours(self) -> Everyone:
        return self._memory.past.get(lambda: self._read(np.unique(self._cutoffs), known_only=True))

    def may_neighbour(self, key: Key | None, passing: Flags) -> Flags:
        past = self.neighbours()
        assert past.subjects.reached.as_of is not None
        allowed = passing & (self._ends(past.subjects.reached.as_of) <= self._moment)
        allowed[_run_ending_at(past.subjects.keys, past.positions.get(key, -1))] = False
        return allowed

    def neighbour_positions(self, key: Key, at: str | None) -> Indices:
        past = self.neighbours()
        assert past.subjects.reached.as_of is not None
        run = _run_ending_at(past.subjects.keys, past.positions.get(key, -1))
        positions = np.arange(run.start, run.stop)
        return positions if at is None else positions[past.subjects.reached.as_of[run] == parse_time(at, "`at`")]

    def everyone(self) -> Everyone:
        def read() -> Everyone:
            return self._read(indices([self._moment]), known_only=False)

        return self._memory.everyone.get(read) if self._asked is None else self._memory.moments.get(self._asked, read)

    def everyone_if_cheap(self) -> Everyone | None:
        return super().everyone_if_cheap() if self._asked is None else self._memory.moments.peek(self._asked)

    def _read(self, cutoffs: Indices, *, known_only: bool) -> Everyone:
        """The rows at these cut-offs, with their outcomes where the data tells them."""
        known = self._history.knows(cutoffs, self._within)
        if not known_only and not known.all():
            return self._everyone_of(roots_at(self.tables, self.model.plan, cutoffs))
        roots = roots_at(self.tables, self.model.plan, cutoffs[known], target=True)
        roots = roots.filter(pc.is_valid(roots["target"])) if known_only else roots
        everyone = self._everyone_of(roots.drop_columns("target"))
        return replace(everyone, outcomes=shown_outcomes(self.model.outcome, roots["target"]))

    def _dated(self, roots: pa.Table, places: Sequence[str]) -> pa.Table:
        """An inline row with no time is taken to exist."""
        if name := self.model.plan.root.time_column:
            slot = self.root.column(name).slot
            times = microseconds(roots[f"v{slot}"])
            absent = np.where(
                times == NEVER, roots["given"].to_numpy() < 0, earlier_from(times, roots[f"h{slot}"]) > self._moment
            )
            for first in np.flatnonzero(absent)[:1]:
                held = "empty" if times[first] == NEVER else shown_time(times[first])
                raise InvalidInput(
                    f"{places[first]} does not exist at {self.time}: its {name!r} is {held}, and must be earlier. "
                    "Ask `at` a later time.",
                    code="not_yet",
                    table=self.root.name,
                    column=name,
                )
        return roots.append_column(AT, pa.array(np.full(len(roots), self._moment)))

    def _own(self, keys: Sequence[Key | None], reached: Reached) -> Indices:
        assert reached.as_of is not None
        own = np.full(len(keys), -1)
        for n in np.flatnonzero(np.isin(reached.as_of, self._cutoffs)).tolist():
            span = self._trained_span(self.training_position(keys[n]))
            position = span.start + np.searchsorted(self._cutoffs[span], reached.as_of[n])
            own[n] = position if position < span.stop and self._cutoffs[position] == reached.as_of[n] else -1
        return own

    def _trained_span(self, last: int) -> slice:
        return _run_ending_at(self.model.keys, last)


def _run_ending_at(keys: Sequence[Key | None], last: int) -> slice:
    """A row's examples follow each other, and a look-up by key finds the last. −1 gives none."""
    first = last
    while first > 0 and keys[first - 1] == keys[last]:
        first -= 1
    return slice(max(first, 0), last + 1)
