"""Whether the candidates of a comparison differ by more than chance."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from kinwise.engine.arrays import Floats, Indices
from kinwise.examples.study import Study
from kinwise.learn.validation.significance import combined_f, paired_bootstrap
from kinwise.services.evaluations.cross_validation import ScoredFolds
from kinwise.services.evaluations.folds import Splitting, groups_of, positions_in
from kinwise_schemas.evaluations import PairTest

# A p-value under this is significant.
_LEVEL = 0.05
# A bootstrap of fewer entities has intervals that are too narrow, so such a key is a category and not an entity.
_FEWEST_ENTITIES = 30


@dataclass(frozen=True)
class Entities:
    """The root `columns` that say whom an example is about, and each example's number by them."""

    columns: list[str]
    numbers: Indices


def entities_of(study: Study, column: str | None) -> Entities:
    """By the `column` that was asked for. Else by the root row, or by the commonest look-up that rows share.

    A root row that is an example at several cut-offs is its own entity. Under `as_of`, rows are often one customer's,
    which the foreign key with the most values says.
    """
    root = study.tables.layout.table(study.question.root)
    own = [column] if column else [each.name for each in root.key_columns]
    keys = [list(key.columns) for key in study.tables.layout.foreign_keys if key.table == root.name]
    found = [Entities(columns, groups_of(study, columns)) for columns in ([] if column or study.plan.future else keys)]
    shared = [each for each in found if _FEWEST_ENTITIES <= each.numbers.max() + 1 < len(study.keys)]
    return max(shared, key=lambda each: each.numbers.max(), default=None) or Entities(own, groups_of(study, own))


def losses_of(scored: ScoredFolds, first: Study) -> Floats:
    """The (repeats, examples) errors or squared errors, in the order of the `first` study. NaN where not tested."""
    training, decision = scored.training, scored.study.outcome.decision
    losses = np.full((len(scored.splitting.repeats), len(training)), np.nan)
    for fold, held in scored.parts:
        said, truth = held.estimates.values, training.targets[held.positions]
        losses[fold.repeat, held.positions] = (
            decision.of(said) != truth if training.classes else (said[:, 0] - truth) ** 2
        )
    return losses[:, positions_in(scored.study, first)]


def pair_tests(
    losses: dict[str, Floats], study: Study, splitting: Splitting, entities: Entities | None
) -> list[PairTest]:
    """Each pair of candidates: by a bootstrap of the `entities` or, with none, by the F test of 5 × 2 folds."""
    tests = []
    for a, b in combinations(losses, 2):
        gaps = losses[a] - losses[b]
        if entities is None:
            folds = np.array([[gaps[n, s.test].mean() for s in splits] for n, splits in enumerate(splitting.repeats)])
            f, p_value = combined_f(folds)
            found = {"method": "f", "difference": folds.mean(), "f": f if np.isfinite(f) else None}
        else:
            tested, rng = ~np.isnan(gaps[0]), np.random.default_rng(study.question.seed)
            *interval, p_value = paired_bootstrap(gaps[0, tested], entities.numbers[tested], rng)
            found = {"method": "bootstrap", "difference": gaps[0, tested].mean(), "interval": interval}
            found |= {"entity": entities.columns, "f": None}
        metric = "error" if study.classes else "mse"
        tests.append(PairTest(a=a, b=b, metric=metric, p_value=p_value, significant=p_value < _LEVEL, **found))
    return tests
