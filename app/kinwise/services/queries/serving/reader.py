"""Reading the examples of a query: those of a roster, some by key, or ones sent inline."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from kinwise.engine.arrays import Flags, Indices
from kinwise.engine.measures.measure import Examples
from kinwise.errors import Conflict, InvalidInput, TooLarge
from kinwise.examples.budget import check_matching
from kinwise.examples.conditions.population import facts_of, passing, population_of
from kinwise.examples.conditions.sieves import sieve_of
from kinwise.examples.fetch.data_end import span_of
from kinwise.examples.fetch.forests import forest_of
from kinwise.examples.fetch.reach import AT, Given, Reached, Tables, reach
from kinwise.examples.fetch.references import reference_warnings
from kinwise.examples.fetch.roots import inline_roots, keys_in, numbered_roots, numbers_of, stored_roots
from kinwise.examples.future.earlier import earlier_sieve, with_earlier
from kinwise.examples.future.history import History
from kinwise.examples.inline import Example, given_examples, inline_warnings
from kinwise.services.queries.serving.batch import Batch
from kinwise.services.queries.serving.roster import Roster
from kinwise.services.queries.serving.rosters import roster_of
from kinwise.services.queries.serving.served_model import ServedModel
from kinwise.tables.key_index import KeyIndex
from kinwise.tables.keys import Key, canonical_keys, unknown_key
from kinwise.tables.times import NEVER, earlier_from, microseconds, shown_time

# With no more root rows than this, the first query by key reads them all, so that later ones need no SQL.
_PREFETCHED_ROOTS = 5000
# It does not if the tables hold more rows than this in all, because that query would wait too long.
_PREFETCHED_ROWS = 2_000_000


def read_listed(served: ServedModel, roster: Roster, positions: Indices, tables: Tables) -> Batch:
    """Read these examples of a roster. The `tables` need hold only what they reach."""
    roots = numbered_roots(served.tables, served.model.plan, roster.numbers[positions])
    roots = roots if roster.cutoffs is None else roots.append_column(AT, [roster.cutoffs[positions]])
    return _batch(served, roots, tables=tables)


def read_whole(served: ServedModel, roster: Roster) -> Batch:
    """Return all of a roster's examples at once. The batch is cached, and encoded whole so that no part need be."""

    def read() -> Batch:
        batch = read_listed(served, roster, np.arange(len(roster)), served.tables)
        batch.examples.encoded(served.model.measure.encoder)
        return batch

    return roster.whole.get(read)


def prefetch(served: ServedModel) -> Batch | None:
    """Return all the rows if they are cached already, or are few enough to read now."""
    rows = sum(table.rows for table in served.tables.layout.tables)
    if served.asked is None and served.root.rows <= _PREFETCHED_ROOTS and rows <= _PREFETCHED_ROWS:
        with suppress(TooLarge):
            return read_whole(served, roster_of(served))
    roster = served.memory.rosters.peek(served.asked)
    return None if roster is None else roster.whole.value


def read_keys(served: ServedModel, requested: Sequence[Any]) -> Batch:
    """Return stored examples, in the order asked for."""
    served.source(served.root)
    keys = canonical_keys(served.root, requested)
    if (rows := prefetch(served)) and (positions := rows.index.last(keys)).min(initial=0) >= 0:
        return rows.take(positions)
    roots = stored_roots(served.tables, served.model.plan, keys)
    found = keys_in(served.root, roots)
    positions = KeyIndex(found).last(keys)
    for missing in np.flatnonzero(positions < 0)[:1]:
        raise unknown_key(served.root, keys[missing])
    batch, plan = (
        _batch(served, _timed(served, roots, [f"The row with the key {key!r}" for key in found])),
        served.model.plan,
    )
    if plan.where:
        numbers = numbers_of(served.tables, plan, roots)
        batch = replace(batch, outside=~passing(served.tables, population_of(plan), numbers, batch.cutoffs))
    return batch.take(positions)


def read_inline(served: ServedModel, examples: Sequence[Example], locations: Sequence[str]) -> Batch:
    """Return the examples that a request holds. Errors name each by its location in the request."""
    plan = served.model.plan
    given = given_examples(served.tables, plan, examples, locations)
    roots = _timed(served, inline_roots(served.tables, plan, given), locations)
    if plan.root.earlier:
        events = given_examples(served.tables, earlier_sieve(plan), examples, locations)
        roots = with_earlier(served.tables, plan, roots, events)
    batch = _batch(served, roots, given)
    warnings = [*inline_warnings(batch.reached), *reference_warnings(served.tables, plan.root, given)]
    return replace(batch, warnings=warnings, outside=_outside(served, examples, locations, batch.cutoffs))


