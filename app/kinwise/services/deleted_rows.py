"""The root rows that a model holds as training examples, and that its dataset no longer does."""

from dataclasses import dataclass

import numpy as np

from kinwise.engine.arrays import Flags
from kinwise.errors import Conflict
from kinwise.services.trained import Trained
from kinwise.store.datasets import Snapshot
from kinwise.store.keys import Key, canonical_keys
from kinwise.store.reach import Tables
from kinwise.store.roots import fingerprints
from kinwise.store.rows import all_keys


@dataclass(frozen=True)
class Deleted:
    """Their keys as training had them, each once, and those that are prototypes."""

    keys: list[Key]
    prototypes: set[Key]


def deleted_rows(name: str, model: Trained, snapshot: Snapshot, max_cells: int) -> Deleted:
    gone = _gone(name, model, snapshot, max_cells)
    prototypes = () if model.prototypes is None else model.prototypes.positions
    keys = list(dict.fromkeys(model.keys[position] for position in np.flatnonzero(gone)))
    return Deleted(keys, {model.keys[position] for position in prototypes if gone[position]})


def _gone(name: str, model: Trained, snapshot: Snapshot, max_cells: int) -> Flags:
    """For each training example. Only the root table need still fit, unless its rows are known by their values."""
    before = model.plan.layout.table(model.plan.root.table)
    now = next((table for table in snapshot.layout.tables if table.name == before.name), None)
    if now is None:
        return np.ones(len(model.keys), bool)
    renumbered = model.fingerprints is not None and now.physical != before.physical
    if (renumbered or now.primary_key != before.primary_key) and (misfit := model.plan.misfit(snapshot.layout)):
        raise Conflict(
            f"The rows of model {name!r} cannot be found in dataset {snapshot.name!r}: {misfit}. "
            f"POST /v1/models/{name}/retrain leaves it with today's rows only.",
            code="schema_changed",
            model=name,
            dataset=snapshot.name,
        )
    if renumbered:
        tables = Tables(snapshot.cursor, snapshot.layout, snapshot.source, max_cells)
        return fingerprints(tables, model.plan, model.keys) != model.fingerprints
    same = [column.storage for column in before.key_columns] == [column.storage for column in now.key_columns]
    present = set(all_keys(snapshot, now)[1])
    return np.array([key not in present for key in (model.keys if same else canonical_keys(now, model.keys))], bool)
