"""What sets the members of a segment apart from all other examples."""

from dataclasses import dataclass

import numpy as np

from kinwise.engine.arrays import Flags, Floats, Indices, sample
from kinwise.engine.data.forest import Forest
from kinwise.engine.data.shape import Attribute, Field
from kinwise.engine.features.encoder import PROFILE, Encoder, Recipe, learn_encoder
from kinwise.engine.features.scales import LevelScale
from kinwise.engine.features.summaries import Own, values_of
from kinwise.engine.threads import checkpoint
from kinwise.learn.explain.values import Raw, source_field
from kinwise.learn.protocol import Training

_TRAITS = 5  # The columns that describe a segment: few enough to read.
# Members of each segment, and others, that are compared.
_SAMPLE = 1000
# In standard deviations of the two groups together.
_FAINTEST = 0.3


@dataclass(frozen=True)
class Trait:
    """The members' median or telling level, and the others' median or most frequent level."""

    attribute: Attribute
    field: Field | None
    value: Raw
    typical: Raw


def traits_of(encoder: Encoder, training: Training, regions: Indices, count: int) -> tuple[tuple[Trait, ...], ...]:
    """For each segment, the columns in which it differs most, each by the attribute that differs most."""
    rng = training.rng("traits")
    if encoder.recipe.set_distance != PROFILE:
        encoder = learn_encoder(training.forest, training.rows, Recipe())
    found = []
    for region in range(count):
        checkpoint()
        members, others = (sample(training.rows[(regions == region) == side], _SAMPLE, rng) for side in (True, False))
        inside = np.arange(len(members) + len(others)) < len(members)
        found.append(_traits(encoder, training.forest, np.append(members, others), inside) if len(others) else ())
    return tuple(found)


def _traits(encoder: Encoder, forest: Forest, rows: Indices, inside: Flags) -> tuple[Trait, ...]:
    contrasts = []
    for attribute, feature, scale in zip(encoder.attributes, encoder.features, encoder.scales, strict=False):
        if isinstance(scale, LevelScale):
            assert isinstance(feature, Own)
            strength, value, typical = _of_levels(
                scale.encode(forest.labels(feature.field, rows)), scale.levels, inside
            )
        else:
            numbers = values_of(forest, feature, rows)
            strength, value, typical = _of_numbers(numbers, np.clip(scale.encode(numbers), -1, 2), inside)
        if strength > _FAINTEST and value != typical:
            contrasts.append((strength, Trait(attribute, source_field(encoder.node, feature), value, typical)))
    by_column: dict[object, Trait] = {}
    for _, trait in sorted(contrasts, key=lambda each: -each[0]):
        by_column.setdefault((trait.attribute.path, trait.attribute.column), trait)
    return tuple(by_column.values())[:_TRAITS]


def _of_levels(encoded: Floats, names: tuple[str, ...], inside: Flags) -> tuple[float, Raw, Raw]:
    present, codes = np.unique(np.where(encoded < len(names), encoded, -1).astype(np.int64), return_inverse=True)
    levels = [None if code < 0 else names[code] for code in present]
    ours, theirs = (np.bincount(codes[side], minlength=len(levels)) / side.sum() for side in (inside, ~inside))
    # Ties go by spelling, because codes follow the order of the file.
    order = np.array(sorted(range(len(levels)), key=lambda level: levels[level] or ""))
    best, usual = order[(ours - theirs)[order].argmax()], order[theirs[order].argmax()]
    return _share_contrast(ours[best], theirs[best]), levels[best], levels[usual]


def _of_numbers(numbers: Floats, scaled: Floats, inside: Flags) -> tuple[float, Raw, Raw]:
    known = np.isfinite(numbers)
    sides = inside & known, ~inside & known
    shares = known[inside].mean(), known[~inside].mean()
    value, typical = (
        float(np.sort(numbers[side])[side.sum() // 2]) if share >= 0.5 else None
        for side, share in zip(sides, shares, strict=True)
    )
    if value is None or typical is None:
        return _share_contrast(*shares), value, typical
    ours, theirs = (scaled[side] for side in sides)
    return _contrast(ours.mean() - theirs.mean(), ours.var() + theirs.var()), value, typical


def _share_contrast(ours: float, theirs: float) -> float:
    return _contrast(ours - theirs, ours * (1 - ours) + theirs * (1 - theirs))


def _contrast(gap: float, variances: float) -> float:
    """The gap between two means, over the deviation of an equal mix of both groups: from 0 to 2."""
    return float(abs(gap) / (np.sqrt(variances / 2 + gap**2 / 4) or 1))
