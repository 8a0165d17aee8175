"""A roster's examples, encoded for searching. After a change, only those that it touched are read again."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kinwise.engine.arrays import Flags, Indices
from kinwise.engine.data.rows import Rows
from kinwise.engine.data.shelf import Shelf
from kinwise.engine.measures.distance import Side
from kinwise.examples.budget import check_searched
from kinwise.examples.fetch.changes import touched_roots
from kinwise.examples.future.earlier import earlier_sieve
from kinwise.model.trained import Trained
from kinwise.services.cache import Lazy
from kinwise.services.queries.serving.batch import Batch
from kinwise.services.queries.serving.blocks import over_blocks
from kinwise.services.queries.serving.reader import data_end
from kinwise.services.queries.serving.roster import Anchors, Roster
from kinwise.services.queries.serving.served_model import ServedModel

# A shelf has room for one more example for each so many. When that is used up, all are read again.
_SPARE = 8
_FEWEST_SPARE = 4096
# A pruner is kept while it lacks at most one row in so many, since a search measures all of those.
_UNPRUNED = 128


def anchors_of(served: ServedModel, roster: Roster) -> Anchors:
    """Return the examples on the prototype's side. They are cached, and outlast their version of the dataset."""

    def encode() -> Anchors:
        end = data_end(served)
        anchors = _updated(served, roster, end) or _afresh(served, roster, end)
        served.memory.earlier = replace(roster, anchors=Lazy(anchors))
        return anchors

    return roster.anchors.get(encode)


def _afresh(served: ServedModel, roster: Roster, end: int | None) -> Anchors:
    served.memory.earlier, width = None, len(served.model.measure.encoder.features)
    check_searched(served.root.name, len(roster), width, served.max_cells)
    shelf = Shelf(len(roster) + max(len(roster) // _SPARE, _FEWEST_SPARE), width)
    added = _add(served, roster, np.arange(len(roster)), shelf)
    assert added is not None
    return Anchors(shelf, *added, end)


def _updated(served: ServedModel, roster: Roster, end: int | None) -> Anchors | None:
    """Return None if too much has changed. Where the data's end has, so has every age."""
    plan, earlier = served.model.plan, served.memory.earlier
    if earlier is None or not len(earlier) or (old := earlier.anchors.value) is None or old.end != end:
        return None
    roots = [plan.root, earlier_sieve(plan).root] if plan.root.earlier else [plan.root]
    if (touched := touched_roots(served.snapshot, earlier.version, earlier.layout, roots)) is None:
        return None
    was = _positions_in(earlier, roster, touched)
    fresh = np.flatnonzero(was < 0)
    if (added := _add(served, roster, fresh, old.shelf)) is None:
        return None
    side, unseen = added

    def merged(before: np.ndarray, now: np.ndarray) -> np.ndarray:
        found = before[was]
        found[fresh] = now
        return found

    owners = None if old.side.owners is None else merged(old.side.owners, side.owner_rows())
    side, pruner = Side(side.rows, merged(old.side.chosen, side.chosen), owners), old.pruner.value
    is_recent = pruner is not None and len(side.rows) - len(pruner) <= len(pruner) // _UNPRUNED
    return Anchors(old.shelf, side, merged(old.unseen, unseen), end, Lazy(pruner if is_recent else None))


def _positions_in(earlier: Roster, roster: Roster, touched: Indices) -> Indices:
    """Return where each example lay in the earlier roster; −1 if it is new, or its row is among the `touched`."""
    if roster.cutoffs is None or earlier.cutoffs is None:
        places = np.full(roster.root.last_row + roster.root.rows + 1, -1)
        places[earlier.numbers] = np.arange(len(earlier))
        places[touched] = -1
        return places[roster.numbers]
    times = np.union1d(earlier.cutoffs, roster.cutoffs)
    before = earlier.numbers * len(times) + times.searchsorted(earlier.cutoffs)
    now, order = roster.numbers * len(times) + times.searchsorted(roster.cutoffs), np.argsort(before)
    was = order[np.minimum(before.searchsorted(now, sorter=order), len(order) - 1)]
    return np.where((before[was] == now) & ~np.isin(roster.numbers, touched), was, -1)


def _add(served: ServedModel, roster: Roster, positions: Indices, shelf: Shelf) -> tuple[Side, Flags] | None:
    """Put these examples on the shelf, if they fit. Returns where they are, and which have unseen levels."""
    owners: list[Indices] = []
    unseen: list[Flags] = []

    def parts() -> Iterator[Rows]:
        for _, (side, flags) in over_blocks(served, roster, positions, _encoded):
            owners.extend([] if side.owners is None else [side.owners])
            unseen.append(flags)
            yield side.rows

    if (rows := shelf.add(len(positions), parts())) is None:
        return None
    chosen = np.arange(len(rows) - len(positions), len(rows))
    return Side(rows, chosen, np.concatenate(owners) if owners else None), np.concatenate(unseen)


def _encoded(model: Trained, batch: Batch) -> tuple[Side, Flags]:
    return model.measure.anchor(batch.examples.encoded(model.measure.encoder)), model.levels.holders(batch.examples)
