"""What is stored to explain a model and to measure drift. No score depends on it."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from kinwise.engine.data.levels import Ignoring
from kinwise.learn import calibration, drift, held_out
from kinwise.learn.explain import background, cases, importances, maps, traits
from kinwise.learn.explain.values import Raw, source_field
from kinwise.model.format.arrays import Count, Floats, Indices, Values, array_of, between
from kinwise.model.format.attributes import Attribute, Encoder, Rows, can_show
from kinwise.model.format.features import Own, Summary
from kinwise.model.format.networks import MODELS_ENCODER, MOST_NETWORKS, Blend, Prototypes
from kinwise.model.format.parts import Builder, Part
from kinwise.model.format.question import Input, Names
from kinwise.model.format.rules import ANY, EXAMPLES, OUTPUTS, SOME, SORTED, encoded_by, shape, within
from kinwise.tables.values import Scalar


class Background(Part, tag="background", builds=background.Background):
    encoders: Annotated[tuple[Encoder, ...], Field(max_length=MOST_NETWORKS + 2)]
    rows: Annotated[tuple[Rows, ...], shape("encoders")]
    positions: Annotated[Indices, shape(SOME), within(EXAMPLES)]
    seed: Count

    def is_consistent(self, built: Any, builder: Builder) -> bool:
        """It has rows for all the encoders that scoring reads, and only for those of the root."""
        networks = builder.model.networks
        read = [builder.model.attributes.encoder, *(networks.encoders if isinstance(networks, Blend) else ())]
        return set(map(id, read)) <= set(map(id, self.encoders)) and all(
            not encoder.path and encoder.encodes(rows) and len(rows) == len(self.positions)
            for encoder, rows in zip(self.encoders, self.rows, strict=True)
        )


class Cases(Part, tag="precedents", builds=cases.Cases):
    rows: Annotated[Rows, shape(EXAMPLES), encoded_by(MODELS_ENCODER)]
    owners: Annotated[Indices | None, shape(EXAMPLES), within("model.owners")]
    gaps: Annotated[np.ndarray, array_of(np.float32, bounds=(-np.inf, np.inf)), shape(SOME), SORTED]


class Estimates(Part, tag="estimates", builds=calibration.Estimates):
    values: Annotated[Floats, shape(SOME, OUTPUTS)]
    interval: Annotated[Floats | None, shape("values", 2)]


class HeldOut(Part, tag="held_out", builds=held_out.HeldOut):
    positions: Annotated[Indices, shape("estimates.values"), within(EXAMPLES)]
    estimates: Estimates
    baseline: Annotated[Floats, shape("positions", OUTPUTS)]


class Importance(Part, tag="importance", builds=importances.Importance):
    attribute: Attribute
    importance: float


class Trait(Part, tag="trait", builds=traits.Trait):
    attribute: Attribute
    field: Input | None
    value: Raw
    typical: Raw
    feature: Own | Summary | None
    share: Annotated[float, Field(ge=0, le=1)] | None

    def is_consistent(self, built: traits.Trait, builder: Builder) -> bool:
        is_read = self.feature is None or self.feature.gives(builder.nodes[()]) in ("numbers", "labels")
        return is_read and can_show(built.field, self.value) and can_show(built.field, self.typical)


class Explanations(Part, tag="explanations"):
    prototypes: Prototypes
    prototype_rows: Annotated[tuple[dict[str, Scalar | None], ...], shape("prototypes.positions")]
    background: Background
    cases: Cases
    held_out: HeldOut | None
    importances: tuple[Importance, ...]
    traits: tuple[tuple[Trait, ...], ...]

    def is_consistent(self, built: Any, builder: Builder) -> bool:
        return len(self.traits) in (0, len(self.prototypes.positions))


class Map(Part, tag="map", builds=maps.Map):
    positions: Annotated[Indices, shape(ANY), within(EXAMPLES), SORTED]
    points: Annotated[Floats, shape("positions", 2)]


class Bins(Part, tag="bins", builds=drift.Bins):
    feature: Own | Summary
    edges: Annotated[Values | None, shape(ANY), SORTED]
    levels: Names
    seen: Names | None
    ignoring: Ignoring

    def is_consistent(self, built: Any, builder: Builder) -> bool:
        gives = self.feature.gives(builder.nodes[()])
        return gives in ("labels", "words") if self.edges is None else gives == "numbers" and self.seen is None


class Tally(Part, tag="bin_counts", builds=drift.Tally):
    counts: Annotated[Indices, shape(SOME)]
    typical: Raw


class Drift(Part, tag="drift", builds=drift.Reference):
    positions: Annotated[Indices, shape(SOME), within(EXAMPLES)]
    bins: tuple[Bins, ...]
    tallies: Annotated[tuple[Tally, ...], shape("bins")]

    def is_consistent(self, built: drift.Reference, builder: Builder) -> bool:
        """Each row is counted once, in one of a feature's own bins, the one for the rest, or that for no value."""
        return all(
            len(tally.counts) == len(bins.levels if bins.edges is None else bins.edges) + 2
            and between(tally.counts, 0, len(self.positions))
            and tally.counts.sum() == len(self.positions)
            and can_show(source_field(builder.nodes[()], bins.feature), tally.typical)
            for bins, tally in zip(built.bins, built.tallies, strict=True)
        )
