"""A model's prototypes, and their members."""

from typing import Any

import numpy as np

from kinwise.errors import InvalidInput, NotFound
from kinwise.learn.protocol import Prototypes
from kinwise.model.deleted_rows import keys_now
from kinwise.services.attributes import named, shown_value
from kinwise.services.paging import page_of
from kinwise.services.queries.serving.served_model import ServedModel, shown_key
from kinwise.tables.keys import key_from_query
from kinwise.tables.rows import rows_by_key
from kinwise_schemas.common import Page
from kinwise_schemas.explanations import Trait
from kinwise_schemas.queries import AttributeWeight, Member, Prototype


def prototypes(served: ServedModel, *, limit: int = 100, cursor: str | None = None) -> Page[Prototype]:
    """List the prototypes, the one with the most members first."""
    model, held = served.shown, _prototypes_of(served)
    regions, targets = held.regions[served.present], model.targets[served.present]
    sizes = np.bincount(regions, minlength=len(held.positions))
    agreeing = np.bincount(regions, targets == held.labels[regions], minlength=len(sizes))
    names = [named(attribute) for node in model.measure.encoder.walk() for attribute in node.attributes]
    identities = prototype_identities(served)
    page = page_of(sorted(identities, key=lambda i: -sizes[i]), limit, cursor)

    def describe(i: int) -> Prototype:
        weights = held.weights[i if len(held.weights) > 1 else 0]
        return Prototype(
            **identities[i],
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
    served: ServedModel, key: list[str], *, at: str | None = None, limit: int = 100, cursor: str | None = None
) -> Page[Member]:
    """List the training examples of one prototype, in key order. `at` tells apart prototypes of the same row."""
    model, held = served.model, _prototypes_of(served)
    number = _find_prototype(
        served, shown_key(key_from_query(served.root, key)), None if at is None else served.at(at).time
    )
    region = np.flatnonzero((held.regions == number) & served.present).tolist()
    # A table with no key is trained on in order of its values.
    page = page_of(region if served.root.primary_key else sorted(region, key=model.keys.__getitem__), limit, cursor)
    keys = keys_now(model, served.root, page.items)
    rows = rows_by_key(served.snapshot, served.root, keys) if served.fits else [None] * len(keys)
    items = [
        Member(**identity, label=model.outcome.shown(model.targets[position]), row=row)
        for identity, position, row in zip(served.identities(page.items), page.items, rows, strict=True)
    ]
    return Page(items=items, total=page.total, next=page.next)


def prototype_identities(served: ServedModel) -> dict[int, dict[str, Any]]:
    """Return the `key` and `at` that show each prototype, by its number. One with no member left has none."""
    positions = _prototypes_of(served).positions
    numbers = np.flatnonzero(served.present[positions])
    return dict(zip(numbers.tolist(), served.identities(positions[numbers]), strict=True))


def _find_prototype(served: ServedModel, key: Any, time: str | None) -> int:
    """Return the number of the only prototype with this key and, if one is given, this cut-off."""
    identities = prototype_identities(served).items()
    found = {each["at"]: i for i, each in identities if each["key"] == key and time in (None, each["at"])}
    if len(found) > 1:
        detail = f"The row {key!r} is a prototype at several cut-offs. Give `at`, one of {list(found)!r}."
        raise InvalidInput(detail, code="ambiguous_prototype", key=key)
    if not found:
        raise NotFound(
            f"Model {served.name!r} has no prototype with the key {key!r}{f' at {time}' if time else ''}. "
            f"GET /v1/models/{served.name}/prototypes lists them.",
            code="unknown_prototype",
            key=key,
        )
    return min(found.values())


def _prototypes_of(served: ServedModel) -> Prototypes:
    if served.shown.prototypes is None:
        raise served.no_target("has no prototypes")
    return served.shown.prototypes
