"""Held-out figures for each value of a column: whether a model treats groups alike."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from kinwise.engine.arrays import Indices, indices, offsets_of
from kinwise.learn.validation.group_figures import class_figures, number_figures
from kinwise.learn.validation.metrics import Figures
from kinwise.services.paging import next_cursor, offset_of
from kinwise.services.queries.held_out import HeldRows, held_rows, is_ranked_within_folds
from kinwise.services.queries.joins import Joins
from kinwise.services.queries.listing import with_labels
from kinwise.services.queries.partitions import as_quantities, partition
from kinwise.services.queries.reports import class_of_interest
from kinwise.services.queries.serving.served_model import ServedModel
from kinwise.tables.filters import parted
from kinwise.tables.key_index import KeyIndex
from kinwise_schemas.common import Condition
from kinwise_schemas.held_out import ClassShares, Group, GroupFigures, Groups

# A figure about fewer root rows than this can single one out.
CROWD = 10
# So can a value that fewer rows of a related table share, such as the name of a customer with many orders.
_SHARERS = 3


def groups(
    served: ServedModel,
    metrics: Figures | None,
    by: str,
    *,
    where: Sequence[Condition] = (),
    edges: Sequence[str] = (),
    label: str | None = None,
    limit: int = 100,
    cursor: str | None = None,
    crowds_only: bool = False,
) -> Groups:
    """Return one page of the groups of the held-out rows that pass `where`, and the figures of all those rows.

    With `crowds_only`, a group that could single a row out is in no page, though `total` counts it.
    """
    offset = offset_of(cursor)
    own, related = parted(where)
    with held_rows(served, related) as held:
        c = class_of_interest(served, label)
        joins = Joins(served, held.source, len(held.examples), held.fields)
        found = joins.values(by, [with_labels(served, condition) for condition in own])
    stored, positions = joins.column(by), indices(found["position"])
    is_key = stored is not None and (stored.column.kind == "key" or stored.column.name in stored.table.primary_key)
    values, field = found["value"].combine_chunks(), joins.field(by)
    if stored and stored.column.kind == "ignore":
        values, field = as_quantities(values, field)
    headings, codes = partition(values, field, is_key=is_key, edges=edges)
    members, offsets = positions[np.argsort(codes, kind="stable")], offsets_of(np.bincount(codes))
    judge = _Judge(served, held, c, held.folds * is_ranked_within_folds(served, metrics), len(positions))
    listed = list(range(len(headings)))
    if crowds_only:
        listed = [] if is_key else _crowds(codes, _owners(served, held)[positions], indices(found["holder"]))
    return Groups(
        by=stored.name if stored else by,
        label=None if c is None else served.model.outcome.classes[c],
        overall=GroupFigures(**judge.figures(positions)),
        items=[
            Group(**asdict(headings[n]), **judge.figures(members[offsets[n] : offsets[n + 1]]))
            for n in listed[offset : offset + limit]
        ],
        total=len(headings),
        next=next_cursor(offset, limit, len(listed)),
        warnings=held.warnings,
    )


def _crowds(codes: Indices, owners: Indices, holders: Indices) -> list[int]:
    """The groups that are crowds. Those left out are one too, or the overall figures less the others would tell."""

    def distinct(numbers: Indices) -> Indices:
        return np.bincount(np.unique(np.stack([codes, numbers]), axis=1)[0])

    sizes = distinct(owners)
    is_crowd = (sizes >= CROWD) & (distinct(holders) >= _SHARERS)
    rest = ~is_crowd[codes]
    if is_crowd.any() and rest.any() and (len(set(owners[rest])) < CROWD or len(set(holders[rest])) < _SHARERS):
        is_crowd[min(np.flatnonzero(is_crowd), key=lambda n: sizes[n])] = False
    return np.flatnonzero(is_crowd).tolist()


class _Judge:
    """Gives the figures of some of the `held` rows, about class `c`, or about numbers if that is None.

    Rows are ranked within `folds`, and `total` is how many all the groups have.
    """

    def __init__(self, served: ServedModel, held: HeldRows, c: int | None, folds: Indices, total: int) -> None:
        self._held, self._c, self._total, self._outcome = held, c, total, served.model.outcome
        self._owners, self._folds = _owners(served, held), folds

    def figures(self, rows: Indices) -> dict[str, Any]:
        fields: dict[str, Any] = {"rows": len(rows), "share": len(rows) / max(self._total, 1)}
        if not len(rows):
            return fields
        targets, estimates, owners = self._held.targets[rows], self._held.estimates.take(rows), self._owners[rows]
        if self._c is None:
            found = number_figures(targets, estimates, owners)
        else:
            labels, decided = indices(targets), self._outcome.decision.of(estimates.values)
            found = class_figures(labels, estimates.values, decided, self._c, self._folds[rows], owners)
            fields["classes"] = self._shares(labels, decided)
        fields["intervals"] = {name: each.interval for name, each in found.items() if each and each.interval}
        return fields | {name: each.value for name, each in found.items() if each}

    def _shares(self, labels: Indices, decided: Indices) -> dict[str, ClassShares]:
        classes = self._outcome.classes
        actual, said = (np.bincount(each, minlength=len(classes)) / len(each) for each in (labels, decided))
        return {classes[c]: ClassShares(actual=actual[c], predicted=said[c]) for c in np.flatnonzero(actual + said)}


def _owners(served: ServedModel, held: HeldRows) -> Indices:
    """A number for each example that is the same for the examples of one root row."""
    keys = [served.model.keys[example] for example in held.examples]
    return KeyIndex(keys).last(keys)
