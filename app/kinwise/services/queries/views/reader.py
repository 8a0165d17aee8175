"""Reading the examples of a query: all the rows, some by key, or ones sent inline."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kinwise.engine.arrays import Indices, indices
from kinwise.engine.measures.measure import Examples
from kinwise.errors import InvalidInput, TooLarge
from kinwise.examples.budget import check_matching
from kinwise.examples.fetch.forests import forest_of
from kinwise.examples.fetch.reach import AT, Given, reach
from kinwise.examples.fetch.references import reference_warnings
from kinwise.examples.fetch.roots import inline_roots, keys_in, stored_roots
from kinwise.examples.future.labels import roots_at
from kinwise.examples.future.training_rows import shown_outcomes
from kinwise.examples.inline import Example, given_examples
from kinwise.examples.time_warnings import inline_warnings
from kinwise.services.queries.views.batch import Batch, KeyIndex
from kinwise.services.queries.views.view import View
from kinwise.tables.keys import Key, canonical_keys, unknown_key
from kinwise.tables.times import NEVER, earlier_from, microseconds, shown_time

# With no more root rows than this, the first query by key reads them all, so that later ones need no SQL.
_PREFETCHED_ROOTS = 5000
# It does not if the tables hold more rows than this in all, because that query would wait too long.
_PREFETCHED_ROWS = 2_000_000


def read_all(view: View) -> Batch:
    """Return every root row that can be predicted at the query's time. The batch is cached."""
    plan = view.model.plan

    def read() -> Batch:
        if plan.future:
            cutoffs = indices([view.cutoff])
            labelled = bool(view.history.knows(cutoffs, plan.future.within).all())
            return _encoded(view, roots_at(view.tables, plan, cutoffs, target=labelled))
        roots = stored_roots(view.tables, plan)
        return _encoded(view, roots.filter(_as_of(view, roots).is_valid()) if plan.as_of else roots)

    return view.memory.batches.get(view.asked, read)


def read_searched(view: View) -> Batch:
    """Return the examples that `similar` searches: for the future, the labelled rows at each cut-off of training."""
    plan, future, trained = view.model.plan, view.model.plan.future, view.model.cutoffs
    if future is None or trained is None:
        return read_all(view)

    def read() -> Batch:
        cutoffs = np.unique(trained)
        roots = roots_at(view.tables, plan, cutoffs[view.history.knows(cutoffs, future.within)], target=True)
        return _encoded(view, roots.filter(pc.is_valid(roots["target"])))

    return view.memory.batches.get("training cut-offs", read)


def prefetch(view: View) -> Batch | None:
    """Return all the rows if they are cached already, or are few enough to read now."""
    rows = sum(table.rows for table in view.tables.layout.tables)
    if view.asked is None and view.root.rows <= _PREFETCHED_ROOTS and rows <= _PREFETCHED_ROWS:
        with suppress(TooLarge):
            return read_all(view)
    return view.memory.batches.peek(view.asked)


def read_keys(view: View, requested: Sequence[Any]) -> Batch:
    """Return stored examples, in the order asked for."""
    view.source(view.root)
    keys = canonical_keys(view.root, requested)
    if (rows := prefetch(view)) and (positions := rows.index.last(keys)).min(initial=0) >= 0:
        return rows.take(positions)
    roots = stored_roots(view.tables, view.model.plan, keys)
    found = keys_in(view.root, roots)
    positions = KeyIndex(found).last(keys)
    for missing in np.flatnonzero(positions < 0)[:1]:
        raise unknown_key(view.root, keys[missing])
    return _batch(view, _timed(view, roots, [f"The row with the key {key!r}" for key in found])).take(positions)


def read_inline(view: View, examples: Sequence[Example], locations: Sequence[str]) -> Batch:
    """Return the examples that a request holds. Errors name each by its location in the request."""
    plan = view.model.plan
    given = given_examples(view.tables, plan, examples, locations)
    batch = _batch(view, _timed(view, inline_roots(view.tables, plan, given), locations), given)
    warnings = [*inline_warnings(batch.reached), *reference_warnings(view.tables, plan.root, given)]
    return replace(batch, warnings=warnings)


def _encoded(view: View, roots: pa.Table) -> Batch:
    """Return a batch that is to be cached. It is encoded whole, so that no part of it need be."""
    if "target" in roots.column_names:
        actuals = shown_outcomes(view.model.outcome, roots["target"])
        batch = replace(_batch(view, roots.drop_columns("target")), actuals=actuals)
    else:
        batch = _batch(view, roots)
    batch.examples.encoded(view.model.measure.encoder)
    return batch


def _batch(view: View, roots: pa.Table, given: Given | None = None) -> Batch:
    """Read all that these root rows reach."""
    reached = reach(view.tables, view.model.plan, roots, given)
    forest, cutoffs = forest_of(reached), reached.as_of if view.model.plan.future else None
    for encoder in view.encoders:
        if encoder.sets:
            check_matching(forest, encoder.recipe.max_set_size, view.max_cells)
    keys = [None if isinstance(key, tuple) and None in key else key for key in keys_in(view.root, roots)]
    return Batch(Examples(forest, reached.take), reached, keys, _training_positions(view, keys, cutoffs), cutoffs)


def _training_positions(view: View, keys: Sequence[Key | None], cutoffs: Indices | None) -> Indices:
    """Return the position of the training example with each key and cut-off, or −1."""
    index, trained = view.training_index, view.model.cutoffs
    if cutoffs is None or trained is None:
        return index.last(keys)
    own = np.full(len(keys), -1)
    for n in np.flatnonzero(np.isin(cutoffs, trained)).tolist():
        span = index.span(keys[n])
        position = span.start + np.searchsorted(trained[span], cutoffs[n])
        own[n] = position if position < span.stop and trained[position] == cutoffs[n] else -1
    return own


def _as_of(view: View, roots: pa.Table) -> pa.ChunkedArray:
    return roots[f"v{view.root.column(view.model.plan.as_of or '').slot}"]


def _timed(view: View, roots: pa.Table, locations: Sequence[str]) -> pa.Table:
    """Return the rows with the time that each is seen at, and refuse one that has none or does not exist by then."""
    plan, root = view.model.plan, view.root
    if plan.as_of and (time := _as_of(view, roots)).null_count:
        detail = (
            f"{locations[time.is_valid().to_pylist().index(False)]} has no {plan.as_of!r}, so what was known at its "
            "time cannot be told. Give it a time."
        )
        raise InvalidInput(detail, code="missing_time", table=root.name, column=plan.as_of)
    if plan.future and (name := plan.root.time_column):
        slot = root.column(name).slot
        times = microseconds(roots[f"v{slot}"])
        # An inline row with no time is taken to exist.
        stored, later = roots["given"].to_numpy() < 0, earlier_from(times, roots[f"h{slot}"]) > view.cutoff
        for first in np.flatnonzero(np.where(times == NEVER, stored, later))[:1]:
            held = "empty" if times[first] == NEVER else shown_time(times[first])
            detail = (
                f"{locations[first]} does not exist at {view.time}: its {name!r} is {held}, and must be earlier. "
                "Ask `at` a later time."
            )
            raise InvalidInput(detail, code="not_yet", table=root.name, column=name)
    return roots.append_column(AT, pa.array(np.full(len(roots), view.cutoff))) if plan.future else roots
