"""Training one model: its fit on all the examples, and its honest figures from fits on parts of them."""

from dataclasses import dataclass, replace
from itertools import count
from typing import Any

from kinwise.engine.threads import parallel_map
from kinwise.learn.fitting import Fit, fit
from kinwise.learn.folds import Split, held_out
from kinwise.learn.protocol import Training
from kinwise.learn.scoring import HeldOut, baseline_figures, figures, hold_out, pool
from kinwise.learn.unlabelled import plain_measure
from kinwise.services.attributes import inputs_of
from kinwise.services.jobs import Report
from kinwise.services.parameters import params_used
from kinwise.services.planning import input_warnings
from kinwise.services.study import Study
from kinwise.services.trained import Trained
from kinwise.store.datasets import Snapshot
from kinwise.store.roots import fingerprints
from kinwise.store.rows import rows_by_key
from kinwise_schemas.common import Notice

# With fewer examples, no part can be held out and still leave two to learn from.
_FEWEST_SCORED = 4


@dataclass(frozen=True)
class Result:
    """A model, and the fields that training adds to its description."""

    model: Trained
    facts: dict[str, Any]


def train(snapshot: Snapshot, study: Study, report: Report) -> Result:
    report(0.02, "Reading the related rows")
    training, warnings = study.fetch()
    report(0.1, "Learning")
    result = _compare_only(study, training) if study.question.target is None else _learn(study, training, report)
    model, encoder = result.model, result.model.measure.encoder
    warnings += input_warnings(
        study, training, list(model.predictor.encoders(training) if model.predictor else [encoder])
    )
    left_out = (view["left_out"] for view in result.facts.get("views", ()))
    warnings += [Notice(code="view_left_out", detail=reason) for reason in left_out if reason]
    if model.predictor is not None and result.facts["metrics"] is None:
        detail = f"With {len(training)} examples, none can be held out, so the model has no `metrics`."
        warnings.append(Notice(code="too_few_rows", detail=detail))
    root = snapshot.layout.table(study.question.root)
    if not root.primary_key:
        model = replace(model, fingerprints=fingerprints(study.tables, study.plan, study.keys))
    if model.prototypes is not None:
        keys = [study.keys[position] for position in model.prototypes.positions]
        rows = rows_by_key(snapshot, root, keys)
        model = replace(model, prototype_rows=tuple(row or {} for row in rows))
    return Result(model, result.facts | {"inputs": inputs_of(encoder), "warnings": warnings})


def _compare_only(study: Study, training: Training) -> Result:
    algorithm = study.question.algorithm
    measure = plain_measure(algorithm, training, study.params)
    params = params_used(algorithm, study.params, {"set_distance": measure.encoder.recipe.set_distance})
    return Result(Trained(study.plan, study.outcome, tuple(study.keys), study.targets, measure), {"params": params})


def _learn(study: Study, training: Training, report: Report) -> Result:
    algorithm, decision = study.question.algorithm, study.outcome.decision
    method, splits = held_out(training) if len(training) >= _FEWEST_SCORED else (None, [])
    done = count(1)

    def run(split: Split | None) -> Fit | HeldOut:
        fitted = fit(algorithm, training if split is None else training.take(split.train), study.params)
        result = fitted if split is None else hold_out(fitted.predictor, training, split)
        finished = next(done)
        report(0.1 + 0.8 * finished / (len(splits) + 1), f"Fitted {finished} of {len(splits) + 1} models")
        return result

    # The largest parts go first, so that the threads end together.
    whole, *parts = parallel_map(run, [None, *sorted(splits, key=lambda split: -len(split.train))])
    assert isinstance(whole, Fit)
    held = pool([part for part in parts if isinstance(part, HeldOut)]) if parts else None
    report(0.9, "Describing the prototypes")
    scorer = whole.predictor.scorer
    model = Trained(
        study.plan,
        study.outcome,
        tuple(study.keys),
        study.targets,
        scorer.measure,
        whole.predictor,
        scorer.prototypes(training),
    )
    facts = {
        "params": params_used(algorithm, study.params, whole.params),
        "views": list(whole.views),
        "metrics": held and figures(training, held.positions, held.estimates, decision),
        "metrics_method": method,
        "baseline": held and baseline_figures(training, held, decision),
        "validation": figures(training, whole.validated, whole.validation, decision),
    }
    return Result(model, facts)
