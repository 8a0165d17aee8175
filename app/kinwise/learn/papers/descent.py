"""LFW-RNPC by default: prototypes move, weigh and die so as to tell the classes apart.

Prototype i votes for its class with the strength e_i(x) = exp(−Σ_k w_ik · d_k(x, p_i)). With s_iy its share for the
example's class y, every step lowers

    L = −Σ_x log(Σ_i s_iy e_i / Σ_i e_i),   ∂L/∂w_ik = Σ_x (s_iy e_i / Σ_j s_jy e_j − e_i / Σ_j e_j) · d_k(x, p_i)
"""

from dataclasses import dataclass

import numpy as np

from kinwise.engine.arrays import Flags, Indices, Singles, sample
from kinwise.engine.data.rows import Rows
from kinwise.engine.features.encoder import Encoder
from kinwise.engine.features.scales import NumberScale
from kinwise.engine.features.summaries import Summary
from kinwise.engine.kernels import MISSING_GAP
from kinwise.engine.kernels.rows import LANES, factored_sums, weighted_distances
from kinwise.engine.measures.distance import Side, distances, structured_distances
from kinwise.engine.measures.measure import LocallyWeighted
from kinwise.engine.threads import checkpoint
from kinwise.learn.medoids import medoids
from kinwise.learn.papers.classifier import Classifier
from kinwise.learn.papers.prototype_weights import PrototypeWeights
from kinwise.learn.protocol import Training
from kinwise.learn.validation.samples import balanced

ROUNDS = 15  # The default.
_MOST = 50  # The default cap: few enough to read.
_BATCH = 3000  # The most examples that one round learns from.
_SEEDED = 250  # A class's first prototypes are medoids of this many of its examples.
_SHARPNESS = 6.0  # At the start, Σ w_k d_k of a usual pair.
_DOUBT = 0.02  # The part of a vote that is spread over all classes, so that no odd example rules the loss.
_STEPS = 3  # Steps of the weights in one round.
_MOVERS = 4  # Prototypes take turns to move: one in this many in each round.
_RIVALS = 12  # The members that are tried as a prototype's next row.
_CENTRAL = 12  # A row's mean distance to the members counts this many times against it, so that it is a typical one.
# A prototype ends with 8 attributes. Few examples cannot single those out, and it keeps up to 32: 3,000 values.
_READABLE, _READABLE_VALUES = (8, 32), 3000
_FEWEST = 2  # A prototype with fewer members of its class dies,
_WORTH = 1.0  # and so does one without which L would rise by less than this.
_FARTHEST = 40.0  # Votes differ by at most this exponent, which keeps them within single precision.
# As parts of the rounds: when weights stop following tightness and begin to narrow, when they are narrow, when
# prototypes stop moving, and when they begin to die.
_TIGHT, _NARROW, _SETTLED, _MORTAL = 0.3, 0.7, 0.8, 0.4


def usual_most(training: Training) -> int:
    """The default number of prototypes to begin with."""
    return max(min(int(2 * np.sqrt(len(training.served))), _MOST), 2 * training.classes)


@dataclass(frozen=True)
class _Batch:
    """The examples at `positions`, with their padded `values`. Each stands for so many of its class, by its `mass`.

    `shares` is the (classes, examples) s_iy of a prototype of each class.
    """

    positions: Indices
    labels: Indices
    mass: Singles
    values: Singles
    shares: Singles


