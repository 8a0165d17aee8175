"""Reached rows as a forest: each look-up's columns and sets become its parent row's own."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kinwise.engine.arrays import Flags, Floats, Indices, indices
from kinwise.engine.data.forest import Forest, Labels, Sets
from kinwise.engine.data.ranges import Dated, Ranges
from kinwise.engine.data.shape import Field, Identifier
from kinwise.examples.budget import CellBudget
from kinwise.examples.fetch.cuts import cut
from kinwise.examples.fetch.data_end import span_of
from kinwise.examples.fetch.key_names import key_hashes
from kinwise.examples.fetch.reach import Reached
from kinwise.tables.times import DAY, NEVER


@dataclass(frozen=True)
class _Part:
    """A node's step or one of its look-ups, with its row for each of the node's stored ones: −1 if absent, and None
    if they are the same. `known_from` says when the look-ups on the way to it can be seen.
    """

    reached: Reached
    rows: Indices | None
    known_from: Indices | None = None

    def pick(self, values: np.ndarray, missing: float) -> np.ndarray:
        return values if self.rows is None else np.append(values, missing)[self.rows]

    def with_lookups(self) -> Iterator["_Part"]:
        yield self
        for below in self.reached.below:
            if below.step.is_lookup:
                found = np.where(np.diff(below.offsets) > 0, below.offsets[:-1], -1)[below.groups]
                part = replace(self, reached=below, rows=self.pick(found, -1))
                if below.cut_by:
                    part = replace(part, known_from=part.known(below.cut_by))
                yield from part.with_lookups()

    def given(self, seen_from: Indices) -> "_Part":
        """The part with nothing to hide, if each of its rows is known by the time that the node's own is seen."""
        if self.known_from is None or self.rows is None or ((self.known_from > seen_from) & (self.rows >= 0)).any():
            return self
        return replace(self, known_from=None)

    def known(self, name: str) -> Indices:
        """The first `as_of` at which both the row and its value in this column, a time or the target, are known."""
        own = self.pick(self.reached.shown_from(name), -NEVER)
        return own if self.known_from is None else np.maximum(own, self.known_from)


def forest_of(root: Reached, end: int | None = None) -> Forest:
    """With no `as_of`, ages count back from `end`: by default, that of the tables."""
    if end is None and any(step.is_aged for step in root.step.walk()):
        assert root.tables is not None
        _, end = span_of(root.tables, root.step)
    forest = _forest(root, Ranges(root.all_rows, root.offsets, root.as_of), CellBudget(root.max_cells), end)
    # Each root row is seen at one time, so its columns are plain.
    rows = root.all_rows
    columns = tuple(forest.gather(each, rows) if isinstance(each, Dated) else each for each in forest.columns)
    keys = tuple(forest.numbers_in(each, rows) for each in forest.identifiers)
    as_of = None if root.as_of is None else root.as_of / DAY
    return Forest(forest.node, forest.size, columns, forest.sets, forest.timed, identifiers=keys, as_of=as_of, end=end)


def _forest(reached: Reached, ranges: Ranges, budget: CellBudget, end: int | None) -> Forest:
    step, size = reached.step, int(ranges.offsets[-1])
    parts = list(_Part(reached, ranges.source).with_lookups())
    if reached.cut_by and len(parts) > 1:
        seen_from = parts[0].known(reached.cut_by)
        parts = [part.given(seen_from) for part in parts]
    columns = tuple(column for part in parts for column in _columns(part, end, own=part is parts[0]))
    if step.link:
        budget.pass_over(step, size, sum(isinstance(each, Dated) and not each.is_always_known for each in columns))
    below = [(part, each) for part in parts for each in part.reached.below if not each.step.is_lookup]
    sets, by_stored = [], set()
    for position, (part, child) in enumerate(below):
        parents, as_of = part.reached.all_rows if part.rows is None else part.rows, None
        if child.dated or part.known_from is not None:
            budget.hold_entries(child.step, size)
            parents, as_of = _seen_parents(part, parents, ranges)
        else:
            by_stored.add(position)
            parents = np.where(_covered(ranges, len(parents)), parents, -1)
        index, held = cut(child, parents, as_of, budget)
        budget.hold_profiles(child.step, len(held.starts))
        sets.append(Sets(index, held.offsets, _forest(child, held, budget, end)))
    ages: Floats | Dated | None = _ages_at_end(parts[0], end) if step.is_aged else None
    if reached.cut_by:
        ages = Dated(parts[0].pick(reached.times(reached.cut_by), NEVER), day=DAY)
    plain = ranges.as_of is None and size == len(reached.data)
    timed = step.time_column is not None
    keys = tuple(_identifier(part, each, parts) for part in parts for each in part.reached.step.identifiers)
    held_as = None if plain else ranges
    return Forest(step.node(), size, columns, tuple(sets), timed, ages, held_as, frozenset(by_stored), keys)


