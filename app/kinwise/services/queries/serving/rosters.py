"""Listing the examples that a query about all rows covers."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kinwise.engine.arrays import Indices, indices
from kinwise.examples.conditions.population import members_at, numbers_in, population_of
from kinwise.examples.fetch.changes import touched_roots
from kinwise.examples.fetch.reach import AT
from kinwise.examples.fetch.roots import numbered_keys, numbers_of
from kinwise.examples.future.labels import roots_at
from kinwise.examples.future.training_rows import shown_outcomes
from kinwise.services.queries.serving.roster import Roster
from kinwise.services.queries.serving.served_model import ServedModel

_TRAINED = "training cut-offs"
# Each changed row is put in its place singly. Past this many, listing all rows again is quicker.
_MOST_SPLICED = 5000


def roster_of(served: ServedModel) -> Roster:
    """Return every row of the population that can be predicted at the query's time. It is cached."""

    def read() -> Roster:
        if (future := served.model.plan.future) is None:
            return _spliced(served) or _stored(served)
        cutoffs = indices([served.cutoff])
        return _at(served, cutoffs, labelled=bool(served.history.knows(cutoffs, future.within).all()))

    return served.memory.rosters.get(served.asked, read)


def searched_roster(served: ServedModel) -> Roster:
    """Return the examples that `similar` searches: for the future, the labelled rows at each cut-off of training."""
    future, trained = served.model.plan.future, served.model.cutoffs
    if future is None or trained is None:
        return roster_of(served)

    def read() -> Roster:
        cutoffs = np.unique(trained)
        return _at(served, cutoffs[served.history.knows(cutoffs, future.within)], labelled=True, only_labelled=True)

    return served.memory.rosters.get(_TRAINED, read)


def _stored(served: ServedModel, among: Indices | None = None) -> Roster:
    plan, snapshot = served.model.plan, served.snapshot
    members = numbers_in(served.tables, population_of(plan)) if plan.where else among
    numbers, *keys = numbered_keys(served.tables, plan, members).columns
    return Roster(snapshot.version, snapshot.layout, served.root, indices(numbers), [k.combine_chunks() for k in keys])


def _spliced(served: ServedModel) -> Roster | None:
    """Return an earlier version's roster with the rows that have changed since listed anew, if those are known.

    Whether a row passes a `where` may depend on any other, and on the data's end.
    """
    plan, earlier = served.model.plan, served.memory.earlier
    if earlier is None or plan.where:
        return None
    changed = touched_roots(served.snapshot, earlier.version, earlier.layout, [replace(plan.root, steps=())])
    if changed is None or len(changed) > _MOST_SPLICED:
        return None
    fresh, kept = _stored(served, changed), np.flatnonzero(~np.isin(earlier.numbers, changed))
    places = [earlier.span_of(key).start for key in zip(*(each.to_pylist() for each in fresh.key_columns), strict=True)]
    order = np.insert(kept, kept.searchsorted(places), len(earlier) + np.arange(len(fresh)))
    keys = [pa.concat_arrays(pair).take(order) for pair in zip(earlier.key_columns, fresh.key_columns, strict=True)]
    return replace(fresh, numbers=np.append(earlier.numbers, fresh.numbers)[order], key_columns=keys)


def _at(served: ServedModel, cutoffs: Indices, *, labelled: bool, only_labelled: bool = False) -> Roster:
    plan, tables, snapshot = served.model.plan, served.tables, served.snapshot
    members = members_at(tables, population_of(plan), cutoffs) if plan.where else None
    bare = replace(plan, root=replace(plan.root, fields=(), steps=(), identifiers=(), event_fields=()))
    roots = roots_at(tables, bare, cutoffs, target=labelled, members=members)
    names = [f"v{column.slot}" for column in served.root.key_columns]
    if only_labelled:
        roots = roots.filter(pc.is_valid(roots["target"]))
    if not served.root.primary_key:
        roots = roots.sort_by([(name, "ascending") for name in (*names, AT)])
    actuals = shown_outcomes(served.model.outcome, roots["target"]) if labelled else None
    numbers, keys = numbers_of(tables, plan, roots), [roots[name].combine_chunks() for name in names]
    return Roster(snapshot.version, snapshot.layout, served.root, numbers, keys, indices(roots[AT]), actuals)