def _outside(
    served: ServedModel, examples: Sequence[Example], locations: Sequence[str], cutoffs: Indices | None
) -> Flags:
    """Return which inline examples are known to fail the model's `where`.

    An example need not give what is no input, so a condition is judged only if it gives the column, key or rows.
    """
    plan, outside = served.model.plan, np.zeros(len(examples), bool)
    for clause in plan.where:
        ways = [[clause.links[0].name], clause.links[0].near_columns] if clause.links else [[clause.column]]
        gave = np.array([any(all(name in each for name in way) for way in ways) for each in examples], bool)
        with suppress(Conflict, InvalidInput):
            sieve = sieve_of(plan, [clause])
            given = given_examples(served.tables, sieve, examples, locations)
            facts = facts_of(served.tables, sieve, given, cutoffs)
            outside |= gave & ~facts.passing(-1 - np.arange(len(examples)), cutoffs)
    return outside


def _batch(served: ServedModel, roots: pa.Table, given: Given | None = None, tables: Tables | None = None) -> Batch:
    """Read all that these root rows reach."""
    if given is None:
        roots = with_earlier(served.tables, served.model.plan, roots)
    reached = reach(tables or served.tables, served.model.plan, roots, given)
    forest, cutoffs = forest_of(reached, _end(served, reached)), reached.as_of if served.model.plan.future else None
    for encoder in served.encoders:
        if encoder.sets:
            check_matching(forest, encoder.recipe.max_set_size, served.max_cells)
    keys = [None if isinstance(key, tuple) and None in key else key for key in keys_in(served.root, roots)]
    return Batch(Examples(forest, reached.all_rows), reached, keys, training_positions(served, keys, cutoffs), cutoffs)


def data_end(served: ServedModel) -> int | None:
    """Return the time that ages count back from: the data's end as it is now or, with no data, as it was."""
    plan = served.model.plan
    if not plan.has_ages:
        return None

    def history() -> History:
        start, end = span_of(served.tables, plan.root)
        return History(start, end, end, pause=0, warnings=())

    return (served.memory.history.get(history).end if served.fits else None) or served.model.end


def _end(served: ServedModel, reached: Reached) -> int | None:
    """Return the data's end or, if no stored row ever had a time, the latest of those that were sent."""
    if not served.model.plan.has_ages:
        return None
    given = (each.times(each.step.time_column or "") for each in reached.walk() if each.step.is_aged)
    return data_end(served) or max(int(times.max(initial=0)) for times in given)


def training_positions(served: ServedModel, keys: Sequence[Key | None], cutoffs: Indices | None) -> Indices:
    """Return the position of the training example with each key and cut-off, or −1."""
    index, trained = served.training_index, served.model.cutoffs
    if cutoffs is None or trained is None:
        return index.last(keys)
    own = np.full(len(keys), -1)
    for n in np.flatnonzero(np.isin(cutoffs, trained)).tolist():
        span = index.span(keys[n])
        position = span.start + np.searchsorted(trained[span], cutoffs[n])
        own[n] = position if position < span.stop and trained[position] == cutoffs[n] else -1
    return own


def _as_of(served: ServedModel, roots: pa.Table) -> pa.ChunkedArray:
    return roots[f"v{served.root.column(served.model.plan.as_of or '').slot}"]


def _timed(served: ServedModel, roots: pa.Table, locations: Sequence[str]) -> pa.Table:
    """Return the rows with the time that each is seen at, and refuse one that has none or does not exist by then."""
    plan, root = served.model.plan, served.root
    if plan.as_of and (time := _as_of(served, roots)).null_count:
        detail = (
            f"{locations[time.is_valid().to_pylist().index(False)]} has no {plan.as_of!r}, so what was known at its "
            "time cannot be told. Give it a time."
        )
        raise InvalidInput(detail, code="missing_time", table=root.name, column=plan.as_of)
    if plan.future and (name := plan.root.time_column):
        slot = root.column(name).slot
        times = microseconds(roots[f"v{slot}"])
        # An inline row with no time is taken to exist.
        stored, later = roots["given"].to_numpy() < 0, earlier_from(times, roots[f"h{slot}"]) > served.cutoff
        for first in np.flatnonzero(np.where(times == NEVER, stored, later))[:1]:
            held = "empty" if times[first] == NEVER else shown_time(times[first])
            detail = (
                f"{locations[first]} does not exist at {served.time}: its {name!r} is {held}, and must be earlier. "
                "Ask `at` a later time."
            )
            raise InvalidInput(detail, code="not_yet", table=root.name, column=name)
    return roots.append_column(AT, pa.array(np.full(len(roots), served.cutoff))) if plan.future else roots
