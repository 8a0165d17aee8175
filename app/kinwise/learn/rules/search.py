"""Choosing a rule: every plain attribute is screened on a sample, and the best few are cut finely."""

from dataclasses import dataclass

import numpy as np

from kinwise.engine.arrays import Flags, Floats, Indices, blocks, indices, sample
from kinwise.engine.features.encoder import Recipe, learn_encoder
from kinwise.engine.features.profiles import PROFILE_MOMENTS
from kinwise.engine.features.scales import LevelScale
from kinwise.engine.features.summaries import Own, values_of
from kinwise.engine.threads import checkpoint
from kinwise.learn.calibration import Estimates
from kinwise.learn.explain.values import source_field
from kinwise.learn.held_out import HeldOut
from kinwise.learn.protocol import Training
from kinwise.learn.rules.cuts import Histograms, best_branches
from kinwise.learn.rules.thresholds import threshold_between
from kinwise.learn.validation.splits import Split

# Screening reads about this many values: from the fewest rows that show a strong attribute, to as many as help.
_SCREENED_VALUES, _SCREENED_ROWS = 200_000, (500, 4000)
_SHORTLIST = 4  # Attributes that go on from screening, whose sample and bins can misjudge a close race.
_CUT_ROWS = 20_000  # The rows that place their cuts.
_COARSE, _FINE = 16, 256  # An attribute's bins in screening, and afterwards.
_BRANCHES = (4, 8)  # A rule may have as many as there are classes, within these bounds.
_FEWEST = 5  # Rows in a branch, where there are enough.
_SCREENED_CLASSES = 8  # Screening takes the rarer classes together, so that its cost does not grow with them.
_BLOCK = 512  # Attributes that are screened at once.


@dataclass(frozen=True)
class Rule:
    """Sorts examples into branches by the encoder's attribute number `attribute`.

    A number's bins lie between the `thresholds`, and a nominal attribute's are its first levels and then all others.
    The last bin is of missing values. Each bin leads to one of the `branches`. Each branch was learnt from `counts`
    examples, and `sums` are their targets' total, or their number in each class.
    """

    attribute: int
    thresholds: Floats | None
    branches: Indices
    counts: Indices
    sums: Floats

    @property
    def outputs(self) -> Floats:
        """Each branch's mean target, or its classes' shares with one average example more, so that none is certain."""
        if self.sums.shape[1] == 1:
            return self.sums / self.counts[:, None]
        return (self.sums + self.sums.sum(axis=0) / self.counts.sum()) / (self.counts[:, None] + 1)