class Descent:
    """Learns from the examples at `part` of the encoded `rows`. All prototypes begin with the `start` weights."""

    def __init__(self, training: Training, encoder: Encoder, rows: Rows, start: Singles, part: Indices) -> None:
        self._training, self._encoder, self._rows, self._start, self._part = training, encoder, rows, start, part
        self._classes, self._rng = training.labels, training.rng("descent")
        self._sizes = np.bincount(self._classes[part], minlength=training.classes)
        flat = len(encoder.features)
        # Only the root's attributes that begin with a weight are measured: the flat ones, then texts and sets.
        self._used = np.flatnonzero(start[encoder.span])
        self._flat, self._whole = self._used[self._used < flat], self._used[self._used >= flat] - flat
        self._values, self._guarded = np.ascontiguousarray(rows.values[:, self._flat]), rows.guarded[self._flat]
        self._lacking = self._values > MISSING_GAP
        for n, k in enumerate(self._flat):
            self._lacking[:, n] |= _has_none(encoder, k, self._values[:, n], part)
        prior = (self._sizes + 1) / (self._sizes + 1).sum()
        self._shares = (1 - _DOUBT) * np.eye(training.classes) + _DOUBT * prior

    def run(self, count: int, rounds: int, z: float) -> Classifier:
        """At most `count` prototypes. At z = 0 they keep the weights that they began with, and only move and die."""
        sites, batch = self._seeds(count), self._batch()
        start = np.tile(self._start[self._used], (len(sites), 1))
        usual = float(self._distances(sites, start, batch, self._matrices(sites, batch)).mean())
        weights = PrototypeWeights(start * np.float32(_SHARPNESS / (usual or 1)), z)
        for done in range(rounds):
            checkpoint()
            progress = (done + 1) / rounds
            batch = self._batch() if len(self._part) > _BATCH else batch
            if progress <= _SETTLED:
                sites = self._moved(sites, weights.values, batch, range(done % _MOVERS, len(sites), _MOVERS))
            matrices = self._matrices(sites, batch)
            if z:
                self._focus(sites, weights, batch, matrices, progress)
            for _ in range(_STEPS):
                slopes = self._slopes(sites, self._distances(sites, weights.values, batch, matrices), batch)
                # The last steps are shorter, so that the weights settle.
                weights.step(self._gap_sums(sites, slopes, batch, matrices), pace=min(1, 4 * (1.05 - progress)))
            if progress >= _MORTAL:
                deaths = count if progress == 1 else -(-2 * count // rounds)
                alive = self._survivors(sites, self._distances(sites, weights.values, batch, matrices), batch, deaths)
                sites = sites[alive]
                weights.keep(alive)
        return self._classifier(sites, weights.values)

    def _seeds(self, count: int) -> Indices:
        """Each class has one medoid, and more in proportion to the square root of its size."""
        present = np.flatnonzero(self._sizes)
        roots = np.sqrt(self._sizes[present])
        further = np.diff(np.round(np.append(0, roots.cumsum()) / roots.sum() * max(count - len(present), 0)))
        found = []
        for label, more in zip(present, further, strict=True):
            some = sample(self._part[self._classes[self._part] == label], _SEEDED, self._rng)
            side = Side(self._rows, some)
            found.append(some[medoids(distances(self._encoder, side, side, self._start), 1 + int(more))])
        return np.concatenate(found)

    def _batch(self) -> _Batch:
        positions = balanced(self._training, self._part, _BATCH, self._rng)
        labels = self._classes[positions]
        mass = self._sizes[labels] / np.bincount(labels)[labels]
        shares = self._shares.astype(np.float32).take(labels, axis=1)
        return _Batch(positions, labels, mass.astype(np.float32), self._padded(positions), shares)

    def _padded(self, positions: Indices) -> Singles:
        out = np.zeros((len(positions), -(-len(self._flat) // LANES) * LANES), np.float32)
        out[:, : len(self._flat)] = self._values[positions]
        return out

    def _matrices(self, sites: Indices, batch: _Batch) -> list[Singles]:
        """The (sites, batch) d_k of each text and matched set."""
        if not len(self._whole):
            return []
        sides = Side(self._rows, sites), Side(self._rows, batch.positions)
        found = structured_distances(self._encoder, *sides, self._start)
        return [found[k] for k in self._whole]

    def _distances(self, sites: Indices, weights: Singles, batch: _Batch, matrices: list[Singles]) -> Singles:
        """The (sites, batch) Σ w_k d_k."""
        out, owners = np.empty((len(sites), len(batch.labels)), np.float32), np.arange(len(sites))
        rows = self._values, sites, self._values, batch.positions
        weighted_distances(*rows, self._guarded, weights, owners, out.reshape(-1), out.shape[1])
        for k, matrix in enumerate(matrices, len(self._flat)):
            out += weights[:, k, None] * matrix
        return out

    def _gap_sums(self, sites: Indices, factors: Singles, batch: _Batch, matrices: list[Singles]) -> Singles:
        """The (sites, attributes) Σ_x factors[i, x] · d_k(x, p_i)."""
        flat = factored_sums(self._padded(sites), batch.values, factors)[:, : len(self._flat)]
        return np.column_stack([flat, *((factors * matrix).sum(axis=1) for matrix in matrices)])

    def _agreement(self, sites: Indices, batch: _Batch) -> Singles:
        """The (sites, batch) s_iy."""
        return batch.shares[self._classes[sites]]

    def _slopes(self, sites: Indices, found: Singles, batch: _Batch) -> Singles:
        """∂L by each of the distances that were `found`."""
        votes = _votes(found, found.min(axis=0))
        right = votes * self._agreement(sites, batch)
        return right * (batch.mass / right.sum(axis=0)) - votes * (batch.mass / votes.sum(axis=0))

    def _moved(self, sites: Indices, weights: Singles, batch: _Batch, movers: range) -> Indices:
        """Each mover goes to the best, by L and by being central, of its own row and some of its members."""
        sites, found = sites.copy(), self._distances(sites, weights, batch, self._matrices(sites, batch))
        nearest, agreement = found.min(axis=0), self._agreement(sites, batch)
        votes = _votes(found, nearest)
        for i in movers:
            own = np.flatnonzero(batch.labels == self._classes[sites[i]])
            pull = np.maximum(votes[i, own] / votes[:, own].sum(axis=0), 1e-12)
            turns = self._rng.exponential(size=len(own)) / pull
            drawn = batch.positions[own[turns.argsort()[:_RIVALS]]]
            tried = np.append(sites[i], drawn[(drawn[:, None] != sites).all(axis=1)])
            gaps = self._distances(tried, np.tile(weights[i], (len(tried), 1)), batch, self._matrices(tried, batch))
            spread = gaps[:, own] @ pull / pull.sum()
            new, votes[i] = _votes(gaps, nearest), 0
            right = np.einsum("ij,ij->j", votes, agreement) + new * agreement[i]
            best = int((np.log(right / (votes.sum(axis=0) + new)) @ batch.mass - _CENTRAL * spread).argmax())
            sites[i], votes[i] = tried[best], new[best]
        return sites

    def _focus(
        self, sites: Indices, weights: PrototypeWeights, batch: _Batch, matrices: list[Singles], progress: float
    ) -> None:
        """At first the weights follow each region's tightness. Then they narrow, to values that the prototype has."""
        usual = self._gap_sums(sites, np.tile(batch.mass / batch.mass.sum(), (len(sites), 1)), batch, matrices)
        if progress <= _TIGHT:
            found = self._distances(sites, weights.values, batch, matrices)
            members = (found == found.min(axis=0)) & (self._classes[sites, None] == batch.labels)
            members = (members & (sites[:, None] != batch.positions)).astype(np.float32)
            weights.tighten(self._gap_sums(sites, members, batch, matrices), members.sum(axis=1), usual)
            return
        share = min((progress - _TIGHT) / (_NARROW - _TIGHT), 1)
        readable = np.clip(_READABLE_VALUES // len(self._training.served), *_READABLE)
        has = np.hstack([~self._lacking[sites], np.ones((len(sites), len(self._whole)), bool)])
        weights.narrow(has, usual, round(len(self._used) ** (1 - share) * readable**share))

    def _survivors(self, sites: Indices, found: Singles, batch: _Batch, most: int) -> Flags:
        """At most so many die, one by one: first any that is not mostly its own class's, then any that L can spare."""
        alive, agreement = np.ones(len(sites), bool), self._agreement(sites, batch)
        for _ in range(most):
            left = np.flatnonzero(alive)
            labels, gaps = self._classes[sites[left]], found[left]
            mortal, regions = np.bincount(labels)[labels] > 1, gaps.argmin(axis=0)
            is_own = labels[regions] == batch.labels
            own, everyone = (np.bincount(regions, mass, len(left)) for mass in (batch.mass * is_own, batch.mass))
            purity = np.where(np.bincount(regions, is_own, len(left)) < _FEWEST, 0, own / np.maximum(everyone, 1))
            if (purity[mortal] <= 0.5).any():
                alive[left[np.where(mortal, purity, np.inf).argmin()]] = False
                continue
            votes = _votes(gaps, gaps.min(axis=0))
            right = votes * agreement[left]
            rest, rest_right = (np.maximum(1 - each / each.sum(axis=0), 1e-6) for each in (votes, right))
            worth = np.where(mortal, np.log(rest / rest_right) @ batch.mass, np.inf)
            if worth.min() >= _WORTH:
                break
            alive[left[worth.argmin()]] = False
        return alive

    def _classifier(self, sites: Indices, learnt: Singles) -> Classifier:
        """The weights are scaled so that no distance is over 1, and `blur` undoes that."""
        order, encoder = np.argsort(sites), self._encoder
        sites, scale = sites[order], float(learnt.sum(axis=1).max()) or 1.0
        weights = np.tile(self._start, (len(sites), 1))
        weights[:, self._used] = learnt[order] * encoder.width / scale
        measure, labels = LocallyWeighted(encoder, weights, self._rows.take(sites)), self._classes[sites]
        return Classifier(measure, sites, labels, self._training.classes, self._shares[labels], 1 / scale)


def _has_none(encoder: Encoder, k: int, values: Singles, part: Indices) -> Flags:
    """Where a summary is 0, as it is for most examples: they have no such rows, and that sets none of them apart."""
    feature, scale = encoder.features[k], encoder.scales[k]
    if not isinstance(feature, Summary) or not isinstance(scale, NumberScale) or scale.typical:
        return np.zeros(len(values), bool)
    is_zero = values == np.float32(scale.encode(np.zeros(1))[0])
    return is_zero & (is_zero[part].mean() > 0.5)


def _votes(found: Singles, nearest: Singles) -> Singles:
    exponents = nearest - found
    return np.exp(exponents.clip(-_FARTHEST, _FARTHEST, out=exponents), out=exponents)
