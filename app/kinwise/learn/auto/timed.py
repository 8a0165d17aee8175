"""Fitting one view of timed examples: learn before the inner split, choose after it, then fit on all."""

from dataclasses import replace

import numpy as np

from kinwise.engine.arrays import Floats, Indices, Singles, sample
from kinwise.engine.features.encoder import Encoder
from kinwise.engine.measures.distance import Side
from kinwise.learn.auto.dense import activate, pattern_search, solve_weights, solve_with_jitter
from kinwise.learn.auto.fits import COARSE_NEURONS, COARSE_SAMPLE, DENSE, SCORED, Fitted, Fitter
from kinwise.learn.auto.logistic import Logistic, tree_weights
from kinwise.learn.auto.network import Neurons, Regional, Whole
from kinwise.learn.auto.regions import fit_regions
from kinwise.learn.calibration import calibrate
from kinwise.learn.protocol import Training
from kinwise.learn.ridge import Layer
from kinwise.learn.validation.samples import balanced, non_overlapping, sampled_split
from kinwise.learn.validation.splits import Split

# What is added to a view must lower the loss by this many standard errors.
_CLEAR_GAIN = 2.0
# γ and λ are chosen on at most this many examples of each part.
_TUNED = 1500
# With fewer examples whose windows do not overlap, there is not one whole region to learn from.
_FEWEST_REGIONAL = 500
_LOGISTIC_SAMPLE = 40_000  # The most examples that a logistic layer is fitted on, since it holds all their outputs.
_GAMMAS = (0.5, 1.0)  # The parts of the ridge network's γ that it tries. Each needs new outputs, so they are few.
_PENALTIES = (2.0, 0.6, 0.2, 0.06, 0.02)  # The λ that it tries. They fall, so that each fit starts near its answer.


