"""A model's prototypes, and their members."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from kinwise.engine.data.shape import Field
from kinwise.engine.features.derived import Indicator, MissingIndicator
from kinwise.engine.features.encoder import Encoder
from kinwise.engine.features.scores import Score
from kinwise.engine.features.summaries import Own
from kinwise.engine.measures.landmarks import Nearest
from kinwise.errors import InvalidInput, NotFound
from kinwise.learn.explain import traits
from kinwise.learn.explain.values import Raw, attribute_at, decoded, feature_at
from kinwise.learn.protocol import Prototypes
from kinwise.model.deleted_rows import keys_now
from kinwise.model.segment_names import sentences_of
from kinwise.model.trained import Trained
from kinwise.model.wording.labels import Labels
from kinwise.model.wording.names import quoted
from kinwise.services.attributes import named, named_at, shown_value, value_field
from kinwise.services.paging import page_of
from kinwise.services.queries.serving.served_model import ServedModel, shown_key
from kinwise.services.queries.serving.stored_rows import trained_passing
from kinwise.tables.keys import key_from_query
from kinwise.tables.rows import rows_by_key
from kinwise_schemas.common import Condition, Page
from kinwise_schemas.explanations import Trait
from kinwise_schemas.prototypes import LISTED_WEIGHTS, AttributeWeight, Member, Prototype, PrototypePage
from kinwise_schemas.segments import Segment

_HAIR = 0.011  # Days: as far as single precision moves a date of a long range from its midnight.


def prototypes(
    served: ServedModel,
    segments: Sequence[Segment],
    *,
    limit: int = 100,
    cursor: str | None = None,
    weights: int = LISTED_WEIGHTS,
) -> PrototypePage:
    """List the prototypes, the one with the most members first, each with its largest `weights`."""
    cards = _Cards(served, segments)
    page = page_of(sorted(cards.identities, key=lambda i: -cards.sizes[i]), limit, cursor)
    items, held = [cards.of(i, weights) for i in page.items], _prototypes_of(served)
    is_local = bool((held.weights != held.weights[0]).any())
    return PrototypePage(items=items, total=page.total, next=page.next, local_weights=is_local)


def prototype(served: ServedModel, segments: Sequence[Segment], key: list[str], *, at: str | None = None) -> Prototype:
    return _Cards(served, segments).of(_find_prototype(served, key, at), None)


class _Cards:
    """Describes a model's prototypes, by their numbers."""

    def __init__(self, served: ServedModel, segments: Sequence[Segment]) -> None:
        self._model, self._held, self._segments = served.shown, _prototypes_of(served), segments
        regions, targets = self._held.regions[served.present], self._model.targets[served.present]
        self.sizes = np.bincount(regions, minlength=len(self._held.positions))
        self._agreeing = np.bincount(regions, targets == self._held.labels[regions], minlength=len(self.sizes))
        self.identities = prototype_identities(served)
        self._places = [(node, k) for node in self._model.measure.encoder.walk() for k in range(node.width)]
        self._named = cache(lambda n: _weighed(self._model.labels, *self._places[n]))

    def of(self, i: int, most_weights: int | None) -> Prototype:
        model, held, size = self._model, self._held, self.sizes[i]
        weights = held.weights[i if len(held.weights) > 1 else 0]
        shares = weights / (weights.sum(dtype=np.float64) or 1)
        return Prototype(
            **self.identities[i],
            label=model.outcome.shown(held.labels[i]),
            name=self._segments[i].name if self._segments else None,
            size=size,
            purity=self._agreeing[i] / size if model.outcome.task == "classification" and size else None,
            weights=[
                AttributeWeight(**self._named(n), weight=weights[n], share=shares[n], value=self._value(i, n))
                for n in np.argsort(-weights, kind="stable")[:most_weights].tolist()
            ],
            attributes=np.count_nonzero(weights),
            row=model.prototype_rows[i],
            distinctive=[_trait(model, each) for each in (model.traits[i] if model.traits else ())],
        )

    def _value(self, i: int, n: int) -> Raw:
        """The value of attribute n, as training saw it in the row that shows prototype i."""
        (encoder, k), model = self._places[n], self._model
        assert model.cases is not None
        if encoder.node.path or (feature := feature_at(encoder, k)) is None:
            return None
        encoded = model.cases.rows.values[self._held.positions[i]]

        def read(k: int) -> Raw:
            # A range beyond the largest number cannot be decoded.
            with np.errstate(invalid="ignore"):
                return decoded(encoder.scales[k], encoded[k])

        if k < len(encoder.features) and isinstance(encoder.features[k], Indicator | MissingIndicator):
            return "true" if read(k) else "false"
        field = value_field(encoder, k)
        if isinstance(feature, Own) and field and not (field.path or field.is_age):
            # The row has all the digits, and the texts.
            own = model.prototype_rows[i].get(field.column)
            return str(own).lower() if isinstance(own, bool) else own
        if k >= len(encoder.features) or isinstance(encoder.features[k], Score | Nearest):
            return None
        # Where a missing number is encoded as the typical one, its indicator tells.
        gap = MissingIndicator(feature.field) if isinstance(feature, Own) else None
        return None if gap in encoder.features and read(encoder.features.index(gap)) else _shown(field, read(k))


def _shown(field: Field | None, value: Raw) -> Raw:
    """An ordinal's rank is whole again, and a time is no finer than its encoding."""
    if field and isinstance(value, float) and field.kind in ("ordinal", "datetime") and not field.is_age:
        value = float(round(value)) if field.kind == "ordinal" or abs(value - round(value)) < _HAIR else value
    return shown_value(field, value)


def _weighed(labels: Labels, encoder: Encoder, k: int) -> dict[str, Any]:
    """Each indicator of a column has a weight of its own, so it is named with its level."""
    found, attribute = named_at(labels, encoder, k), encoder.attributes[k]
    if (attribute.kind == "boolean" and attribute != attribute_at(encoder, k)) or attribute.summary == "missing":
        found["name"] += f" being {'missing' if attribute.level is None else quoted(attribute.level)}"
    return found | {"attribute": attribute.name, "summary": attribute.summary, "level": attribute.level}


def _trait(model: Trained, trait: traits.Trait) -> Trait:
    value, typical = shown_value(trait.field, trait.value), shown_value(trait.field, trait.typical)
    sentences = sentences_of(model, trait)
    text = sentences.of(value, typical)
    return Trait(**named(trait.attribute, sentences.label), text=text, value=value, typical=typical, share=trait.share)


def members(
    served: ServedModel,
    key: list[str],
    *,
    at: str | None = None,
    where: Sequence[Condition] = (),
    limit: int = 100,
    cursor: str | None = None,
) -> Page[Member]:
    """List the training examples of one prototype, in key order. `at` tells apart prototypes of the same row."""
    model, held = served.model, _prototypes_of(served)
    number = _find_prototype(served, key, at)
    present = np.flatnonzero((held.regions == number) & served.present)
    region = present[trained_passing(served, present, where)].tolist()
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


def _find_prototype(served: ServedModel, parts: list[str], at: str | None) -> int:
    """Return the number of the only prototype with this key and, if one is given, this cut-off."""
    key, time = shown_key(key_from_query(served.root, parts)), None if at is None else served.at(at).time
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
