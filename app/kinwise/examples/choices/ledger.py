"""The rows, the items and all their events, read from the tables; and what was known of them at a cut-off."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyarrow as pa

from kinwise.engine.arrays import Flags, Floats, Indices, indices
from kinwise.engine.sparse import Sparse, matrix
from kinwise.errors import TooLarge
from kinwise.examples.choices.plan import ChoicePlan, Reading, Trait
from kinwise.examples.conditions.facts import Facts
from kinwise.examples.conditions.population import facts_of
from kinwise.examples.fetch.reach import Tables
from kinwise.examples.fetch.roots import joined_sql
from kinwise.examples.future.history import History, history_in
from kinwise.examples.future_target import conditions_of
from kinwise.learn.recommend.past import Party, Past
from kinwise.storage.sql import fetch_arrow, first_row
from kinwise.tables.filters import table_fields, where_sql
from kinwise.tables.keys import Key, canonical_keys, keys_from_arrow, unknown_key
from kinwise.tables.layout import ROW_COLUMN, Table
from kinwise.tables.times import DAY, NEVER, earlier_from_sql

_CELLS_PER_EVENT = 8  # What an event takes beside its numbers, in cells of a forest.
_WORD = r"[\p{L}\p{N}]{2,}"


@dataclass(frozen=True)
class Members:
    """The root's rows, or the items, in order of key. Each exists from the cut-off `born` on, if the table says.

    `numbered` has their `_row`, and `labels` the level or word of each column of the `traits`.
    """

    table: Table
    key_columns: pa.Table
    numbered: Indices
    born: Indices | None
    numbers: dict[str, Floats]
    traits: dict[str, Sparse]
    labels: dict[str, list[str]]

    def __len__(self) -> int:
        return len(self.numbered)

    @cached_property
    def keys(self) -> list[Key]:
        return keys_from_arrow(self.table, self.key_columns.columns)

    @cached_property
    def _positions(self) -> dict[Key, int]:
        return {key: position for position, key in enumerate(self.keys)}

    def find(self, given: Sequence[object]) -> Indices:
        """The positions of a request's keys. One that names no row is refused."""
        keys = canonical_keys(self.table, given)
        for key in keys:
            if key not in self._positions:
                raise unknown_key(self.table, key)
        return indices([self._positions[key] for key in keys])

    def levels(self, columns: Sequence[str]) -> dict[str, tuple[Sparse, list[str]]]:
        return {name: (self.traits[name], self.labels[name]) for name in columns}

    def existing(self, cutoff: int | None) -> Flags:
        """Those that the table does not say came later."""
        return np.ones(len(self), bool) if cutoff is None or self.born is None else self.born <= cutoff

    def known(self, cutoff: int | None, in_events: Indices) -> Flags:
        """Those that surely exist. With no time of its own, a member does from its first event on."""
        if cutoff is not None and self.born is None:
            return np.bincount(in_events, minlength=len(self)) > 0
        return self.existing(cutoff)

    def party(self, cutoff: int | None, in_events: Indices) -> Party:
        ages = {} if cutoff is None or self.born is None else {"": (cutoff - self.born) / DAY}
        return Party(self.known(cutoff, in_events), self.numbers | ages, self.traits)


@dataclass(frozen=True)
class Ledger:
    """In event e, row `who[e]` chose item `what[e]` at `times[e]`, which is known from the cut-off `known[e]` on.

    That is once every row on its path exists. The events are in order of row, item and time.
    The `population` judges the question's `where`, if it has one.
    """

    rows: Members
    items: Members
    who: Indices
    what: Indices
    times: Indices
    known: Indices
    numbers: dict[str, Floats]
    history: History | None
    population: Facts | None = None

    @property
    def are_rows(self) -> bool:
        return self.rows.table.name == self.items.table.name

    @property
    def cells(self) -> int:
        return len(self.who) * (_CELLS_PER_EVENT + len(self.numbers)) + (
            self.population.cells if self.population else 0
        )

    def rows_at(self, cutoff: int | None) -> Flags:
        """The root rows that the question is about at a cut-off: in training, metrics, drift and every list of rows.

        The others still count as similar rows, and may be asked about by key.
        """
        existing = self.rows.existing(cutoff)
        if self.population is None:
            return existing
        cutoffs = None if cutoff is None else np.full(len(self.rows), cutoff)
        return existing & self.population.passing(self.rows.numbered, cutoffs)

    def before(self, cutoff: int | None) -> Flags:
        return np.ones(len(self.who), bool) if cutoff is None else self.known <= cutoff

    def past(self, cutoff: int | None, events: Flags | None = None) -> Past:
        """What was known at the cut-off; with no times, all or only these `events`."""
        seen = self.before(cutoff) if events is None else events
        who, what = self.who[seen], self.what[seen]
        ages = np.zeros(len(who)) if cutoff is None else (cutoff - self.times[seen]) / DAY
        numbers = {name: values[seen] for name, values in self.numbers.items()}
        return Past(
            self.rows.party(cutoff, who), self.items.party(cutoff, what), who, what, ages, numbers, self.are_rows
        )

    def pairs(self, events: Flags) -> Sparse:
        return matrix(self.who[events], self.what[events], (len(self.rows), len(self.items)))


