"""A model's prototypes, and their members."""

import numpy as np

from kinwise.errors import Conflict, InvalidInput, NotFound
from kinwise.learn.protocol import Prototypes
from kinwise.services.attributes import all_attributes, named, shown_value
from kinwise.services.paging import page_of
from kinwise.services.queries.views.view import View, shown_key
from kinwise.tables.keys import Key, key_from_query
from kinwise.tables.rows import rows_by_key
from kinwise_schemas.common import Page
from kinwise_schemas.explanations import Trait
from kinwise_schemas.queries import AttributeWeight, Member, Prototype


def prototypes(view: View, *, limit: int = 100, cursor: str | None = None) -> Page[Prototype]:
    """The largest first."""
    model, held = view.shown, _prototypes_of(view)
    regions, targets = held.regions[view.present], model.targets[view.present]
    sizes = np.bincount(regions, minlength=len(held.positions))
    agreeing = np.bincount(regions, targets == held.labels[regions], minlength=len(sizes))
    names = [named(attribute) for attribute in all_attributes(model.measure.encoder)]
    keys = prototype_keys(view)
    page = page_of(sorted(keys, key=lambda i: -sizes[i]), limit, cursor)

    def describe(i: int) -> Prototype:
        weights = held.weights[i if len(held.weights) > 1 else 0]
        return Prototype(
            key=shown_key(keys[i]),
            at=view.training_time(held.positions[i]),
            label=model.outcome.shown(held.labels[i]),
            size=sizes[i],
            purity=agreeing[i] / sizes[i] if model.outcome.task == "classification" and sizes[i] else None,
            weights=[AttributeWeight(**names[k], weight=weights[k]) for k in np.argsort(-weights, kind="stable")],
            row=model.prototype_rows[i],
            distinctive=[
                Trait(
                    **named(each.attribute),
                    value=shown_value(each.field, each.value),
                    typical=shown_value(each.field, each.typical),
                )
                for each in (model.traits[i] if model.traits else ())
            ],
        )

    return Page(items=list(map(describe, page.items)), total=page.total, next=page.next)


def members(
    view: View, key: list[str], *, at: str | None = None, limit: int = 100, cursor: str | None = None
) -> Page[Member]:
    """The training examples of one prototype, in key order. `at` tells apart prototypes of the same row."""
    model, held = view.model, _prototypes_of(view)
    wanted = key_from_query(view.root, key)
    time = None if at is None else view.at(at).time
    named = {view.training_time(held.positions[i]): i for i, each in prototype_keys(view).items() if each == wanted}
    found = {own: i for own, i in named.items() if time in (None, own)}
    if len(found) > 1:
        detail = f"The row {shown_key(wanted)!r} is a prototype at several cut-offs. Give `at`, one of {list(found)!r}."
        raise InvalidInput(detail, code="ambiguous_prototype", key=shown_key(wanted))
    if not found:
        raise NotFound(
            f"Model {view.name!r} has no prototype with the key {shown_key(wanted)!r}{f' at {time}' if time else ''}. "
            f"GET /v1/models/{view.name}/prototypes lists them.",
            code="unknown_prototype",
            key=shown_key(wanted),
        )
    region = np.flatnonzero((held.regions == min(found.values())) & view.present).tolist()
    # A table with no key is trained on in order of its values.
    page = page_of(region if view.root.primary_key else sorted(region, key=model.keys.__getitem__), limit, cursor)
    keys = view.training_keys(page.items)
    rows = rows_by_key(view.snapshot, view.root, keys) if view.fits else [None] * len(keys)
    items = [
        Member(
            key=shown_key(key),
            at=view.training_time(position),
            label=model.outcome.shown(model.targets[position]),
            row=row,
        )
        for key, position, row in zip(keys, page.items, rows, strict=True)
    ]
    return Page(items=items, total=page.total, next=page.next)


def prototype_keys(view: View) -> dict[int, Key]:
    """The key that shows each prototype, by its number. One whose every member was deleted has none."""
    positions = _prototypes_of(view).positions
    numbers = np.flatnonzero(view.present[positions])
    return dict(zip(numbers.tolist(), view.training_keys(positions[numbers]), strict=True))


def _prototypes_of(view: View) -> Prototypes:
    if view.shown.prototypes is None:
        raise Conflict(
            f"Model {view.name!r} has no target, so it has no prototypes. Give it a `target`, or cluster.",
            code="no_target",
            model=view.name,
        )
    return view.shown.prototypes