def _identifier(part: _Part, identifier: Identifier, parts: list[_Part]) -> Floats | Dated:
    """The hash of each row's key. It is hidden for as long as the row that it names is."""
    named = next((each for each in parts if each.reached.step.path == identifier.path), part)
    values = part.pick(key_hashes(part.reached, identifier), np.nan)
    return values if named.known_from is None else Dated(values, named.known_from)


def _seen_parents(part: _Part, parents: Indices, ranges: Ranges) -> tuple[Indices, Indices]:
    """For every row of every set: the part's row, or −1 if it cannot be seen then; and that time."""
    assert ranges.as_of is not None
    stored, sets = ranges.locate(np.arange(ranges.offsets[-1]))
    return Dated(parents, part.known_from, names=[]).at(ranges, stored, sets), ranges.as_of[sets]


def _covered(ranges: Ranges, count: int) -> Flags:
    """Whether each stored row is in any set."""
    opened, closed = (
        np.bincount(ends, minlength=count + 1) for ends in (ranges.starts, ranges.starts + np.diff(ranges.offsets))
    )
    return np.cumsum(opened - closed)[:-1] > 0


def _columns(part: _Part, end: int | None, *, own: bool) -> Iterator[Floats | Labels | Dated]:
    """A column for each of the step's `inputs`."""
    step = part.reached.step
    for field in step.fields:
        is_aged = step.is_aged and field.column == step.time_column
        yield _ages_at_end(part, end) if is_aged else _column(part, field, own=own)
    for stored in part.reached.event_values():
        values = part.pick(stored, np.nan)
        yield values if part.known_from is None else Dated(values, part.known_from)
    for n in range(len(step.earlier)):
        yield Labels(*_coded(part.reached.data[f"earlier{n}"]))


def _coded(column: pa.ChunkedArray) -> tuple[Indices, list[str]]:
    labels = column.cast(pa.string()).combine_chunks().dictionary_encode()
    return indices(labels.indices.fill_null(-1)), labels.dictionary.to_pylist()


def _column(part: _Part, field: Field, *, own: bool) -> Floats | Labels | Dated:
    reached, names = part.reached, None
    if field.kind == "datetime" and reached.dated:
        return _ages(part, field, own=own)
    column = reached.values(reached.table.column(field.column))
    if field.kind == "datetime":
        times = reached.times(field.column)
        values = np.where(times == NEVER, np.nan, times / DAY)
    elif field.kind == "ordinal":
        values = pc.index_in(column, pa.array(field.levels, pa.string())).cast(pa.float64()).to_numpy()
    elif field.kind == "numeric":
        values = column.cast(pa.float64()).to_numpy()
    else:
        values, names = _coded(column)
    values = part.pick(values, np.nan if names is None else -1)
    known_from = part.known(field.column) if reached.step.waits_for_target(field.column) else part.known_from
    if known_from is not None:
        return Dated(values, known_from, names)
    return values if names is None else Labels(values, names)


def _ages_at_end(part: _Part, end: int | None) -> Floats:
    assert end is not None
    times = part.reached.times(part.reached.step.time_column or "")
    return part.pick(np.where(times == NEVER, np.nan, end / DAY - times / DAY), np.nan)


def _ages(part: _Part, field: Field, *, own: bool) -> Dated:
    times = part.pick(part.reached.times(field.column), NEVER)
    if own and field.column == part.reached.cut_by:
        return Dated(times, day=DAY)
    if part.reached.hides(field.column):
        return Dated(times, part.known(field.column), day=DAY)
    with_row = NEVER if part.known_from is None else part.known_from
    return Dated(times, np.where(times == NEVER, -NEVER, with_row), day=DAY)
