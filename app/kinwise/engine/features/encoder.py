"""Encoders: which attributes there are and their scales, learnt from training rows and from no target."""

import itertools
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from hashlib import sha1

import numpy as np

from kinwise.engine.arrays import Flags, Floats, Indices, Singles, blocks, expand, indices
from kinwise.engine.data.forest import Bags, Forest, Labels, Sets
from kinwise.engine.data.levels import Ignoring, pairs_of, what_to_ignore
from kinwise.engine.data.rows import Rows
from kinwise.engine.data.shape import Attribute, Node, WeightRule
from kinwise.engine.features.derived import Indicator
from kinwise.engine.features.profiles import profile
from kinwise.engine.features.scales import LevelScale, NumberScale, learn_levels, learn_numbers
from kinwise.engine.features.summaries import Feature, Own, Summary, by_set, describe, values_of
from kinwise.engine.kernels.scales import transpose
from kinwise.engine.threads import checkpoint, parallel_map

PROFILE = "profile"
MAX_SET_SIZE = 256  # The rows of a set that matching reads by default. Its cost grows with the square of this.
# Values that one piece of work encodes.
_BLOCK = 2**22


@dataclass(frozen=True)
class Recipe:
    """How examples are to be compared. With `paper`, the sets that reference one key are one attribute."""

    set_distance: str = PROFILE
    paper: bool = False
    ranked: bool = False
    max_set_size: int = MAX_SET_SIZE
    seed: int = 0

    def scale_of(self, values: Floats, levels: int = 0) -> NumberScale | None:
        return learn_numbers(values, ranked=self.ranked, robust=not self.paper, levels=levels)


@dataclass(frozen=True)
class MatchedSet:
    """The node's set at `position`. It makes up `share` of the node's attribute number `attribute`."""

    position: int
    attribute: int
    share: float
    encoder: "Encoder"


