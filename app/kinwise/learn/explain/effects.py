"""Effects: how far each term moves a scorer's output, on the way from the typical example to another.

The effects of a network add up to the difference of the two outputs, and a typical value has none. Outputs are
taken along a `direction` for each example, so that one number stands for a class against the others.
"""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from kinwise.engine.arrays import Floats, Indices, Singles, blocks, indices
from kinwise.engine.data.rows import Rows
from kinwise.engine.kernels import MISSING_GAP
from kinwise.engine.kernels.effects import add_turns, weighted_changes
from kinwise.engine.measures.distance import BLOCK_PAIRS, Side, structured_distances
from kinwise.engine.measures.measure import Examples, Measure
from kinwise.engine.threads import checkpoint
from kinwise.learn.auto.network import LARGEST_LOG, Blend, Boosted, Linear, Network, Regional, Whole
from kinwise.learn.explain.parts import distance_parts
from kinwise.learn.explain.terms import Terms
from kinwise.learn.knn import Neighbours
from kinwise.learn.papers import lfw_rnpc, snn
from kinwise.learn.protocol import Scorer
from kinwise.learn.segments import Segments

_WALKED = 5e5  # The distances that are read out for one example. It sets the number of orders that are walked.
_MOST_ORDERS = 16
_NEAR = 4  # Of nearest neighbours, those may vote that are among this many times k at the start, middle or end.
_IN_CACHE = 256  # The examples whose neurons' slopes are held at once.
_UNMOVED = 1e-6
_SILENT = -16.0  # A neuron's exponent is never lower.


class Source(Protocol):
    """One network, ready to be taken apart."""

    def starts(self, own: Indices) -> Floats:
        """Its outputs for the typical example: one row, or one for each example's place among the training's."""

    def effects(self, examples: Examples, own: Indices, directions: Floats) -> Floats:
        """The (examples, terms) effects."""


def through(link: Callable[[Floats], Floats], starts: Floats, effects: Floats) -> Floats:
    """Effects on link(start + their sum), for a link that rises. Each keeps its sign, and none outgrows the link.

    All that push up move as one, and so do all that push down. Each side has the mean of going first and second.

    >>> through(np.exp, np.zeros(1), np.log([[3.0, 0.5]])).round(2).tolist()
    [[1.5, -1.0]]
    """
    ups, downs = np.maximum(effects, 0), np.minimum(effects, 0)
    up, down = ups.sum(axis=1), downs.sum(axis=1)
    neither, only_up, only_down, both = (link(starts + each) for each in (0, up, down, up + down))
    rise, fall = (only_up - neither + both - only_down) / 2, (only_down - neither + both - only_up) / 2
    return ups * (rise / np.where(up > 0, up, 1))[:, None] + downs * (fall / np.where(down < 0, down, 1))[:, None]


