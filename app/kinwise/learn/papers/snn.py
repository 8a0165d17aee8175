"""SNN: a similarity network. Its neurons are the leaders of LEADER 2, under a ridge layer."""

from dataclasses import dataclass, replace

import numpy as np

from kinwise.engine.arrays import Floats, Indices, Singles, blocks, sample
from kinwise.engine.data.rows import Rows
from kinwise.engine.features.encoder import Recipe, learn_encoder
from kinwise.engine.measures.distance import BLOCK_PAIRS, Side
from kinwise.engine.measures.measure import Dissimilarity, Examples
from kinwise.engine.measures.similarity import SimilarityCurve, SnnSimilarity, learn_similarity
from kinwise.engine.threads import checkpoint, parallel_map
from kinwise.errors import InvalidInput
from kinwise.learn.medoids import region_labels
from kinwise.learn.papers.leader import Similarities, follow, pick_leaders, visiting_order
from kinwise.learn.papers.screened import is_screened, read
from kinwise.learn.protocol import Candidate, Exemplars, Params, Prototypes, Training
from kinwise.learn.ridge import Layer, Ridge
from kinwise.learn.validation.samples import sampled_split
from kinwise.learn.validation.splits import Split, inner_split

MOST_LEADERS = 4000  # The most with a given s0, since the ridge layer costs the cube of their number.
_USUAL_MOST_LEADERS = 500  # The most where s0 is chosen, since a layer is then fitted for each one tried.
_QUANTILES = 1 - np.geomspace(0.5, 0.0005, 21)  # The s0 that are tried. Leaders multiply near the top, so they crowd.
_MATCHING_BUDGET = 1e10  # Attribute comparisons to match all pairs of examples. Beyond it, only profiles are tried.
# Up to this many examples, all their similarities are held. Beyond, s0 is chosen on a sample of this size.
_SAMPLE = 2000
# By default, leaders are at least this many times the root of the examples. The penalty makes more of them harmless,
# while a choice that falls on a handful by chance gives up a rare class.
_FEWEST_LEADERS = 4
_FOLD_SAMPLE = 20_000  # The most examples that the layer of one fold learns from.
_RELAXED = 9  # The λ that are tried between GCV's and an inner split's.
_CLEAR_CORRELATION = 3.0  # In standard errors.
_USUAL_P = 0.1  # The paper's. It flattens the differences among low and among high similarities.
_STRAIGHTER_P = 1.0  # It keeps those differences, which some targets need.
_CLEAR_GAIN = 0.95  # The straighter neuron must cut GCV to under this part. A smaller gain is mostly noise.


def activation(similarity: Singles | Floats, p: float) -> Floats:
    """f(x) = −p / ((x − ½) − c) − c up to ½, and −p / ((x − ½) + c) + c + 1 above, with c = −¼ + ½ √(¼ + 4p).

    >>> activation(np.array([0.0, 0.25, 0.5, 0.75, 1.0]), p=0.1).round(3).tolist()
    [0.0, 0.095, 0.5, 0.905, 1.0]
    """
    c = -0.25 + 0.5 * np.sqrt(0.25 + 4 * p)
    offset = np.subtract(similarity, 0.5, dtype=np.float64)
    # The two branches mirror each other around (½, ½). They are worked out in place, which halves the time.
    out = np.abs(offset)
    out += c
    np.subtract(0.5 + c, np.divide(p, out, out=out), out=out)
    return np.add(0.5, np.copysign(out, offset, out=out), out=out)