@dataclass(frozen=True, eq=False)
class Encoder:
    """Turns one node of a forest into `Rows`.

    The node's attributes are its flat `features`, then its `texts`, then its matched `sets`. One vector holds the
    weights of all nodes, and this node's start at `first`.
    """

    node: Node
    recipe: Recipe
    features: tuple[Feature, ...]
    scales: tuple[NumberScale | LevelScale, ...]
    texts: tuple[int, ...]
    sets: tuple[MatchedSet, ...]
    first: int

    @cached_property
    def width(self) -> int:
        """The number of this node's attributes."""
        return len(self.features) + len(self.texts) + len({matched.attribute for matched in self.sets})

    @property
    def span(self) -> slice:
        """Where this node's weights lie in the vector of all."""
        return slice(self.first, self.first + self.width)

    @cached_property
    def attributes(self) -> tuple[Attribute, ...]:
        found = [describe(self.node, feature) for feature in (*self.features, *map(Own, self.texts))]
        for number in range(len(found), self.width):
            paths = [matched.encoder.node.path for matched in self.sets if matched.attribute == number]
            path = paths[0] if len(paths) == 1 else paths[0][:-1]
            found.append(Attribute(" + ".join(".".join(each) for each in paths), "set", path, None))
        return tuple(found)

    def walk(self) -> Iterator["Encoder"]:
        """This node and all below it, in the order of their weights."""
        yield self
        for matched in self.sets:
            yield from matched.encoder.walk()

    def weights(self, rules: Sequence[WeightRule] = ()) -> Singles:
        """The weights of all nodes: 1, times that of each rule that covers the attribute."""
        weights = np.ones(sum(encoder.width for encoder in self.walk()), np.float32)
        for encoder, rule in itertools.product(self.walk(), rules):
            covered = np.array([rule.covers(attribute, encoder.node.path) for attribute in encoder.attributes], bool)
            weights[encoder.span][covered] *= rule.weight
        return weights

    def with_features(self, forest: Forest, rows: Indices, features: Sequence[Feature]) -> "Encoder":
        """This encoder, which matches no sets, plus those numeric features that vary over these rows."""
        assert not self.sets

        @cache
        def ignoring(field: int) -> Ignoring:
            return what_to_ignore(forest.labels(field, rows).counts(), pairs_of(forest.node.fields[field]))

        # An indicator matches spellings as its whole column would.
        features = [replace(f, ignoring=ignoring(f.field)) if isinstance(f, Indicator) else f for f in features]
        return self._with_numbers((feature, values_of(forest, feature, rows)) for feature in features)

    def _with_numbers(self, columns: Iterable[tuple[Feature, Floats]]) -> "Encoder":
        new = {feature: scale for feature, values in columns if (scale := self.recipe.scale_of(values))}
        return replace(self, features=(*self.features, *new), scales=(*self.scales, *new.values()))

    def keeping(self, keep: Sequence[bool]) -> "Encoder":
        """This encoder, which matches no sets, with only some of its flat features."""
        assert not self.sets
        features = tuple(itertools.compress(self.features, keep))
        return replace(self, features=features, scales=tuple(itertools.compress(self.scales, keep)))

    def encode(self, forest: Forest, rows: Indices) -> Rows:
        values = np.empty((len(rows), len(self.features)), np.float32)

        def fill(block: slice) -> Flags:
            columns, some = np.empty(values[block].shape[::-1], np.float32), rows[block]
            for k, (feature, scale) in enumerate(zip(self.features, self.scales, strict=True)):
                columns[k] = _encode(forest, feature, scale, some)
            transpose(columns, values[block])
            return (columns.min(axis=1) < 0) | (columns.max(axis=1) > 1)

        outside = parallel_map(fill, blocks(len(rows), _BLOCK // max(len(self.features), 1)))
        guarded = np.any([np.zeros(len(self.features), bool), *outside], axis=0)
        texts = tuple(_bags(forest, field, rows) for field in self.texts)
        return Rows(values, guarded, rows, texts, tuple(self._encode_set(forest, each, rows) for each in self.sets))

    def _encode_set(self, forest: Forest, matched: MatchedSet, rows: Indices) -> Sets[Rows]:
        sets = forest.sets[matched.position]
        held, index = forest.held_by(matched.position, rows)
        members, offsets = _at_most(sets, held, self.recipe)
        return Sets(index, offsets, matched.encoder.encode(sets.rows, members))


def _encode(forest: Forest, feature: Feature, scale: NumberScale | LevelScale, rows: Indices) -> Floats:
    if isinstance(scale, NumberScale):
        return scale.encode(values_of(forest, feature, rows))
    assert isinstance(feature, Own)
    return scale.encode(forest.labels(feature.field, rows))


def _bags(forest: Forest, field: int, rows: Indices) -> Bags:
    def hash_all() -> Bags:
        bags, vocabulary = forest.words(field)
        hashes = indices([zlib.crc32(word.encode()) for word in vocabulary])[bags.words]
        owners = np.repeat(np.arange(len(bags.offsets) - 1), np.diff(bags.offsets))
        return Bags(hashes[np.lexsort((hashes, owners))], bags.offsets)

    return forest.remember(("bags", field), hash_all).take(forest.labels(field, rows).codes)


def _at_most(sets: Sets[Forest], held: Indices, recipe: Recipe) -> tuple[Indices, Indices]:
    """The rows that matching reads of each set: the latest, else a seeded sample."""
    sizes, stops = sets.sizes[held], sets.offsets[held + 1]
    members, offsets = expand(stops - np.minimum(sizes, recipe.max_set_size), stops)
    if not sets.rows.timed:
        for s in np.flatnonzero(sizes > recipe.max_set_size):
            chosen = np.random.default_rng([recipe.seed, sizes[s]]).choice(sizes[s], recipe.max_set_size, replace=False)
            members[offsets[s] : offsets[s + 1]] = stops[s] - sizes[s] + np.sort(chosen)
    return members, offsets


def learn_encoder(forest: Forest, rows: Indices, recipe: Recipe, first: int = 0) -> Encoder:
    """Learn the attributes and scales of these rows, and of the rows below that they reach. No other row is read."""
    checkpoint()
    own = learn_own_columns(forest, rows, recipe)
    if recipe.set_distance == PROFILE:
        return own._with_numbers(
            each for position in range(len(forest.sets)) for each in _telling_summaries(forest, position, rows, recipe)
        )
    groups = [child.referenced_key if recipe.paper else child.path for child in forest.node.sets]
    distinct = list(dict.fromkeys(groups))
    following = first + own.width + len(distinct)
    matched = []
    for position, (sets, group) in enumerate(zip(forest.sets, groups, strict=True)):
        members = sets.some_members(forest.held_by(position, rows)[0], recipe.seed)
        encoder = learn_encoder(sets.rows, members, recipe, following)
        following += sum(each.width for each in encoder.walk())
        matched.append(MatchedSet(position, own.width + distinct.index(group), 1 / groups.count(group), encoder))
    return replace(own, sets=tuple(matched), first=first)


def learn_own_columns(forest: Forest, rows: Indices, recipe: Recipe) -> Encoder:
    """As `learn_encoder`, for the node's own and looked-up columns alone."""
    flat: dict[Feature, NumberScale | LevelScale] = {}
    texts = []
    for position, field in enumerate(forest.node.fields):
        scale: NumberScale | LevelScale | None
        if field.kind == "text":
            if _bags(forest, position, rows).vary():
                texts.append(position)
            continue
        column = forest.gather(forest.columns[position], rows)
        if isinstance(column, Labels):
            scale = learn_levels(column, pairs_of(field))
        else:
            scale = recipe.scale_of(column, len(field.levels))
        if scale is not None:
            flat[Own(position)] = scale
    return Encoder(forest.node, recipe, tuple(flat), tuple(flat.values()), tuple(texts), (), 0)


def _telling_summaries(
    forest: Forest, position: int, rows: Indices, recipe: Recipe
) -> Iterator[tuple[Summary, Floats]]:
    """The summaries of one set that vary over these rows and repeat no other, with their values."""
    sets = forest.sets[position]
    index = forest.set_of(position, rows)
    held = np.unique(index)
    inner: list[Own | Summary] = [Own(field) for field in range(len(sets.rows.columns))]
    if sets.rows.sets:
        reached = sets.some_members(held, recipe.seed)
        for below in range(len(sets.rows.sets)):
            # Only which summaries vary is asked, so one row for each set will do.
            first = np.unique(sets.rows.set_of(below, reached), return_index=True)[1]
            inner += [summary for summary, _ in _telling_summaries(sets.rows, below, reached[first], recipe)]
    seen: set[bytes] = set()
    for summary in profile(forest, position, held, inner):
        checkpoint()
        values = by_set(forest, summary)[index]
        # Where sets have one row, its mean, minimum and maximum are one attribute, not three.
        fingerprint = sha1(values.data, usedforsecurity=False).digest()
        if fingerprint not in seen:
            seen.add(fingerprint)
            present = values[np.isfinite(values)]
            if len(present) and (present != present[0]).any():
                yield summary, values


def matching_work(forest: Forest, rows: Indices, max_set_size: int, *, owned: bool = False) -> float:
    """About how many attribute comparisons it takes to match the sets of two of these rows.

    A set that many rows share is matched once for all of them, unless each has `owned` weights to match it by.
    """
    work = 0.0
    for position, sets in enumerate(forest.sets if len(rows) else ()):
        held, index = forest.held_by(position, rows)
        sizes = np.minimum(sets.sizes[held], max_set_size)
        size = (sizes[index] if owned else sizes).sum() / len(rows)
        below = matching_work(sets.rows, sets.some_members(held), max_set_size) if sets.rows.sets else 0
        # Reducing a pair of sets, and a pair of their rows, costs about as much as this many columns.
        work += 100 + size**2 * (12 + len(sets.rows.columns) + below)
    return work
