"""A model that names none of its deleted rows, and scores as before."""

from dataclasses import replace

import numpy as np

from kinwise.engine.arrays import Flags, Indices, indices
from kinwise.engine.measures.distance import Side
from kinwise.learn.explain.maps import Map
from kinwise.learn.explain.traits import FEW_MEMBERS, Trait
from kinwise.learn.protocol import Prototypes
from kinwise.model.deleted_rows import NO_KEY, keys_now, root_now
from kinwise.model.trained import Trained
from kinwise.tables.rows import rows_by_key
from kinwise.tables.snapshots import Snapshot


def without_rows(model: Trained, present: Flags, snapshot: Snapshot) -> Trained:
    """Return the model without the keys, the rows and the map points of the examples that are not `present`.

    A prototype among them is shown by its nearest member, with that one's row in the `snapshot`. With no member left,
    it keeps its position, which has no key. The encoded attributes all stay, because the scores are made of them.
    """
    if present.all():
        return model
    assert model.map is not None
    points = dict(zip(model.map.positions.tolist(), model.map.points, strict=True))
    if (held := model.prototypes) is not None:
        positions = _stand_ins(model, held, present)
        moved = np.flatnonzero(positions != held.positions).tolist()
        rows = [row if present[at] else {} for row, at in zip(model.prototype_rows, held.positions, strict=True)]
        if moved and (root := root_now(model, snapshot)):
            for i, row in zip(moved, rows_by_key(snapshot, root, keys_now(model, root, positions[moved])), strict=True):
                rows[i] = row or {}
        for i in moved:
            # The map may be of a sample that lacks it. No member is nearer to the place that it takes.
            points.setdefault(int(positions[i]), points[held.positions[i]])
        traits = _traits_left(model, held, present)
        model = replace(model, prototypes=replace(held, positions=positions), prototype_rows=tuple(rows), traits=traits)
    drawn = sorted(position for position in points if present[position])
    return replace(
        model,
        keys=tuple(key if there else NO_KEY for key, there in zip(model.keys, present.tolist(), strict=True)),
        fingerprints=None if model.fingerprints is None else np.where(present, model.fingerprints, -1),
        map=Map(indices(drawn), np.array([points[position] for position in drawn]).reshape(-1, 2)),
    )


def _traits_left(model: Trained, held: Prototypes, present: Flags) -> tuple[tuple[Trait, ...], ...]:
    """Return no traits where the members, or the others, lost rows and have few left: a value could be a lost row's."""
    left, lost = (np.bincount(held.regions[side], minlength=len(held.positions)) for side in (present, ~present))
    telling = ((lost > 0) & (left < FEW_MEMBERS)) | ((lost.sum() > lost) & (left.sum() - left < FEW_MEMBERS))
    return tuple(() if telling[i] else traits for i, traits in enumerate(model.traits))


def _stand_ins(model: Trained, held: Prototypes, present: Flags) -> Indices:
    """Return each prototype's position, or if it was deleted that of its nearest member: of its class, if any is."""
    assert model.cases is not None
    positions, free = held.positions.copy(), present.copy()
    free[held.positions] = False
    for i in np.flatnonzero(~present[held.positions]):
        members = np.flatnonzero(free & (held.regions == i))
        alike = members[model.targets[members] == held.labels[i]] if model.outcome.classes else members
        if len(members := alike if len(alike) else members):
            distances = model.measure.between(held.anchors()[indices([i])], Side(model.cases.rows, members))
            positions[i] = members[distances[0].argmin()]
    return positions
