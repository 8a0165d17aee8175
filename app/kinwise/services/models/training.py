"""Training one model: its fit on all the examples, and its honest figures from fits on parts of them."""

from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np

from kinwise.engine.arrays import indices
from kinwise.engine.threads import parallel_map
from kinwise.examples.fetch.roots import fingerprints
from kinwise.examples.parameters import params_used
from kinwise.examples.study import Study
from kinwise.learn.drift import learn_reference
from kinwise.learn.explain.cases import learn_cases
from kinwise.learn.explain.importances import Shuffled, rank_columns, shuffle_columns
from kinwise.learn.explain.maps import draw_map
from kinwise.learn.explain.parts import learn_matcher
from kinwise.learn.explain.reasons import learn_background
from kinwise.learn.explain.traits import traits_of
from kinwise.learn.fitting import Fit, Predictor, fit
from kinwise.learn.held_out import HeldOut, baseline_figures, figures, held_out_figures, hold_out, pool
from kinwise.learn.protocol import Training
from kinwise.learn.segments import find_segments
from kinwise.learn.unlabelled import plain_measure
from kinwise.learn.validation.copies import originals
from kinwise.learn.validation.folds import Split, held_out
from kinwise.model.known_levels import set_levels
from kinwise.model.trained import Trained
from kinwise.services.attributes import inputs_of
from kinwise.services.jobs.queue import Report
from kinwise.services.models.preview import input_warnings
from kinwise.tables.rows import rows_by_key
from kinwise.tables.snapshots import Snapshot
from kinwise_schemas.common import Notice


@dataclass(frozen=True)
class Result:
    """A model, and the fields that training adds to its description."""

    model: Trained
    facts: dict[str, Any]


def train(snapshot: Snapshot, study: Study, report: Report) -> Result:
    report(0.02, "Reading the related rows")
    training, warnings = study.fetch()
    report(0.1, "Learning")
    if study.question.target is not None:
        result = _learn(study, training, report)
    else:
        result = _segment(study, training) if study.outcome.task == "clustering" else _compare_only(study, training)
    report(0.93, "Preparing the explanations")
    model = _explainable(
        replace(result.model, cutoffs=study.cutoffs, reference=learn_reference(training)), study, training
    )
    model = replace(model, set_levels=tuple(set_levels(training.forest)))
    encoder = model.measure.encoder
    warnings += input_warnings(study, training, list(model.background.encoders if model.background else [encoder]))
    if len(model.outcome.classes) < (study.params.segments or 0):
        detail = f"Too few examples differ to make {study.params.segments} segments."
        warnings.append(Notice(code="fewer_segments", detail=detail))
    left_out = (view["left_out"] for view in result.facts.get("views", ()))
    warnings += [Notice(code="view_left_out", detail=reason) for reason in left_out if reason]
    if study.question.target is not None and result.facts["metrics"] is None:
        detail = f"With {len(training)} examples, too few differ to hold any out, so the model has no `metrics`."
        if study.plan.future:
            detail = "No window is over before a later cut-off, so the model has no `metrics`. Add `cutoffs`."
        warnings.append(Notice(code="too_few_rows", detail=detail))
    root = snapshot.layout.table(study.question.root)
    if not root.primary_key:
        model = replace(model, fingerprints=fingerprints(study.tables, study.plan, study.keys))
    if model.prototypes is not None:
        keys = [study.keys[position] for position in model.prototypes.positions]
        rows = rows_by_key(snapshot, root, keys)
        model = replace(model, prototype_rows=tuple(row or {} for row in rows))
    return Result(model, result.facts | {"inputs": inputs_of(encoder), "warnings": warnings})


def _explainable(model: Trained, study: Study, training: Training) -> Trained:
    """The model, with what it needs to explain itself after the tables have changed."""
    prototypes = indices([]) if model.prototypes is None else model.prototypes.positions
    matcher = learn_matcher(model.measure, training, study.params)
    model = replace(model, matcher=matcher, map=draw_map(model.measure, training, prototypes))
    if model.predictor is None:
        return model
    background = learn_background(model.predictor, replace(training, targets=model.targets))
    return replace(model, background=background, cases=learn_cases(model.predictor.scorer, training))


def _segment(study: Study, training: Training) -> Result:
    algorithm = study.question.algorithm
    measure = plain_measure(algorithm, training, study.params)
    segments, validation = find_segments(measure, training, study.params)
    held, count = segments.held, len(segments.held.positions)
    outcome = replace(study.outcome, classes=tuple(map(str, range(1, count + 1))))
    model = Trained(
        study.plan,
        outcome,
        tuple(study.keys),
        held.regions.astype(np.float64),
        measure,
        Predictor(segments, None),
        held,
        traits=traits_of(measure.encoder, training, held.regions, count),
    )
    chosen = {
        "set_distance": measure.encoder.recipe.set_distance,
        "segments": count if study.params.s0 is None else None,
    }
    params = params_used(algorithm, study.params, chosen, outcome.task)
    return Result(model, {"params": params, "classes": list(outcome.classes), "validation": validation})


def _compare_only(study: Study, training: Training) -> Result:
    algorithm = study.question.algorithm
    measure = plain_measure(algorithm, training, study.params)
    params = params_used(algorithm, study.params, {"set_distance": measure.encoder.recipe.set_distance})
    return Result(Trained(study.plan, study.outcome, tuple(study.keys), study.targets, measure), {"params": params})


def _learn(study: Study, training: Training, report: Report) -> Result:
    algorithm, decision = study.question.algorithm, study.outcome.decision
    firsts = originals(training)
    method, splits = held_out(training, firsts)
    served, alike = training.take(np.unique(firsts)), training.times is None
    done = count(1)

    def judge(predictor: Predictor, split: Split) -> tuple[HeldOut, Shuffled]:
        return hold_out(predictor, training, split), shuffle_columns(predictor, training, split, len(splits))

    def run(split: Split | None) -> Fit | tuple[HeldOut, Shuffled]:
        part = training if split is None else replace(training.take(split.train), whole=served)
        fitted = fit(algorithm, part, study.params)
        result = fitted if split is None else judge(fitted.predictor, split)
        finished = next(done)
        report(0.1 + 0.8 * finished / (len(splits) + 1), f"Fitted {finished} of {len(splits) + 1} models")
        return result

    # The largest parts go first, so that the threads end together.
    whole, *parts = parallel_map(run, [None, *sorted(splits, key=lambda split: -len(split.train))])
    assert isinstance(whole, Fit)
    judged = [part for part in parts if isinstance(part, tuple)]
    folds = [scored for scored, _ in judged]
    held = pool(folds) if folds else None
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
        held_out=held,
        importances=rank_columns([shuffled for _, shuffled in judged], whole.predictor.encoders(training)),
    )
    facts = {
        "params": params_used(algorithm, study.params, whole.params),
        "views": list(whole.views),
        "metrics": held and held_out_figures(training, folds, decision, alike=alike),
        "metrics_method": method if held else None,
        "baseline": held and baseline_figures(training, folds, decision, alike=alike),
        "validation": figures(training, whole.validated, whole.validation, decision),
    }
    return Result(model, facts)
