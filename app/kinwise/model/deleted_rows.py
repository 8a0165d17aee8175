"""The root rows that a model holds as training examples, and that its dataset no longer does."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from kinwise.engine.arrays import Flags
from kinwise.errors import Conflict
from kinwise.examples.fetch.reach import Tables
from kinwise.examples.fetch.roots import fingerprints
from kinwise.model.trained import Trained
from kinwise.tables.keys import Key, canonical_keys
from kinwise.tables.layout import Table
from kinwise.tables.rows import all_keys
from kinwise.tables.snapshots import NO_DATASET, Snapshot

# It names no row. An export has it in place of a deleted row's key.
NO_KEY: Key = ()


@dataclass(frozen=True)
class Deleted:
    """The keys of deleted rows as training had them, each once, and those of them that are prototypes."""

    keys: list[Key]
    prototypes: set[Key]


def deleted_rows(name: str, model: Trained, snapshot: Snapshot, max_cells: int) -> Deleted:
    """Find the model's training rows that the dataset has lost, or refuse if they cannot be looked for."""
    if misfit := _untraceable(model, snapshot):
        raise Conflict(
            f"The rows of model {name!r} cannot be found in dataset {snapshot.name!r}: {misfit}. "
            f"POST /v1/models/{name}/retrain leaves it with today's rows only.",
            code="schema_changed",
            model=name,
            dataset=snapshot.name,
        )
    gone = named_examples(model) & ~present_examples(model, snapshot, max_cells)
    prototypes = () if model.prototypes is None else model.prototypes.positions
    keys = list(dict.fromkeys(model.keys[position] for position in np.flatnonzero(gone)))
    return Deleted(keys, {model.keys[position] for position in prototypes if gone[position]})


def present_examples(model: Trained, snapshot: Snapshot, max_cells: int) -> Flags:
    """Return, for each training example, whether its row is known to be still there."""
    present = named_examples(model)
    if snapshot.name == NO_DATASET:
        return present
    if (root := root_now(model, snapshot)) is None or _untraceable(model, snapshot):
        return np.zeros(len(model.keys), bool)
    named = np.flatnonzero(present).tolist()
    keys = keys_now(model, root, named)
    if model.fingerprints is not None and is_renumbered(model, root):
        tables = Tables(snapshot.cursor, snapshot.layout, snapshot.source, max_cells)
        present[named] = fingerprints(tables, model.plan, keys) == model.fingerprints[named]
    else:
        stored = set(all_keys(snapshot, root)[1])
        present[named] = [key in stored for key in keys]
    return present


def root_now(model: Trained, snapshot: Snapshot) -> Table | None:
    return next((table for table in snapshot.layout.tables if table.name == model.plan.root.table), None)


def keys_now(model: Trained, root: Table, positions: Iterable[int]) -> list[Key]:
    """Return training examples' keys as `root` has them: a later row can turn a column of numbers into text."""
    keys = [model.keys[position] for position in positions]
    return keys if has_same_keys(model, root) else canonical_keys(root, keys)


def has_same_keys(model: Trained, root: Table) -> bool:
    before = model.plan.layout.table(root.name).key_columns
    return [column.storage for column in before] == [column.storage for column in root.key_columns]


def named_examples(model: Trained) -> Flags:
    """Return which training examples have a key."""
    return np.fromiter((key != NO_KEY for key in model.keys), bool, len(model.keys))


def is_renumbered(model: Trained, root: Table) -> bool:
    """Return whether the root has no primary key and was replaced, so that its rows are known by their values."""
    return model.fingerprints is not None and root.physical != model.plan.layout.table(root.name).physical


def _untraceable(model: Trained, snapshot: Snapshot) -> str | None:
    """Say why the rows cannot be looked for, if so. Only the root's key need still fit, unless it was renumbered."""
    if (root := root_now(model, snapshot)) is None:
        return None
    rekeyed = root.primary_key != model.plan.layout.table(root.name).primary_key
    return model.plan.misfit(snapshot.layout) if rekeyed or is_renumbered(model, root) else None