@dataclass(frozen=True)
class Network:
    similarity: SnnSimilarity
    positions: Indices
    leaders: Rows
    p: float
    layer: Layer

    @property
    def measure(self) -> Dissimilarity:
        return Dissimilarity(self.similarity)

    @property
    def exemplars(self) -> Exemplars:
        return [(self.similarity.encoder, self.leaders)]

    def scores(self, examples: Examples, own: Indices) -> Floats:
        side, leaders = examples.side(self.similarity.encoder), Side.of(self.leaders)
        out = np.empty((len(side), len(self.layer.bias)))
        for block in blocks(len(side), BLOCK_PAIRS // len(leaders)):
            out[block] = self.read_out(self.similarity.between(leaders, side[block]))
        return out

    def read_out(self, similarities: Singles | Floats) -> Floats:
        """Scores from the (leaders, examples) similarities."""
        return self.layer.apply(activation(similarities.T, self.p))

    def prototypes(self, training: Training) -> Prototypes:
        rows = training.examples().encoded(self.similarity.encoder)
        regions = follow(similarities_among(self.similarity, rows), self.positions, rows.identities())
        labels = region_labels(training, regions, len(self.positions))
        return Prototypes(self.positions, self.leaders, labels, regions, self.similarity.weights[None])

    def with_copies(self, kept: Indices, places: Indices) -> "Network":
        return replace(self, positions=kept[self.positions])


def learn_measure(training: Training, recipe: Recipe, params: Params) -> tuple[SnnSimilarity, Rows]:
    """The similarity, and the training examples as it reads them."""
    encoder = learn_encoder(training.forest, training.rows, recipe)
    rows = encoder.encode(training.forest, training.rows)
    return learn_similarity(encoder, rows, _curve(params), encoder.weights(training.rules)), rows


def _curve(params: Params) -> SimilarityCurve:
    return SimilarityCurve(params.alpha, params.beta, params.a)


def similarities_among(similarity: SnnSimilarity, rows: Rows) -> Similarities:
    return lambda a, b: similarity.between(Side(rows, a), Side(rows, b))


def too_many_leaders(s0: float, limit: int) -> InvalidInput:
    return InvalidInput(
        f"With s0 = {s0:g}, more than {limit} examples become leaders. Lower `s0`, or leave it out.",
        code="too_many_prototypes",
        value=s0,
    )


def candidates(training: Training, params: Params) -> list[Candidate]:
    """One network for each set distance, with its s0, p and λ chosen by GCV, and scored by leave-one-out.

    Where there is an inner split, that does both. Leaders are picked without targets, so all examples can be one.
    Weights that were learnt from targets would flatter either, so each split is then scored with its own.
    """
    return [_candidate(training, recipe, params) for recipe in training.recipes(params, _MATCHING_BUDGET)]


def _candidate(training: Training, recipe: Recipe, params: Params) -> Candidate:
    reading = read(training, recipe, params, sees_gaps=False) if is_screened(training, recipe) else None
    if reading:
        similarity, rows = (
            learn_similarity(reading.encoder, reading.rows, _curve(params), reading.weights),
            reading.rows,
        )
    else:
        similarity, rows = learn_measure(training, recipe, params)
    identities, outputs = rows.identities(), training.outputs()
    everyone, split, rng = np.arange(len(training)), inner_split(training), training.rng("validation")
    some, within = sampled_split(split, _SAMPLE, rng) if split else (sample(everyone, _SAMPLE, rng), None)
    among = similarities_among(similarity, rows)
    matrix = among(some, some)

    def held(a: Indices, b: Indices) -> Singles:
        return matrix[a][:, b]

    order = visiting_order(identities, training.rng("leaders"))
    whole = len(some) == len(training)
    if params.s0 is None:
        limit = min(params.max_prototypes or _USUAL_MOST_LEADERS, max(len(order) // 2, 1))
        tried = order if whole else visiting_order(identities[some], training.rng("leaders"))
        choices = _rank_choices(matrix, tried, outputs[some], min(limit, max(len(tried) // 2, 1)), params, within)
    else:
        limit, choices = params.max_prototypes or MOST_LEADERS, [(params.s0, params.p or _USUAL_P)]
    among = held if whole else among
    for choice in choices:
        s0, p = choice
        if (leaders := pick_leaders(among, order, s0, limit)) is not None:
            break
    else:
        raise too_many_leaders(choices[0][0], limit)

    def hidden(among: Similarities, positions: Indices) -> Floats:
        checkpoint()
        return activation(among(leaders, positions).T, p)

    def solve(among: Similarities, positions: Indices, penalty: float | None) -> Ridge:
        pieces = (positions[piece] for piece in blocks(len(positions), BLOCK_PAIRS // len(leaders)))
        return Ridge(((hidden(among, piece), outputs[piece]) for piece in pieces), paper=params.paper, penalty=penalty)

    def weighted(weights: Singles) -> Similarities:
        return similarities_among(learn_similarity(similarity.encoder, rows, similarity.shape, weights), rows)

    def fold_scores(weighed: tuple[Split, Singles]) -> Floats:
        fold, theirs = weighed[0], weighted(weighed[1])
        learnt = sample(fold.train, _FOLD_SAMPLE, training.rng("fold"))
        return solve(theirs, learnt, ridge.penalty).layer().apply(hidden(theirs, fold.test))

    if split:
        earlier = weighted(reading.splits[0][1]) if reading else among
        scored, ridge = np.intersect1d(some, split.test), solve(earlier, split.train, params.penalty)
        later = hidden(earlier, scored)
        by_gcv = ridge.penalty
        ridge.validate(later, outputs[scored])
        if training.classes and not params.paper:
            _relax(ridge, by_gcv, later, outputs[scored])
        scores, ridge = ridge.layer().apply(later), solve(among, everyone, ridge.penalty)
    else:
        ridge = solve(among, everyone, params.penalty)
        if reading:
            scored, scores = reading.scored, np.concatenate(parallel_map(fold_scores, reading.splits))
        else:
            scored, scores = some, ridge.leave_one_out(hidden(among, some), outputs[some])
    network = Network(similarity, leaders, rows.take(leaders), p, ridge.layer())
    chosen = {"s0": s0, "p": p, "lambda": float(ridge.penalty), "set_distance": recipe.set_distance}
    return Candidate(chosen, scored, scores, lambda: network)


def _relax(ridge: Ridge, least: float, hidden: Floats, targets: Floats) -> None:
    """Lower λ, towards the `least`, to where the outputs correlate best with these targets, if they clearly do.

    Where a class is rarer among later examples, their error favours outputs near 0. Calibration sees to that anyway.
    """
    centred, found = targets - targets.mean(axis=0), [(_CLEAR_CORRELATION / np.sqrt(len(targets)), ridge.penalty)]
    for penalty in np.geomspace(min(least, ridge.penalty), ridge.penalty, _RELAXED).tolist():
        ridge.penalty = penalty
        said = (hidden - hidden.mean(axis=0)) @ ridge.layer().weights
        found.append((np.vdot(said, centred) / (np.linalg.norm(said) * np.linalg.norm(centred) or 1), penalty))
    ridge.penalty = max(found)[1]


def _rank_choices(
    matrix: Singles, order: Indices, outputs: Floats, limit: int, params: Params, split: Split | None = None
) -> list[tuple[float, float]]:
    """Pairs of s0 and p, the best by GCV or on the `split` first. s0 is from a grid of quantiles of the similarities.

    With more than `limit` leaders, a network of data with duplicates interpolates, and GCV cannot see it.
    """
    pairs = matrix[np.triu_indices(len(matrix), 1)]
    usual = params.p or _USUAL_P
    fixed = params.p or params.paper or not np.ptp(outputs, axis=0).any()
    handicaps = {usual: 1.0} if fixed else {usual: 1.0, _STRAIGHTER_P: 1 / _CLEAR_GAIN}
    fewest = 0 if params.paper else min(_FEWEST_LEADERS * np.sqrt(len(order)), limit / 2)
    # At 0, the first example is the only leader.
    ranked, too_few = [], [(0.0, usual)]
    for s0 in np.unique(np.quantile(pairs, _QUANTILES)) if len(pairs) else ():
        leaders = pick_leaders(lambda a, b: matrix[a][:, b], order, s0, limit)
        if leaders is None:
            break
        if len(leaders) < fewest:
            too_few.append((float(s0), usual))
            continue
        for p, handicap in handicaps.items():
            hidden, part = activation(matrix[leaders], p).T, split.train if split else slice(None)
            ridge = Ridge([(hidden[part], outputs[part])], paper=params.paper, penalty=params.penalty)
            loss = ridge.validate(hidden[split.test], outputs[split.test]) if split else ridge.gcv
            ranked.append((handicap * loss, float(s0), p))
    return [(s0, p) for _, s0, p in sorted(ranked)] + too_few[::-1]
