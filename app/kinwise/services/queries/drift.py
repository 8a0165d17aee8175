"""Which attributes of a model's rows have moved since it was trained."""

from collections.abc import Sequence
from typing import get_args

import numpy as np

from kinwise.engine.arrays import Floats, Indices, sample
from kinwise.engine.data.shape import Field, Node
from kinwise.engine.features.summaries import Feature, Own, Summary, describe
from kinwise.errors import Conflict
from kinwise.examples.plan import Plan
from kinwise.learn.drift import Reference, Tally, stability
from kinwise.learn.explain.values import source_field
from kinwise.model.wording.names import capitalised
from kinwise.model.wording.quantities import pair
from kinwise.model.wording.sentences import Sentences
from kinwise.services.attributes import named, shown_value
from kinwise.services.paging import page_of
from kinwise.services.queries.serving.batch import Batch
from kinwise.services.queries.serving.blocks import read_some
from kinwise.services.queries.serving.rosters import roster_of
from kinwise.services.queries.serving.served_model import ServedModel
from kinwise.services.queries.serving.stored_rows import passing
from kinwise_schemas.common import Condition, Notice
from kinwise_schemas.upkeep import AttributeDrift, Drift, PredictionShift, Spread, Verdict

# By the usual rule of thumb, a population stability index from here on is a moderate shift.
_MODERATE = 0.1
# By the same rule, from here on it is a large one.
_LARGE = 0.25
# With fewer rows, a bin holds only a handful, and chance hides most shifts.
_FEW_ROWS = 30
# The mean prediction of this many rows is within about two points of that of all.
_MOST_PREDICTED = 2000
# Enough to show what is new in a column, as the reply's schema promises.
_MOST_NEW_LEVELS = 10


def drift(
    served: ServedModel,
    *,
    where: Sequence[Condition] = (),
    new: bool = False,
    limit: int = 100,
    cursor: str | None = None,
) -> Drift:
    """Compare the training rows with those that pass `where`; with `new`, only those that were not trained on."""
    if (reference := served.model.reference) is None:
        raise Conflict(
            f"Model {served.name!r} holds no histograms of its training rows to measure drift from. "
            f"POST /v1/models/{served.name}/retrain, and drift is measured from then on.",
            code="no_reference",
            model=served.name,
        )
    roster = roster_of(served)
    chosen = np.flatnonzero(passing(served, roster, where))
    if new:
        chosen = chosen[served.training_index.last(roster.keys_at(chosen)) < 0]
    batch = read_some(served, roster, chosen)
    found = _attributes(served, reference, batch) if len(batch) else []
    shift = _shift(served, reference.positions, batch) if served.model.predictor and len(batch) else None
    sizes, times = (len(reference.positions), len(batch)), (served.training_time(reference.positions[0]), served.time)
    return drift_report(found, sizes, times, shift, served.time_warnings(), limit, cursor)


def drift_report(
    found: list[AttributeDrift],
    sizes: tuple[int, int],
    times: tuple[str | None, str | None],
    shift: PredictionShift | None,
    warnings: list[Notice],
    limit: int,
    cursor: str | None,
) -> Drift:
    """A page of the attributes, the most moved first. `sizes` and `times` are those of the rows then, and now."""
    found = sorted(found, key=lambda each: (get_args(Verdict).index(each.verdict), -each.psi))
    return Drift(
        **dict(page_of(found, limit, cursor)),
        rows_then=sizes[0],
        rows_now=sizes[1],
        trained_at=times[0],
        at=times[1],
        moved=sum(each.verdict in ("large", "moderate") for each in found),
        predictions=shift,
        warnings=[*warnings, *_warnings(*sizes)],
    )


def _attributes(served: ServedModel, reference: Reference, batch: Batch) -> list[AttributeDrift]:
    plan, forest, rows = served.model.plan, batch.examples.forest, batch.examples.rows
    importances = {(each.attribute.path, each.attribute.column): each.importance for each in served.model.importances}
    found = []
    for bins, then in zip(reference.bins, reference.tallies, strict=True):
        attribute, field = describe(forest.node, bins.feature), source_field(forest.node, bins.feature)
        now = bins.tally(forest, rows)
        psi, noise = stability(then, now, len(reference.bins))
        growing = plan.future is not None and _grows(plan, forest.node, bins.feature)
        sentences = Sentences(served.model.labels, bins.feature, "typical in training")
        spreads = _spread(field, then), _spread(field, now)
        found.append(
            AttributeDrift(
                **named(attribute, sentences.label),
                text=_text(sentences, *spreads),
                psi=psi,
                noise=noise,
                verdict=verdict_of(psi, noise, growing),
                then=spreads[0],
                now=spreads[1],
                new_levels=bins.new_levels(forest, rows)[:_MOST_NEW_LEVELS],
                importance=importances.get((attribute.path, attribute.column)),
            )
        )
    return found


def _text(sentences: Sentences, then: Spread, now: Spread) -> str:
    """Of the typical value, unless mainly the share of rows that have none has moved."""
    name = capitalised(str(sentences.label))
    if abs(now.missing - then.missing) >= _MODERATE or now.typical is None:
        ours, theirs = pair("share", now.missing, then.missing)
        return f"{name} is missing for {ours} of rows (in training: {theirs})"
    said = sentences.of(now.typical, then.typical)
    return f"{said}, as in training" if now.typical == then.typical else said


def _grows(plan: Plan, node: Node, feature: Feature) -> bool:
    """Return whether time alone moves it: an age, or what adds up over a whole history."""
    if isinstance(feature, Own):
        return node.fields[feature.field].is_age
    if not isinstance(feature, Summary):
        return False
    whole, child = feature.window is None and plan.window is None, node.sets[feature.set]
    if feature.of is None or not _grows(plan, child, feature.of):
        return whole and feature.op in ("count", "sum", "min", "max", "spread")
    field = child.fields[feature.of.field] if isinstance(feature.of, Own) else None
    if field and any((step.path, step.time_column) == (field.path, field.column) for step in plan.root.walk()):
        # The least age of events is the time since the latest, which a steady history keeps steady.
        return whole and feature.op != "min"
    return True


def verdict_of(psi: float, noise: float, growing: bool) -> Verdict:
    if psi < max(noise, _MODERATE):
        return "stable"
    if growing:
        return "growing"
    return "moderate" if psi < _LARGE else "large"


def _spread(field: Field | None, tally: Tally) -> Spread:
    return Spread(typical=shown_value(field, tally.typical), missing=tally.missing)


def _shift(served: ServedModel, trained: Indices, batch: Batch) -> PredictionShift:
    outcome, targets = served.model.outcome, served.model.targets[trained]
    some = batch.take(sample(np.arange(len(batch)), _MOST_PREDICTED, np.random.default_rng(0)))
    values = served.predictor.predict(some.examples, some.own).values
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
