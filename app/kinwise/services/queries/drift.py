"""Which attributes of a model's rows have moved since it was trained."""

from collections.abc import Sequence
from typing import get_args

import numpy as np

from kinwise.engine.arrays import Floats, Indices, sample
from kinwise.engine.data.shape import Field, Node
from kinwise.engine.features.summaries import Own, Summary, describe
from kinwise.errors import Conflict
from kinwise.examples.plan import Plan
from kinwise.learn.drift import Reference, Tally, stability
from kinwise.learn.explain.values import source_field
from kinwise.services.attributes import named, shown_value
from kinwise.services.paging import page_of
from kinwise.services.queries.views.view import Subjects, View
from kinwise_schemas.common import Condition, Notice
from kinwise_schemas.upkeep import AttributeDrift, Drift, PredictionShift, Spread, Verdict

_MODERATE, _LARGE = 0.1, 0.25
_FEW_ROWS, _MOST_PREDICTED, _MOST_NEW_LEVELS = 30, 2000, 10


def drift(
    view: View, *, where: Sequence[Condition] = (), new: bool = False, limit: int = 100, cursor: str | None = None
) -> Drift:
    """Of the rows that pass `where`; with `new`, only of those that were not trained on."""
    if (reference := view.model.reference) is None:
        raise Conflict(
            f"Model {view.name!r} holds no histograms of its training rows to measure drift from. "
            f"POST /v1/models/{view.name}/retrain, and drift is measured from then on.",
            code="no_reference",
            model=view.name,
        )
    everyone = view.everyone()
    chosen = everyone.rows.passing(view.snapshot, where)
    if new:
        chosen = chosen & np.array([view.training_position(key) < 0 for key in everyone.subjects.keys], bool)
    subjects = everyone.subjects.take(np.flatnonzero(chosen))
    found = _attributes(view, reference, subjects) if chosen.any() else []
    found.sort(key=lambda each: (get_args(Verdict).index(each.verdict), -each.psi))
    return Drift(
        **dict(page_of(found, limit, cursor)),
        rows_then=len(reference.positions),
        rows_now=len(subjects.keys),
        trained_at=view.training_time(reference.positions[0]),
        at=view.time,
        moved=sum(each.verdict in ("large", "moderate") for each in found),
        predictions=_shift(view, reference.positions, subjects) if view.model.predictor and chosen.any() else None,
        warnings=[*view.time_warnings(), *_warnings(len(reference.positions), len(subjects.keys))],
    )


def _attributes(view: View, reference: Reference, subjects: Subjects) -> list[AttributeDrift]:
    plan, forest, rows = view.model.plan, subjects.examples.forest, subjects.examples.rows
    importances = {(each.attribute.path, each.attribute.column): each.importance for each in view.model.importances}
    found = []
    for bins, then in zip(reference.bins, reference.tallies, strict=True):
        attribute, field = describe(forest.node, bins.feature), source_field(forest.node, bins.feature)
        now = bins.tally(forest, rows)
        psi, noise = stability(then, now, len(reference.bins))
        growing = plan.future is not None and _grows(plan, forest.node, bins.feature)
        found.append(
            AttributeDrift(
                **named(attribute),
                psi=psi,
                noise=noise,
                verdict=_verdict(psi, noise, growing),
                then=_spread(field, then),
                now=_spread(field, now),
                new_levels=bins.new_levels(forest, rows)[:_MOST_NEW_LEVELS],
                importance=importances.get((attribute.path, attribute.column)),
            )
        )
    return found


def _grows(plan: Plan, node: Node, feature: Own | Summary) -> bool:
    """Whether time alone moves it: an age, or what adds up over a whole history."""
    if isinstance(feature, Own):
        return node.fields[feature.field].is_age
    whole, child = feature.window is None and plan.window is None, node.sets[feature.set]
    if feature.of is None or not _grows(plan, child, feature.of):
        return whole and feature.op in ("count", "sum", "min", "max", "spread")
    field = child.fields[feature.of.field] if isinstance(feature.of, Own) else None
    if field and any((step.path, step.time_column) == (field.path, field.column) for step in plan.root.walk()):
        # The least age of events is the time since the latest, which a steady history keeps steady.
        return whole and feature.op != "min"
    return True


def _verdict(psi: float, noise: float, growing: bool) -> Verdict:
    if psi < max(noise, _MODERATE):
        return "stable"
    if growing:
        return "growing"
    return "moderate" if psi < _LARGE else "large"


def _spread(field: Field | None, tally: Tally) -> Spread:
    return Spread(typical=shown_value(field, tally.typical), missing=tally.missing)


def _shift(view: View, trained: Indices, subjects: Subjects) -> PredictionShift:
    outcome, targets = view.model.outcome, view.model.targets[trained]
    some = subjects.take(sample(np.arange(len(subjects.keys)), _MOST_PREDICTED, np.random.default_rng(0)))
    values = view.predictor.predict(some.examples, some.own).values
    if not outcome.classes:
        return PredictionShift(then=float(targets.mean()), now=float(values.mean()))

    def shares(labels: Floats | Indices) -> Floats:
        return np.bincount(labels.astype(np.int64), minlength=len(outcome.classes)) / len(labels)

    predicted = shares(outcome.decision.of(values)) if outcome.task == "clustering" else values.mean(axis=0)
    then, now = (dict(zip(outcome.classes, each.tolist(), strict=True)) for each in (shares(targets), predicted))
    return PredictionShift(then=then, now=now)


def _warnings(then: int, now: int) -> list[Notice]:
    if not now:
        return [Notice(code="no_rows", detail="There is no row to compare. Check `where`, `new` and `at`.")]
    if min(then, now) < _FEW_ROWS:
        detail = f"With {then:,} rows then and {now:,} now, only a very large shift can be told from chance."
        return [Notice(code="few_rows", detail=detail)]
    return []
