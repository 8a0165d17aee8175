"""The stored attributes: how examples are encoded, encoded rows, and measures. Kernels read these unchecked."""

from functools import cached_property
from itertools import accumulate
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from kinwise.engine.data import forest, rows
from kinwise.engine.data import shape as nodes
from kinwise.engine.data.levels import Ignoring
from kinwise.engine.data.shape import Node
from kinwise.engine.features import encoder, scales
from kinwise.engine.kernels.similarity import EQUAL, TABLE
from kinwise.engine.measures import landmarks, measure, similarity, trees
from kinwise.learn.explain.values import source_field
from kinwise.model.format.arrays import (
    Count,
    Flags,
    Floats,
    Indices,
    Positive,
    Shares,
    Singles,
    Values,
    Weights,
    array_of,
    between,
)
from kinwise.model.format.features import Feature, Gives, field_gives
from kinwise.model.format.parts import Builder, Part
from kinwise.model.format.question import Names
from kinwise.model.format.rules import ANY, SOME, SORTED, Rule, divides, encoded_by, shape, within
from kinwise_schemas.models import SetDistance

# The most that a request may ask for. Matching two sets takes its square.
_MAX_SET_SIZE = 4096
# The days from 1970 that a reply can show as a date, those of the years 1 to 9999.
DAYS = (-719_162, 2_932_897)

OF_ROOT = Rule(lambda part, _: part.path == () and part.first == 0, "is not the root's")


class Attribute(Part, tag="attribute", builds=nodes.Attribute):
    name: str
    kind: nodes.FieldKind | Literal["set"]
    path: Names
    column: str | None
    summary: str | None
    level: str | None
    window: str | None


class Bags(Part, tag="word_bags", builds=forest.Bags):
    words: Annotated[Indices, shape(ANY)]
    offsets: Annotated[Indices, divides("words")]

    def __len__(self) -> int:
        return len(self.offsets) - 1


class Sets(Part, tag="sets", builds=forest.Sets):
    offsets: Annotated[Indices, divides("rows")]
    index: Annotated[Indices, shape(ANY), within("count")]
    rows: "Rows"

    @property
    def count(self) -> int:
        return len(self.offsets) - 1

    def __len__(self) -> int:
        return len(self.index)


class Rows(Part, tag="rows", builds=rows.Rows):
    guarded: Annotated[Flags, shape(ANY)]
    origin: Annotated[Indices, shape(ANY)]
    values: Annotated[Singles, shape("origin", "guarded")]
    texts: tuple[Bags, ...]
    sets: tuple[Sets, ...]

    def __len__(self) -> int:
        return len(self.origin)

    def is_consistent(self, built: Any, builder: Builder) -> bool:
        return {*map(len, self.texts), *map(len, self.sets)} <= {len(self)}


class Landmarks(Part, tag="landmarks", builds=landmarks.Landmarks):
    trail: Annotated[tuple[Count, ...], shape(SOME)]
    encoder: "Encoder"
    rows: Annotated[Rows, shape(SOME), encoded_by("encoder")]
    weights: Annotated[Weights, shape("rows", "encoder.end")]


class Nearest(Part, tag="landmark_distance", builds=landmarks.Nearest):
    landmarks: Landmarks
    position: Annotated[int, within("landmarks.rows")]
    label: str
    column: Attribute | None

    def gives(self, node: Node) -> Gives:
        for position in self.landmarks.trail:
            node = node.sets[position]
        return "numbers" if node.path == self.landmarks.encoder.path else None


class NumberScale(Part, tag="number_scale", builds=scales.NumberScale):
    low: float
    high: float
    typical: float
    knots: Annotated[Values | None, shape(SOME), SORTED]
    heights: Annotated[Shares | None, shape("knots")]
    fills: bool


class LevelScale(Part, tag="level_scale", builds=scales.LevelScale):
    levels: Names
    ignoring: Ignoring


def can_show(field: nodes.Field | None, value: float | str | None) -> bool:
    """Whether a reply can turn a number in this field's units back into a level or a date."""
    if field is None or not isinstance(value, float):
        return True
    if field.kind == "ordinal":
        return 0 <= value < len(field.levels)
    return field.kind != "datetime" or field.is_age or DAYS[0] <= value <= DAYS[1] + 1


class Recipe(Part, tag="recipe", builds=encoder.Recipe):
    set_distance: SetDistance
    paper: bool
    ranked: bool
    max_set_size: Annotated[int, Field(ge=1, le=_MAX_SET_SIZE)]
    seed: Count


class MatchedSet(Part, tag="matched_set", builds=encoder.MatchedSet):
    position: Count
    attribute: Count
    share: Annotated[float, Field(gt=0, le=1)]
    encoder: "Encoder"


