"""What a model learns from its examples: with a target, as segments, or only to compare them."""

from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from kinwise.engine.arrays import Floats
from kinwise.engine.measures.measure import Measure
from kinwise.engine.threads import parallel_map
from kinwise.examples.parameters import params_used
from kinwise.examples.study import Study
from kinwise.examples.targets import Outcome
from kinwise.learn.explain.importances import Importance, Shuffled, rank_columns, shuffle_columns
from kinwise.learn.explain.traits import Trait, traits_of
from kinwise.learn.fitting import Fit, Predictor, carry_on, fit, is_carried_on
from kinwise.learn.held_out import HeldOut, baseline_figures, figures, held_out_figures, hold_out, pool
from kinwise.learn.likeness import own_measure
from kinwise.learn.protocol import Prototypes, Training
from kinwise.learn.segments import find_segments
from kinwise.learn.validation.copies import originals
from kinwise.learn.validation.splits import Split, held_out
from kinwise.model.wording.labels import Labels
from kinwise.services.jobs.live_job import Report
from kinwise.services.models.baselines import baselines
from kinwise_schemas.common import Notice
from kinwise_schemas.models import Findings


@dataclass(frozen=True)
class Learnt:
    """The parts of a model that depend on its task. In clustering, the `outcome` and `targets` are the segments."""

    findings: Findings
    outcome: Outcome
    targets: Floats
    measure: Measure
    predictor: Predictor | None = None
    prototypes: Prototypes | None = None
    held_out: HeldOut | None = None
    importances: tuple[Importance, ...] = ()
    traits: tuple[tuple[Trait, ...], ...] = ()


def learn(study: Study, training: Training, report: Report) -> Learnt:
    if study.question.target is not None:
        return _learn_target(study, training, report)
    algorithm = study.question.algorithm
    measure = own_measure(algorithm, training, study.params)
    if study.outcome.task == "clustering":
        return _learn_segments(study, training, measure)
    params = params_used(algorithm, study.params, {"set_distance": measure.encoder.recipe.set_distance})
    return Learnt(Findings(params=params), study.outcome, study.targets, measure)


def _learn_segments(study: Study, training: Training, likeness: Measure) -> Learnt:
    segments, validation = find_segments(likeness, training, study.params)
    measure, held, count = segments.measure, segments.held, len(segments.held.positions)
    outcome = replace(study.outcome, classes=tuple(map(str, range(1, count + 1))))
    chosen = {
        "set_distance": measure.encoder.recipe.set_distance,
        "segments": count if study.params.s0 is None else None,
    }
    params = params_used(study.question.algorithm, study.params, chosen, outcome.task)
    findings = Findings(params=params, validation=validation)
    if count < (study.params.segments or 0):
        detail = f"Too few examples differ to make {study.params.segments} segments."
        findings.warnings.append(Notice(code="fewer_segments", detail=detail))
    traits = traits_of(measure.encoder, training, held)
    return Learnt(
        findings, outcome, held.regions.astype(np.float64), measure, Predictor(segments, None), held, traits=traits
    )


def _learn_target(study: Study, training: Training, report: Report) -> Learnt:
    """Fit the model on all the examples, and its folds on parts of them, which give its metrics and importances."""
    algorithm, decision = study.question.algorithm, study.outcome.decision
    whole, judged, method, splits = _fit_and_judge(study, training, report)
    folds, predictor = [scored for scored, _ in judged], whole.predictor
    findings = Findings(
        params=params_used(algorithm, study.params, whole.params),
        views=list(whole.views),
        validation=figures(training, whole.validated, whole.validation, decision),
    )
    if folds:
        findings.metrics = held_out_figures(training, folds, decision, alike=training.times is None)
        findings.baseline = baseline_figures(training, folds, decision, alike=training.times is None)
        findings.baselines = baselines(training, splits, study.outcome, Labels(study.plan))
        findings.metrics_method = method
    else:
        findings.warnings.append(_no_metrics(study))
    report(0.9, "Describing the prototypes")
    prototypes = predictor.scorer.prototypes(training)
    return Learnt(
        findings,
        study.outcome,
        study.targets,
        predictor.scorer.measure,
        predictor,
        prototypes,
        pool(folds) if folds else None,
        rank_columns([shuffled for _, shuffled in judged], predictor.encoders),
        traits_of(predictor.scorer.measure.encoder, training, prototypes),
    )


def _fit_and_judge(
    study: Study, training: Training, report: Report
) -> tuple[Fit, list[tuple[HeldOut, Shuffled]], str, list[Split]]:
    """The fit of all the examples; what the fit of each split's training part says of its test part; and the splits."""
    algorithm, firsts = study.question.algorithm, originals(training)
    method, splits = held_out(training, firsts)
    has_copies, done = (firsts != np.arange(len(training))).any(), count(1)
    served = training.take(np.unique(firsts)) if has_copies else training

    def fit_part(split: Split | None) -> Fit:
        if split is None:
            fitted = fit(algorithm, training, study.params, firsts)
        else:
            part = replace(training.take(split.train), whole=served)
            fitted = fit(algorithm, part, study.params, None if has_copies else np.arange(len(part)))
        finished = next(done)
        report(0.1 + 0.8 * finished / (len(splits) + 1), f"Fitted {finished} of {len(splits) + 1} models")
        return fitted

    def judge(fitted: Fit, split: Split) -> tuple[HeldOut, Shuffled]:
        predictor = fitted.predictor
        return hold_out(predictor, training, split), shuffle_columns(predictor, training, split, len(splits))

    if is_carried_on(algorithm, served):
        (split,) = splits
        trial = fit_part(split)
        judged = [judge(trial, split)]
        return carry_on(trial, split.train, served), judged, method, splits
    # The largest parts go first, so that the threads end together. But the whole keeps its encoded examples, so with
    # one thread and one fold it goes last.
    largest = sorted(splits, key=lambda split: -len(split.train))
    found = parallel_map(
        lambda split: fit_part(None) if split is None else judge(fit_part(split), split),
        [*largest[:1], None, *largest[1:]],
    )
    whole = next(each for each in found if isinstance(each, Fit))
    return whole, [each for each in found if isinstance(each, tuple)], method, splits


def _no_metrics(study: Study) -> Notice:
    detail = f"With {len(study.keys)} examples, too few differ to hold any out, so the model has no `metrics`."
    if study.plan.future:
        detail = "No window is over before a later cut-off, so the model has no `metrics`. Add `cutoffs`."
    if study.plan.known_after:
        detail = "Too few targets were known before the latest rows, so the model has no `metrics`."
    return Notice(code="too_few_rows", detail=detail)