class RuleSearch:
    """Finds rules for parts of these examples. The attributes and their coarse bins read no target, and serve all."""

    def __init__(self, training: Training) -> None:
        self._training = training
        root, *sets = (len(node.fields) for node in training.forest.node.walk())
        size = np.clip(_SCREENED_VALUES // (1 + root + len(PROFILE_MOMENTS) * sum(sets)), *_SCREENED_ROWS)
        self._screened = sample(np.arange(len(training)), size, training.rng("rule"))
        self.encoder = learn_encoder(training.forest, training.rows[self._screened], Recipe(seed=training.seed))
        self._nominal = np.array([isinstance(scale, LevelScale) for scale in self.encoder.scales], bool)
        self._candidates = np.flatnonzero(self.encoder.weights(training.rules)[: len(self._nominal)])
        self._coarse = np.empty((len(self._candidates), len(self._screened)), np.uint8)
        for place, k in enumerate(self._candidates.tolist()):
            self._coarse[place] = self._binned(k, self.values(k, self._screened), _COARSE)

    def values(self, k: int, positions: Indices) -> Floats:
        """Attribute k of these examples, in its own units or as a level's position. NaN is missing, and ∞ unknown."""
        feature, scale, rows = self.encoder.features[k], self.encoder.scales[k], self._training.rows[positions]
        if isinstance(scale, LevelScale):
            assert isinstance(feature, Own)
            labels = self._training.forest.labels(feature.field, rows)
            codes = scale.encode(labels)
            return np.select([labels.codes < 0, codes < len(scale.levels)], [np.nan, codes], np.inf)
        values = values_of(self._training.forest, feature, rows)
        return np.where(np.isfinite(values), values, np.nan)

    def best(self, positions: Indices) -> Rule | None:
        """The best rule for these examples, from their targets alone. None if no attribute parts them."""
        some = sample(positions, _CUT_ROWS, self._training.rng("rule's cuts"))
        targets, classes = self._training.targets[some], self._training.classes
        if not len(self._candidates) or not np.ptp(targets):
            return None
        shortlist = self._shortlist(positions)
        columns = [self.values(k, some) for k in shortlist]
        bins = np.stack([self._binned(k, values, _FINE) for k, values in zip(shortlist, columns, strict=True)])
        merits, branches = _judged(bins, _FINE, self._nominal[shortlist], targets, classes)
        place = int(merits.argmax())
        if merits[place] == -np.inf:
            return None
        k, leads, thresholds = int(shortlist[place]), branches[place], None
        if not self._nominal[k]:
            cuts = np.flatnonzero(np.diff(leads[:-1]))
            field, values = source_field(self.encoder.node, self.encoder.features[k]), columns[place]
            sides = [(values[bins[place] <= cut], values[bins[place] > cut]) for cut in cuts]
            thresholds = np.array([threshold_between(low.max(), np.nanmin(high), field) for low, high in sides])
            leads = np.append(np.arange(len(cuts) + 1), leads[-1])
        reached = leads[_bins(self.values(k, positions), thresholds, len(leads))]
        targets, counts = self._training.targets[positions], np.bincount(reached)
        if classes:
            sums = np.bincount(reached * classes + indices(targets), minlength=len(counts) * classes)
        else:
            sums = np.bincount(reached, targets)
        return Rule(k, thresholds, leads, counts, sums.reshape(len(counts), -1).astype(np.float64))

    def hold_out(self, rule: Rule | None, split: Split) -> HeldOut:
        """Score the test part with the rule of the training part, or with no rule as that part's shares or mean."""
        targets, classes = self._training.targets[split.train], self._training.classes
        usual = np.bincount(indices(targets), minlength=classes) / len(targets) if classes else targets.mean()
        said = constant = np.tile(usual, (len(split.test), 1))
        if rule is not None:
            bins = _bins(self.values(rule.attribute, split.test), rule.thresholds, len(rule.branches))
            said = rule.outputs[rule.branches[bins]]
        return HeldOut(split.test, Estimates(said), constant)

    def _shortlist(self, positions: Indices) -> Indices:
        own = np.flatnonzero(np.isin(self._screened, positions))
        targets, classes = self._training.targets[self._screened[own]], self._training.classes
        if len(self._candidates) <= _SHORTLIST or not len(own) or not np.ptp(targets):
            return self._candidates[:_SHORTLIST]
        if classes > _SCREENED_CLASSES:
            ranks = np.argsort(np.argsort(-np.bincount(indices(targets)), kind="stable"))
            targets, classes = np.minimum(ranks[indices(targets)], _SCREENED_CLASSES - 1.0), _SCREENED_CLASSES
        nominal = self._nominal[self._candidates]
        merits = np.concatenate(
            [
                _judged(self._coarse[block, own], _COARSE, nominal[block], targets, classes)[0]
                for block in blocks(len(nominal), _BLOCK)
            ]
        )
        chosen = np.argsort(-merits, kind="stable")[:_SHORTLIST]
        if nominal.any():
            # Coarse bins hide most levels of a long list, so the best such list always goes on.
            chosen = np.append(chosen, np.flatnonzero(nominal)[merits[nominal].argmax()])
        return self._candidates[np.unique(chosen)]

    def _binned(self, k: int, values: Floats, width: int) -> Indices:
        """Each value's bin: a number's are of about equal size."""
        if self._nominal[k]:
            return _bins(values, None, width)
        present = np.sort(values)[: np.count_nonzero(values == values)]
        edges = present[np.arange(1, width - 2) * len(present) // (width - 2)] if len(present) else present
        # Where nearly all values are the least, as of a rare flag, only this edge parts the others from them.
        return _bins(values, np.sort(np.append(edges, np.nextafter(present[:1], np.inf))), width)


def _bins(values: Floats, edges: Floats | None, width: int) -> Indices:
    found = np.minimum(values, width - 2) if edges is None else edges.searchsorted(values, "right")
    return indices(np.where(np.isnan(values), width - 1, found))


def _judged(bins: np.ndarray, width: int, nominal: Flags, targets: Floats, classes: int) -> tuple[Floats, Indices]:
    checkpoint()
    most, fewest = int(np.clip(classes, *_BRANCHES)), int(np.clip(len(targets) // 4, 1, _FEWEST))
    return best_branches(Histograms.of(bins, width, nominal, targets, classes), most, fewest)