class Encoder(Part, tag="encoder", builds=encoder.Encoder, renamed={"path": "node.path"}):
    """Its node is not stored: it is the plan's node at `path`."""

    path: Names
    recipe: Recipe
    features: tuple[Feature | Nearest, ...]
    scales: Annotated[tuple[NumberScale | LevelScale, ...], shape("features")]
    texts: tuple[Count, ...]
    sets: tuple[MatchedSet, ...]
    first: Count

    @cached_property
    def width(self) -> int:
        return len(self.features) + len(self.texts) + len({each.attribute for each in self.sets})

    @cached_property
    def end(self) -> int:
        """Where the weights of this node and of all below it end."""
        return self.sets[-1].encoder.end if self.sets else self.first + self.width

    def encodes(self, rows: Rows) -> bool:
        sizes = len(self.features), len(self.texts), len(self.sets)
        return sizes == (len(rows.guarded), len(rows.texts), len(rows.sets)) and all(
            matched.encoder.encodes(sets.rows) for matched, sets in zip(self.sets, rows.sets, strict=True)
        )

    def make(self, fields: dict[str, Any], builder: Builder) -> encoder.Encoder:
        return super().make({"node": builder.nodes[fields.pop("path")]} | fields, builder)

    def is_consistent(self, built: encoder.Encoder, builder: Builder) -> bool:
        node = built.node
        for feature, scale in zip(self.features, self.scales, strict=True):
            if isinstance(scale, LevelScale):
                fits = feature.gives(node) == "labels" and len(scale.levels) > 0
            else:
                field = source_field(node, builder.build(feature))
                fits = feature.gives(node) == "numbers" and can_show(field, scale.typical)
            if not fits:
                return False
        return all(field_gives(node, field) == "words" for field in self.texts) and (
            not self.sets or self._matches(node)
        )

    def _matches(self, node: Node) -> bool:
        """Each of the node's sets is matched once. They are its last attributes, and their weights follow its own."""
        below = [each.encoder for each in self.sets]
        firsts = accumulate((each.end - each.first for each in below), initial=self.first + self.width)
        return (
            [(each.position, each.encoder.path) for each in self.sets] == list(enumerate(n.path for n in node.sets))
            and {each.attribute for each in self.sets} == set(range(len(self.features) + len(self.texts), self.width))
            and [each.first for each in below] == list(firsts)[:-1]
            and all(each.recipe.set_distance != encoder.PROFILE for each in below)
        )


class Weighted(Part, tag="weighted_distance", builds=measure.Weighted):
    encoder: Annotated[Encoder, OF_ROOT]
    weights: Annotated[Weights, shape("encoder.end")]


class LocallyWeighted(Part, tag="locally_weighted_distance", builds=measure.LocallyWeighted):
    encoder: Annotated[Encoder, OF_ROOT]
    prototypes: Annotated[Rows, shape(SOME), encoded_by("encoder")]
    weights: Annotated[Weights, shape("prototypes", "encoder.end")]


class Trees(Part, tag="trees", builds=trees.Trees):
    columns: Annotated[Indices, shape(SOME)]
    roots: Annotated[Indices, shape(SOME), within("columns")]
    thresholds: Annotated[Singles, shape("columns")]
    gaps_left: Annotated[Flags, shape("columns")]
    children: Annotated[Indices, shape("columns")]

    def is_consistent(self, built: Any, builder: Builder) -> bool:
        """Each way leads on within its own tree, so it ends."""
        sizes, nodes = np.diff(self.roots, append=len(self.columns)), np.arange(len(self.columns))
        if self.roots[0] or sizes.min() < 1:
            return False
        leads_on = (self.children > nodes) & (self.children < np.repeat(self.roots + sizes - 1, sizes))
        return bool(np.where(self.columns == -1, self.children == 0, leads_on).all())

    def reads(self, encoder: Encoder) -> bool:
        return len(encoder.features) > 0 and between(self.columns, -1, len(encoder.features) - 1)


class Likeness(Part, tag="distance_with_trees", builds=trees.Likeness):
    encoder: Annotated[Encoder, OF_ROOT]
    weights: Annotated[Weights, shape("encoder.end")]
    trees: Trees
    share: Annotated[float, Field(ge=0, le=1)]
    factors: Annotated[Weights, shape("encoder.features")]

    def is_consistent(self, built: Any, builder: Builder) -> bool:
        return self.trees.reads(self.encoder)


class Curve(Part, tag="similarity_curve", builds=similarity.SimilarityCurve):
    alpha: Positive
    beta: Positive
    a: Positive


class Similarity(Part, tag="similarity", builds=similarity.SnnSimilarity, renamed={"curve": "shape"}):
    encoder: Annotated[Encoder, OF_ROOT]
    curve: Curve
    weights: Annotated[Weights, shape("encoder.end")]
    shares: Annotated[Shares, shape("encoder.width")]
    means: Annotated[Floats, shape("encoder.width")]
    forms: Annotated[Indices, shape("encoder.features"), within(TABLE + 1)]
    constants: Annotated[Values, shape("forms", 6)]
    tables: Annotated[np.ndarray, array_of(np.float32), shape(ANY)]
    table_starts: Annotated[Indices, divides("tables")]

    def is_consistent(self, built: Any, builder: Builder) -> bool:
        """Each column's table has the size that its constants say. One with no share is never read."""
        sizes, tabled, used = self.constants[:, 5], self.forms >= EQUAL, self.shares[: len(self.forms)] > 0
        cells = np.diff(self.table_starts)
        return (
            np.array_equal(cells, np.where(self.forms == TABLE, sizes**2, sizes))
            and np.array_equal(sizes, np.where(tabled, np.maximum(sizes // 1, 1), 0))
            and between(self.constants[used], 0, np.inf)
            and between(self.means, 0, np.inf)
            and between(self.tables[np.repeat(used, cells)], 0, 1)
        )


class Dissimilarity(Part, tag="dissimilarity", builds=measure.Dissimilarity):
    similarity: Similarity

    @property
    def encoder(self) -> Encoder:
        return self.similarity.encoder


Measure = Weighted | Likeness | LocallyWeighted | Dissimilarity