class _Trees:
    """A split at which an example leaves the typical one's way has the change of the leaf that this way leads to."""

    def __init__(self, network: Boosted, terms: Terms) -> None:
        self._network, self._terms, trees = network, terms, network.trees
        nodes, forks = np.arange(len(trees.columns)), np.flatnonzero(trees.columns >= 0)
        values = terms.typical_rows[network.encoder].values[0, trees.columns[forks]]
        right = (values >= trees.thresholds[forks]) & ~((values > MISSING_GAP) & trees.gaps_left[forks])
        onwards, self._parents = nodes.copy(), np.full(len(nodes), -1)
        onwards[forks] = trees.children[forks] + right
        self._parents[trees.children[forks]] = self._parents[trees.children[forks] + 1] = forks
        ends = _followed(onwards)
        is_turn = (self._parents >= 0) & (onwards[self._parents] != nodes)
        self._turns = _followed(np.append(np.where(is_turn, nodes, self._parents), -1))[:-1]
        self._gains = network.steps[ends] - network.steps[ends[self._parents]]
        self._start = network.start + network.steps[ends[trees.roots]].sum(axis=0, dtype=np.float64)

    def starts(self, own: Indices) -> Floats:
        return (_amounts(self._start) if self._network.is_log else self._start)[None]

    def effects(self, examples: Examples, own: Indices, directions: Floats) -> Floats:
        network, out = self._network, np.zeros((len(examples), len(self._network.encoder.features)))
        along = np.ascontiguousarray(np.ones_like(directions) if network.is_log else directions, np.float32)
        side, nodes = examples.side(network.encoder), (self._turns, self._parents, network.trees.columns)
        for block in blocks(len(side), BLOCK_PAIRS // (4 * len(network.trees.roots))):
            add_turns(network.trees.leaves(side[block]), *nodes, self._gains, along[block], out[block])
        found = self._terms.summed(network.encoder, out)
        return directions[:, :1] * through(_amounts, self._start[:1], found) if network.is_log else found


def _followed(onwards: Indices) -> Indices:
    """Where each position ends up, if it goes onwards until it stays."""
    while not np.array_equal(further := onwards[onwards], onwards):
        onwards = further
    return onwards


def _amounts(logs: Floats) -> Floats:
    return np.exp(np.minimum(logs, LARGEST_LOG))


class _Line:
    def __init__(self, network: Linear, terms: Terms) -> None:
        self._network, self._terms = network, terms
        self._typical = network.inputs(terms.typical_rows[network.encoder].values[:1])

    def starts(self, own: Indices) -> Floats:
        return self._network.layer.apply(self._typical)

    def effects(self, examples: Examples, own: Indices, directions: Floats) -> Floats:
        network = self._network
        changes = network.inputs(examples.encoded(network.encoder).values) - self._typical
        return self._terms.summed(network.encoder, changes * (directions @ network.layer.weights.T))


def _typical_parts(measure: Measure, anchors: Side, typical: Rows) -> Singles:
    """The (anchors, attributes) terms of the distances to the typical example."""
    out = np.zeros((len(anchors), measure.encoder.width), np.float32)
    for block in blocks(len(anchors), BLOCK_PAIRS // max(out.shape[1], 1)):
        each = (distance_parts(measure, anchors[block], Side(typical, indices([n]))) for n in range(len(typical)))
        out[block] = sum(each) / len(typical)
    return out


class _Neurons:
    """A neuron's change is shared among the attributes as the change of its distance is."""

    def __init__(self, network: Whole, terms: Terms) -> None:
        self._network, self._terms, self._anchors = network, terms, Side.of(network.rows)
        self._parts = _typical_parts(network.neurons.measure, self._anchors, terms.typical_rows[network.encoder])
        self._usual = self._parts.sum(axis=1, dtype=np.float64)
        self._exponents = np.maximum(-network.neurons.gamma * self._usual, _SILENT)
        flat = self._parts[:, : len(network.encoder.features)]
        self._columns, self._flat = (np.ascontiguousarray(each.T) for each in (network.rows.values, flat))

    def starts(self, own: Indices) -> Floats:
        return self._network.layer.apply(np.exp(self._exponents)[None])

    def effects(self, examples: Examples, own: Indices, directions: Floats) -> Floats:
        side = examples.side(self._network.encoder)
        parts = [self._changes(side[part], directions[part]) for part in blocks(len(side), _IN_CACHE) or [slice(0)]]
        return self._terms.summed(self._network.encoder, np.vstack(parts))

    def _changes(self, side: Side, directions: Floats) -> np.ndarray:
        """The (examples, attributes) effects."""
        encoder, measure, flat = self._network.encoder, self._network.neurons.measure, len(self._flat)
        factors = self._slopes(np.ascontiguousarray(measure.between(self._anchors, side).T))
        factors *= directions @ self._network.layer.weights.T
        weights = measure.weights[encoder.span] / np.float32(max(encoder.width, 1))
        found = [weighted_changes(side.rows.values[side.chosen], self._columns, weights[:flat], self._flat, factors)]
        for k, matrix in enumerate(structured_distances(encoder, self._anchors, side, measure.weights), flat):
            found.append((factors * (weights[k] * matrix.T - self._parts[:, k])).sum(axis=1, keepdims=True))
        return np.hstack(found)

    def _slopes(self, distances: Singles) -> Singles:
        """Of the line between each neuron's two outputs, which is its derivative where they are one."""
        gamma, usual, exponents = self._network.neurons.gamma, self._usual, self._exponents
        moved = (distances - usual.astype(np.float32)) * np.float32(-gamma)
        moved[np.abs(moved) < _UNMOVED] = _UNMOVED
        # No exponent falls below `_SILENT`, at either end.
        rise = np.maximum(moved + (-gamma * usual - exponents).astype(np.float32), np.float32(_SILENT - exponents))
        return np.expm1(rise, out=rise) / moved * (-gamma * np.exp(exponents)).astype(np.float32)


class _Walk:
    """Shapley values of any scores that are `read_out` from the distances to some anchors.

    The terms take the example's values one by one, in seeded orders. Each is also walked backwards, which makes the
    effects exact up to interactions of two. Every typical row starts as many walks: the mean of their distances would
    be that of no text or set, and would leave a vote to be decided by ties.
    """

    def __init__(self, measure: Measure, anchors: Side, read_out: Callable[[Floats], Floats], terms: Terms) -> None:
        self._measure, self._anchors, self._read_out, self._terms = measure, anchors, read_out, terms
        typical, flat, wholes = terms.typical_rows[measure.encoder], len(measure.encoder.features), []
        for n in range(len(typical)):
            parts = _typical_parts(measure, anchors, typical.take(indices([n])))
            wholes.append(parts[:, flat:].copy())
        # The typical rows differ only in their texts and sets.
        self._flat, self._wholes = parts[:, :flat], np.stack(wholes)
        self._usual = (self._flat.sum(axis=1, dtype=np.float64) + self._wholes.sum(axis=2, dtype=np.float64)).T
        self._orders = np.random.default_rng(0).random((_MOST_ORDERS, len(terms))).argsort(axis=1)

    def starts(self, own: Indices) -> Floats:
        return self._read_out(self._usual).mean(axis=0, keepdims=True)

    def effects(self, examples: Examples, own: Indices, directions: Floats) -> Floats:
        side, out = examples.side(self._measure.encoder), np.zeros((len(examples), len(self._terms)))
        rows = len(self._wholes)
        for n, direction in enumerate(directions):
            checkpoint()
            among, read_out = self._within_reach(side[n : n + 1], int(own[n]))
            changes = self._changes(among, side[n : n + 1])
            moving = np.abs(changes).max(axis=(0, 1), initial=0) > 1e-9
            if count := np.count_nonzero(moving):
                affordable = min(int(_WALKED / (2 * count * len(among))), _MOST_ORDERS)
                some = self._orders[: rows * max(affordable // rows, 1)]
                orders = some[moving[some]].reshape(-1, count)
                orders = np.vstack([orders, orders[:, ::-1]])
                starts = np.arange(len(orders))[:, None] % rows
                ways = np.concatenate([self._usual[among][:, starts], changes[:, starts, orders]], axis=2)
                scores = read_out(ways.cumsum(axis=2).reshape(len(among), -1)) @ direction
                steps = np.diff(scores.reshape(len(orders), -1))
                out[n] = np.bincount(orders.ravel(), steps.ravel(), out.shape[1]) / len(orders)
        return out

    def _changes(self, among: Indices, example: Side) -> Floats:
        """The (anchors, typical rows, terms) changes of distance when a term takes the example's value."""
        parts, flat = distance_parts(self._measure, self._anchors[among], example), self._flat.shape[1]
        changes = np.repeat(parts.astype(np.float32)[:, None], len(self._wholes), axis=1)
        changes[:, :, :flat] -= self._flat[among, None]
        changes[:, :, flat:] -= self._wholes[:, among].swapaxes(0, 1)
        summed = self._terms.summed(
            self._measure.encoder, changes.reshape(len(among) * len(self._wholes), parts.shape[1])
        )
        return summed.reshape(*changes.shape[:2], len(self._terms))

    def _within_reach(self, example: Side, own: int) -> tuple[Indices, Callable[[Floats], Floats]]:
        """The anchors that count on the way to this example, and the scores from their distances."""
        return np.arange(len(self._anchors)), self._read_out


class _Votes(_Walk):
    """Nearest neighbours. A training example never votes on its own way."""

    def __init__(self, scorer: Neighbours, terms: Terms) -> None:
        super().__init__(scorer.measure, Side.of(scorer.rows), lambda matrix: matrix, terms)
        self._scorer = scorer
        self._near = np.unique(np.concatenate([self._nearest(each) for each in self._usual.T]))

    def starts(self, own: Indices) -> Floats:
        found = self._scorer.places_of(own)
        places, inverse = np.unique(np.where(np.isin(found, self._near), found, -1), return_inverse=True)
        voters = (self._near[self._near != place] for place in places)
        return np.vstack([self._scorer.read_out(each, self._usual[each]).mean(axis=0) for each in voters])[inverse]

    def _within_reach(self, example: Side, own: int) -> tuple[Indices, Callable[[Floats], Floats]]:
        distances = self._measure.between(self._anchors, example)[:, 0]
        halfway = distances + self._usual.mean(axis=1)
        near = np.concatenate([self._near, self._nearest(distances), self._nearest(halfway)])
        among = np.setdiff1d(near, self._scorer.places_of(indices([own])))
        return among, lambda matrix: self._scorer.read_out(among, matrix)

    def _nearest(self, distances: np.ndarray) -> Indices:
        count = min(_NEAR * (self._scorer.k + 4), len(distances))
        limit = np.partition(distances, count - 1)[count - 1]
        return np.union1d(np.flatnonzero(distances < limit), np.flatnonzero(distances == limit)[:count])


class _Blended:
    def __init__(self, blend: Blend, terms: Terms) -> None:
        self._blend, self._sources = blend, [source_of(network, terms) for network in blend.networks]

    def starts(self, own: Indices) -> Floats:
        return self._blend.centre + np.tensordot(self._blend.factors, [each.starts(own) for each in self._sources], 1)

    def effects(self, examples: Examples, own: Indices, directions: Floats) -> Floats:
        pairs = zip(self._blend.factors, self._sources, strict=True)
        return np.sum([factor * each.effects(examples, own, directions) for factor, each in pairs], axis=0)


def source_of(scorer: Scorer | Network, terms: Terms) -> Source:
    match scorer:
        case Blend():
            return _Blended(scorer, terms)
        case Boosted():
            return _Trees(scorer, terms)
        case Linear():
            return _Line(scorer, terms)
        case Whole():
            return _Neurons(scorer, terms)
        case Neighbours():
            return _Votes(scorer, terms)
        case Regional():
            return _Walk(scorer.neurons.measure, Side.of(scorer.rows), scorer.read_out, terms)
        case lfw_rnpc.Classifier():
            return _Walk(scorer.measure, scorer.anchors(), scorer.read_out, terms)
        case snn.Network():
            return _Walk(scorer.measure, Side.of(scorer.leaders), lambda matrix: scorer.read_out(1 - matrix), terms)
    assert isinstance(scorer, Segments)
    return _Walk(scorer.measure, scorer.held.anchors(), lambda matrix: 1 - matrix.T, terms)
