"""The stored networks, which score examples, and the heads, which turn scores into probabilities or intervals."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from kinwise.learn import calibration, intervals, knn, protocol, ridge, segments
from kinwise.learn.auto import network
from kinwise.learn.papers import classifier, snn
from kinwise.model.format.arrays import LARGEST_SINGLE, Floats, Indices, Positive, Shares, Singles, Weights, between
from kinwise.model.format.attributes import (
    OF_ROOT,
    Encoder,
    Likeness,
    LocallyWeighted,
    Measure,
    Rows,
    Similarity,
    Trees,
    Weighted,
)
from kinwise.model.format.parts import Builder, Part
from kinwise.model.format.rules import ANY, EXAMPLES, OUTPUTS, SOME, SORTED, Rule, divides, encoded_by, shape, within

MODELS_ENCODER = "model.attributes.encoder"
# Far more than any model has. A file could otherwise name one large network a million times.
MOST_NETWORKS = 64
# The most that a request may ask for.
_MOST_NEIGHBOURS = 1000

OWN_MEASURE = Rule(lambda measure, find: measure is find("model.attributes"), "is not the model's")
TARGETS = Rule(lambda values, find: find("model.are_targets")(values), "holds what is not a target")


class Prototypes(Part, tag="prototypes", builds=protocol.Prototypes):
    positions: Annotated[Indices, shape(SOME), within(EXAMPLES)]
    rows: Annotated[Rows, shape("positions"), encoded_by(MODELS_ENCODER)]
    labels: Annotated[Floats, shape("positions"), TARGETS]
    regions: Annotated[Indices, shape(EXAMPLES), within("positions")]
    weights: Annotated[Weights, shape(SOME, f"{MODELS_ENCODER}.end")]

    def is_consistent(self, built: Any, builder: Builder) -> bool:
        """With a row of weights for each, prototype i is measured by the model's row i."""
        return len(self.weights) == 1 or len(self.weights) == len(self.positions) == builder.model.owners


class Layer(Part, tag="layer", builds=ridge.Layer):
    weights: Annotated[Floats, shape(ANY, OUTPUTS)]
    bias: Annotated[Floats, shape(OUTPUTS)]


class Neurons(Part, tag="exponential_neurons", builds=network.Neurons):
    measure: Weighted
    gamma: Annotated[float, Field(ge=0, le=LARGEST_SINGLE)]


class Whole(Part, tag="dense_network", builds=network.Whole):
    neurons: Neurons
    layer: Layer
    rows: Annotated[Rows, shape("layer.weights"), encoded_by("encoder")]

    @property
    def encoder(self) -> Encoder:
        return self.neurons.measure.encoder


class Regional(Part, tag="regional_network", builds=network.Regional):
    neurons: Neurons
    rows: Annotated[Rows, encoded_by("encoder")]
    members: Annotated[Indices, shape(ANY), within("rows")]
    offsets: Annotated[Indices, divides("members")]
    centres: Annotated[Indices, shape(SOME), within("rows")]
    weights: Annotated[Floats, shape("members", OUTPUTS)]

    @property
    def encoder(self) -> Encoder:
        return self.neurons.measure.encoder

    def is_consistent(self, built: Any, builder: Builder) -> bool:
        return len(self.offsets) == len(self.centres) + 1


class Boosted(Part, tag="boosted_trees", builds=network.Boosted):
    encoder: Annotated[Encoder, OF_ROOT]
    trees: Trees
    steps: Annotated[Singles, shape("trees.columns", OUTPUTS)]
    start: Annotated[Singles, shape(OUTPUTS)]
    is_log: bool

    def is_consistent(self, built: Any, builder: Builder) -> bool:
        return self.trees.reads(self.encoder)


class Linear(Part, tag="linear_network", builds=network.Linear):
    encoder: Annotated[Encoder, OF_ROOT]
    layer: Layer

    def is_consistent(self, built: Any, builder: Builder) -> bool:
        return len(self.layer.weights) == len(self.encoder.features)


class Blend(Part, tag="blend", builds=network.Blend):
    measure: Annotated[Weighted | Likeness, OWN_MEASURE]
    networks: Annotated[tuple[Whole | Regional | Boosted | Linear, ...], Field(min_length=1, max_length=MOST_NETWORKS)]
    factors: Annotated[Floats, shape("networks")]
    centre: Annotated[Floats, shape(OUTPUTS)]

    @property
    def encoders(self) -> list[Encoder]:
        return [each.encoder for each in self.networks]


class Neighbours(Part, tag="nearest_neighbours", builds=knn.Neighbours):
    measure: Annotated[Weighted, OWN_MEASURE]
    rows: Annotated[Rows, shape(SOME), encoded_by("measure.encoder")]
    outputs: Annotated[Floats, shape("rows", OUTPUTS)]
    k: Annotated[int, Field(ge=1, le=_MOST_NEIGHBOURS)]
    places: Annotated[Indices | None, shape(EXAMPLES), within("rows")]


class Classifier(Part, tag="nearest_prototype", builds=classifier.Classifier, renamed={"positions": "sites"}):
    measure: Annotated[LocallyWeighted, OWN_MEASURE]
    positions: Annotated[Indices, shape("measure.prototypes"), within(EXAMPLES)]
    labels: Annotated[Indices, shape("positions"), within("classes")]
    classes: Annotated[int, Field(ge=2)]
    shares: Annotated[Shares | None, shape("positions", "classes")]
    blur: Positive

    def is_consistent(self, built: Any, builder: Builder) -> bool:
        return self.classes == builder.model.outputs and (self.shares is None or self.shares.min() > 0)


class Network(Part, tag="similarity_network", builds=snn.Network):
    similarity: Similarity
    positions: Annotated[Indices, shape(SOME), shape("layer.weights"), within(EXAMPLES)]
    leaders: Annotated[Rows, shape("positions"), encoded_by("similarity.encoder")]
    p: Positive
    layer: Layer

    def is_consistent(self, built: Any, builder: Builder) -> bool:
        return self.similarity is getattr(builder.model.attributes, "similarity", None)


class Segments(Part, tag="segments", builds=segments.Segments, renamed={"prototypes": "held"}):
    measure: Annotated[Measure, OWN_MEASURE]
    prototypes: Prototypes

    def is_consistent(self, built: Any, builder: Builder) -> bool:
        return len(self.prototypes.positions) == builder.model.outputs


class Softmax(Part, tag="softmax", builds=calibration.Softmax):
    slope: Positive
    biases: Annotated[Floats, shape(OUTPUTS)]


class Widening(Part, tag="interval_factors", builds=intervals.Widening):
    columns: Annotated[Indices, shape(ANY), within(f"{MODELS_ENCODER}.features")]
    thresholds: Annotated[Floats, shape("columns")]
    factors: Annotated[Floats, shape("columns")]


class Intervals(Part, tag="intervals", builds=intervals.Intervals, renamed={"spread": "widening"}):
    estimates: Annotated[Floats, shape(SOME), SORTED]
    radii: Annotated[Floats, shape("estimates")]
    spread: Widening
    sign: Literal[-1, 0, 1]

    def is_consistent(self, built: Any, builder: Builder) -> bool:
        return between(np.append(self.radii, self.spread.factors), 0, np.inf)


Networks = Blend | Neighbours | Classifier | Network | Segments