def read_ledger(tables: Tables, plan: ChoicePlan) -> Ledger:
    history = None
    if plan.timed is not None and plan.within:
        dating = plan.readings[plan.timed]
        read = {(each.table, each.times[0]) for each in plan.readings if each.times}
        history = history_in(tables, (dating.table, dating.times[0]), read, plan.within)
    rows, items = _members(tables, plan.root), _members(tables, plan.items)
    found = _events(tables, plan)
    who, what = _positions(rows.numbered, found["who"]), _positions(items.numbered, found["what"])
    times, known = indices(found["time"]), indices(found["known"])
    order = np.lexsort((indices(found["event"]), times, who * len(items) + what))
    if rows.table.name == items.table.name:
        order = order[who[order] != what[order]]
    numbers = {name: _floats(found[f"n{n}"])[order] for n, name in enumerate(plan.events.numbers)}
    population = facts_of(tables, plan.sieve) if plan.population else None
    return Ledger(rows, items, who[order], what[order], times[order], known[order], numbers, history, population)


def _events(tables: Tables, plan: ChoicePlan) -> pa.Table:
    """Each row of the last set, once for each root row that reaches it."""
    on_path = [tables.layout.table(reading.table) for reading in plan.readings]
    events, alias = on_path[plan.events_at], f"e{plan.events_at}"
    predicate, params = where_sql(conditions_of(plan.where), table_fields(events, alias))
    time, known = "0", ["0" if plan.timed is None else str(NEVER)]
    for n, (table, reading) in enumerate(zip(on_path, plan.readings, strict=True)):
        known += [earlier_from_sql(table.column(name), f"e{n}") for name in reading.times]
        if n == plan.timed:
            time = f"epoch_us({table.column(reading.times[0]).value_sql(f'e{n}')})"
    source = f"FROM {joined_sql(tables, on_path[0], plan.links)} WHERE {predicate} AND {time} IS NOT NULL"
    most = tables.max_cells // (_CELLS_PER_EVENT + len(plan.events.numbers))
    if first_row(tables.cursor, f"SELECT count(*) FROM (SELECT 1 {source} LIMIT {most + 1:d})", params)[0] > most:
        raise TooLarge(
            f"The rows of {plan.root.table!r} reach over {most:,} events in {events.name!r}, which is more than fits. "
            "Narrow the target's `where`, take a shorter path, or raise KINWISE_MAX_FOREST_CELLS.",
            code="too_many_rows",
            table=events.name,
        )
    places = {"who": "e0", "what": f"e{len(plan.links)}", "event": alias}
    same = [f"{ROW_COLUMN.value_sql(each)} AS {name}" for name, each in places.items()]
    same += [f"{events.column(name).value_sql(alias)} AS n{n}" for n, name in enumerate(plan.events.numbers)]
    query = f"SELECT {', '.join(same)}, greatest({', '.join(known)}) AS known, {time} AS time {source}"
    # A path that fans out again after a look-up reaches one event in several ways. The first to be known counts.
    if any(not above.is_set and below.is_set for above, below in pairwise(plan.links[1:])):
        query = f"SELECT DISTINCT ON (who, event) * FROM ({query}) ORDER BY who, event, known, time"
    return fetch_arrow(tables.cursor, query, params)


def _members(tables: Tables, reading: Reading) -> Members:
    table = tables.layout.table(reading.table)
    keys = [column.value_sql("t") for column in table.key_columns]
    born = f"coalesce({earlier_from_sql(table.column(reading.times[0]), 't')}, {-NEVER})" if reading.times else "0"
    columns = [ROW_COLUMN.value_sql("t"), born, *keys, *(table.column(name).value_sql("t") for name in reading.numbers)]
    selected = ", ".join(f"{sql} AS c{n}" for n, sql in enumerate(columns))
    found = fetch_arrow(tables.cursor, f"SELECT {selected} FROM {tables.source(table)} t ORDER BY {', '.join(keys)}")
    numbered, rest = indices(found["c0"]), 2 + len(keys)
    traits = {trait.name: _trait(tables, table, trait, numbered) for trait in reading.traits}
    return Members(
        table,
        found.select(range(2, rest)).combine_chunks(),
        numbered,
        indices(found["c1"]) if reading.times else None,
        dict(zip(reading.numbers, map(_floats, found.columns[rest:]), strict=True)),
        {name: held for name, (held, _) in traits.items()},
        {name: labels for name, (_, labels) in traits.items()},
    )


def _trait(tables: Tables, table: Table, trait: Trait, numbered: Indices) -> tuple[Sparse, list[str]]:
    """Which member has which label, and the labels. They are in order, so a later one changes no other's turn."""
    links = [trait.through] if trait.through else []
    holder, alias = tables.layout.table(links[0].table) if links else table, f"e{len(links)}"
    columns = [holder.column(name) for name in trait.columns]
    label = " || ',' || ".join(column.plain_text_sql(alias) for column in columns)
    if not trait.is_key and columns[0].kind == "text":
        label = f"unnest(regexp_extract_all(lower({label}), '{_WORD}'))"
    held = f"SELECT {ROW_COLUMN.value_sql('e0')} AS member, {label} AS label FROM {joined_sql(tables, table, links)}"
    found = fetch_arrow(tables.cursor, f"FROM ({held}) WHERE label IS NOT NULL ORDER BY label")
    labels = found["label"].combine_chunks().dictionary_encode()
    shape = len(numbered), len(labels.dictionary)
    return matrix(_positions(numbered, found["member"]), indices(labels.indices), shape), labels.dictionary.to_pylist()


def _positions(numbered: Indices, wanted: pa.ChunkedArray) -> Indices:
    order = np.argsort(numbered)
    return order[numbered[order].searchsorted(indices(wanted))]


def _floats(column: pa.ChunkedArray) -> Floats:
    # Sums of larger ones would overflow.
    return np.clip(column.to_numpy(), -1e100, 1e100)