class TimedFitter(Fitter):
    """Its errors are those of networks that were fitted before the `split`, on examples after it."""

    def __init__(
        self, split: Split, training: Training, targets: Floats, encoder: Encoder, emphasis: Floats | None = None
    ) -> None:
        self._split, self._non_overlapping = split, non_overlapping(training, split.train)
        super().__init__(training, targets, encoder, emphasis)
        self._prior, self._everyone = self._relevance.weights, np.arange(len(training))
        self._scored = sample(split.test, SCORED, training.rng("validation"))
        self._members = self._dense_members()
        self._earlier: Whole | None = None

    def _shuffled(self, most: int) -> Indices:
        rng = self._training.rng("blocks")
        return rng.permutation(balanced(self._training, self._non_overlapping, most, rng))

    def _dense_members(self) -> Indices | None:
        """The neurons of one dense network: all examples or, where one class is nearly all, fewer of that class."""
        training, served = self._training, self._training.served
        if len(served) <= DENSE:
            return self._everyone
        if training.classes and len(served) - np.bincount(served.labels).max() <= DENSE // 2:
            members = balanced(training, self._everyone, DENSE, training.rng("members"))
            if all(np.isin(part, members).any() for part in (self._split.train, self._split.test)):
                return members
        return None

    def fit(self, spent: float = 0.0) -> Fitted:
        members = self._everyone if self._members is None else self._members
        split = Split(np.intersect1d(self._split.train, members), np.intersect1d(self._split.test, members))
        some, within = sampled_split(split, _TUNED, self._training.rng("tuning"))
        block = self._block(some) if self._all is None else self._all.take(some)
        # A row's examples are not independent, so the evidence overstates what it knows. Weights move half way.
        weights = np.sqrt(self._prior * self._relevance.weights)
        gamma, penalty = _tune(block.distances(weights), block.targets, within, self._relevance.penalty)
        if self._members is None:
            earlier, final = self._sparse(self._neurons(gamma * weights))
        else:
            earlier, final = self._dense(gamma * weights, penalty, members, split.train)
        self._earlier = earlier
        return Fitted((final,), self._scored, self._residuals(earlier, self._scored))

    def _dense(self, weights: Floats, penalty: float, members: Indices, past: Indices) -> tuple[Whole, Whole]:
        outputs = activate((self._block(members) if self._all is None else self._all).distances(weights))

        def network(positions: Indices) -> Whole:
            own, mean = np.searchsorted(members, positions), self._targets[positions].mean(axis=0)
            among = outputs[np.ix_(own, own)].astype(np.float64)
            solution = solve_with_jitter(among, self._targets[positions] - mean, penalty)
            return Whole(self._neurons(weights), self._rows.take(positions), Layer(solution.weights, mean))

        return network(past), network(members)

    def _sparse(self, neurons: Neurons) -> tuple[Whole, Whole]:
        rng = self._training.rng("coarse")
        chosen = Side(self._rows, balanced(self._training, self._split.train, COARSE_NEURONS, rng))
        trial = self._ridge(neurons, chosen, sample(self._split.train, COARSE_SAMPLE, rng))
        trial.validate(*self._hidden(neurons, chosen, self._scored))
        final = self._ridge(neurons, chosen, sample(self._everyone, COARSE_SAMPLE, rng), trial.penalty)
        rows = self._rows.take(chosen.chosen)
        return Whole(neurons, rows, trial.layer()), Whole(neurons, rows, final.layer())

    def unexplained(self, fitted: Fitted) -> tuple[Indices, Floats]:
        """From before the split, so that what is found in them can be judged after it."""
        positions = np.sort(self._shuffled(_TUNED))
        block = self._block(positions) if self._all is None else self._all.take(positions)
        outputs = activate(block.distances(self._relevance.weights))
        return positions, solve_with_jitter(outputs, block.targets, self._relevance.penalty).errors

    def prefers(self, new: Fitted, old: Fitted) -> bool:
        gains = self._losses(old.errors) - self._losses(new.errors)
        return bool(gains.mean() > _CLEAR_GAIN * gains.std() / np.sqrt(len(gains)))

    def _losses(self, errors: Floats) -> Floats:
        """Each scored example's calibrated loss, which neither thinning a class nor the outputs' scale shifts."""
        if not self._training.classes:
            return errors[:, 0] ** 2
        scores, labels = self._targets[self._scored] - errors, self._training.labels[self._scored]
        return calibrate(scores, labels).losses(scores, labels)

    def refined(self, fitted: Fitted) -> Fitted:
        return self.with_regions(fitted) if self._members is None else self._or_logistic(fitted)

    def _or_logistic(self, thinned: Fitted) -> Fitted:
        """A logistic network in place of the `thinned` one, if it has the lower loss after the split."""
        labels, past, rng = self._training.labels, self._split.train, self._training.rng("logistic")
        if not np.isin(labels, labels[past]).all():
            # Calibration would make up for a class that the trial never saw, and then overstate it.
            return thinned
        some, ridge = balanced(self._training, past, DENSE, rng), thinned.networks[0].neurons
        exponents = ridge.gamma * ridge.measure.weights[self._encoder.span].astype(np.float64) / self._encoder.width
        exponents = tree_weights(self._rows.values[some], labels[some], exponents, rng)
        trials = (self._logistic_trial(self._neurons(part * exponents)) for part in _GAMMAS)
        loss, errors, neurons, penalty = min(trials, key=lambda trial: trial[0])
        if loss >= self._losses(thinned.errors).mean():
            return thinned
        chosen, logistic = self._logistic(neurons, self._everyone)
        return Fitted((Whole(neurons, self._rows.take(chosen.chosen), logistic.layer(penalty)),), self._scored, errors)

    def _logistic_trial(self, neurons: Neurons) -> tuple[float, Floats, Neurons, float]:
        """The least loss after the split, with its errors, the neurons and its λ. λ falls for as long as that helps."""
        chosen, logistic = self._logistic(neurons, self._split.train)
        hidden, targets = self._hidden(neurons, chosen, self._scored)
        best = (np.inf, targets, neurons, _PENALTIES[0])
        for penalty in _PENALTIES:
            errors = targets - logistic.layer(penalty).apply(hidden)
            if (loss := float(self._losses(errors).mean())) >= best[0]:
                break
            best = (loss, errors, neurons, penalty)
        return best

    def _logistic(self, neurons: Neurons, positions: Indices) -> tuple[Side, Logistic]:
        """Some of these examples as neurons, and their layer. In a thinned class, each example stands for several."""
        training, rng = self._training, self._training.rng("logistic neurons")
        chosen = Side(self._rows, balanced(training, positions, COARSE_NEURONS, rng))
        used, outputs = balanced(training, positions, _LOGISTIC_SAMPLE, rng), training.outputs()
        counts = outputs[used] * outputs[positions].sum(axis=0) / np.maximum(outputs[used].sum(axis=0), 1)
        among, hidden = (neurons.outputs(chosen, others) for others in (chosen, Side(self._rows, used)))
        return chosen, Logistic(among, hidden, counts)

    def with_regions(self, coarse: Fitted) -> Fitted:
        past, final, rng = self._split.train, coarse.networks[0], self._training.rng("regions")
        if len(self._non_overlapping) < _FEWEST_REGIONAL:
            return coarse
        assert self._earlier is not None
        assert isinstance(final, Whole)
        residuals = self._residuals(self._earlier, self._everyone)
        local = self._local_relevance(self._non_overlapping, residuals, rng)
        neurons = self._neurons(local.weights)

        def regions(positions: Indices, targets: Floats) -> Regional:
            return fit_regions(neurons, self._rows.take(positions), targets[positions], local.penalty, rng)[0]

        said = regions(past, residuals).scores(self._training.take(self._scored).examples())
        trial = replace(coarse, errors=coarse.errors - said)
        if not self.prefers(trial, coarse):
            return coarse
        return replace(trial, networks=(final, regions(self._everyone, self._residuals(final, self._everyone))))


def _tune(distances: Singles, targets: Floats, split: Split, penalty: float) -> tuple[float, float]:
    """The γ and λ with the least squared error on the split's test part."""
    among, between = (distances[np.ix_(part, split.train)] for part in (split.train, split.test))
    centred = targets - targets[split.train].mean(axis=0)

    def error(gamma: float, penalty: float) -> float:
        found = solve_weights(activate(among, gamma), centred[split.train], penalty)
        return np.inf if found is None else float(np.sum((centred[split.test] - activate(between, gamma) @ found) ** 2))

    return pattern_search(error, 1.0, penalty)
