"""A model's prototypes, and their members."""

from typing import Any

import numpy as np

from kinwise.engine.features.encoder import Encoder
from kinwise.errors import InvalidInput, NotFound
from kinwise.learn.explain import traits
from kinwise.learn.explain.values import attribute_at
from kinwise.learn.protocol import Prototypes
from kinwise.model.deleted_rows import keys_now
from kinwise.model.trained import Trained
from kinwise.model.wording.labels import Labels
from kinwise.model.wording.names import quoted
from kinwise.services.attributes import named, named_at, shown_value
from kinwise.services.paging import page_of
from kinwise.services.queries.serving.served_model import ServedModel, shown_key
from kinwise.tables.keys import key_from_query
from kinwise.tables.rows import rows_by_key
from kinwise_schemas.common import Page
from kinwise_schemas.explanations import Trait
from kinwise_schemas.prototypes import AttributeWeight, Member, Prototype


def prototypes(served: ServedModel, *, limit: int = 100, cursor: str | None = None) -> Page[Prototype]:
    """List the prototypes, the one with the most members first."""
    model, held = served.shown, _prototypes_of(served)
    regions, targets = held.regions[served.present], model.targets[served.present]
    sizes = np.bincount(regions, minlength=len(held.positions))
    agreeing = np.bincount(regions, targets == held.labels[regions], minlength=len(sizes))
    names = [_weighed(model.labels, node, k) for node in model.measure.encoder.walk() for k in range(node.width)]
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
            distinctive=[_trait(model, each) for each in (model.traits[i] if model.traits else ())],
        )

    return Page(items=list(map(describe, page.items)), total=page.total, next=page.next)


def _weighed(labels: Labels, encoder: Encoder, k: int) -> dict[str, Any]:
    """Each indicator of a column has a weight of its own, so it is named with its level."""
    found, attribute = named_at(labels, encoder, k), encoder.attributes[k]
    if (attribute.kind == "boolean" and attribute != attribute_at(encoder, k)) or attribute.summary == "missing":
        found["name"] += f" being {'missing' if attribute.level is None else quoted(attribute.level)}"
    return found | {"attribute": attribute.name, "summary": attribute.summary, "level": attribute.level}


def _trait(model: Trained, trait: traits.Trait) -> Trait:
    value, typical = shown_value(trait.field, trait.value), shown_value(trait.field, trait.typical)
    sentences = model.sentences(trait.attribute, "others")
    return Trait(
        **named(trait.attribute, sentences.label), text=sentences.of(value, typical), value=value, typical=typical
    )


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
