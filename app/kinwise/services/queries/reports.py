"""A model as a whole: its importances, its curves and its map."""

from typing import Any

import numpy as np

from kinwise.engine.arrays import Floats, indices
from kinwise.engine.data.shape import Attribute
from kinwise.engine.features.derived import Calendar, Comparison
from kinwise.engine.features.summaries import Summary
from kinwise.errors import Conflict, InvalidInput
from kinwise.examples.targets import known_label
from kinwise.learn.held_out import HeldOut
from kinwise.learn.validation.curves import POINTS, from_the_top
from kinwise.learn.validation.metrics import calibration_bins
from kinwise.model.trained import Trained
from kinwise.model.wording.names import capitalised
from kinwise.services.attributes import named
from kinwise.services.paging import page_of
from kinwise.services.queries.prototypes import prototype_identities
from kinwise.services.queries.serving.served_model import ServedModel
from kinwise_schemas.common import Page
from kinwise_schemas.overview import (
    CalibrationPoint,
    Curves,
    Importance,
    LiftPoint,
    MapPoint,
    ModelMap,
    PrecisionRecallPoint,
    RocPoint,
    ScatterPoint,
)


def importances(served: ServedModel, *, limit: int = 100, cursor: str | None = None) -> Page[Importance]:
    """List the columns by the held-out loss that shuffling each adds."""
    held_out_of(served)
    found = [_importance(served.model, each.attribute, each.importance) for each in served.model.importances]
    return page_of(found, limit, cursor)


def _importance(model: Trained, telling: Attribute, importance: float) -> Importance:
    """A column goes by its own name, and not by one of its levels."""
    path, column, feature = telling.path, telling.column, model.features.get(telling)
    is_summary = isinstance(feature, Summary | Comparison | Calendar)
    whole = Attribute(".".join(filter(None, [*path, column])), telling.kind, path, column)
    identity = named(whole, model.labels.of_column(path, column))
    return Importance(
        **identity | ({"summary": telling.summary, "window": telling.window} if is_summary else {}),
        text=identity["name"],
        mostly=capitalised(str(model.labels.of(feature))) if feature and is_summary else None,
        importance=importance,
    )


def curves(served: ServedModel, label: str | None = None) -> Curves:
    """Return the held-out curves. For classes, of one against the rest: `label`, else `positive`, else the rarest."""
    model, held = served.model, held_out_of(served)
    outcome, truth, values = model.outcome, model.targets[held.positions], held.estimates.values
    if (c := class_of_interest(served, label)) is None:
        some = np.argsort(values[:, 0], kind="stable")[:: -(-len(truth) // POINTS)]
        scatter = [ScatterPoint(predicted=values[at, 0], actual=truth[at]) for at in some]
        return _ranking(None, values[:, 0], truth).model_copy(update={"scatter": scatter})
    return _ranking(outcome.classes[c], values[:, c], (truth == c).astype(np.float64))


def class_of_interest(served: ServedModel, label: str | None) -> int | None:
    """Return the position of `label`, else of `positive`, else of the rarest class. A number has none."""
    model, outcome = served.model, served.model.outcome
    if not outcome.classes:
        if label is not None:
            raise InvalidInput(f"Model {served.name!r} predicts a number, so leave out `class`.", code="unknown_class")
        return None
    if label is None:
        label = outcome.positive or outcome.classes[np.bincount(indices(model.targets)).argmin()]
    return outcome.classes.index(known_label(outcome, label, "`class`", model.plan.target_name))


def _ranking(label: str | None, scores: Floats, actuals: Floats) -> Curves:
    rows, total = len(scores), actuals.sum()
    bins = [CalibrationPoint(predicted=p, observed=o, rows=n) for p, o, n in calibration_bins(scores, actuals)]
    found = Curves(label=label, rows=rows, calibration=bins)
    steps = list(zip(*from_the_top(scores, actuals), strict=True))
    if total > 0 and actuals.min() >= 0:
        found.lift = [
            LiftPoint(threshold=t, share=n / rows, gain=hits / total, lift=hits / total * rows / n)
            for t, n, hits in steps
        ]
    if label is not None and 0 < total < rows:
        found.precision_recall = [
            PrecisionRecallPoint(threshold=t, precision=hits / n, recall=hits / total) for t, n, hits in steps
        ]
        found.roc = [RocPoint(threshold=None, false_positive_rate=0, true_positive_rate=0)] + [
            RocPoint(threshold=t, false_positive_rate=(n - hits) / (rows - total), true_positive_rate=hits / total)
            for t, n, hits in steps
        ]
    return found


def held_out_of(served: ServedModel) -> HeldOut:
    """Return the predictions behind a model's metrics, or say why it has none."""
    if served.model.plan.target_name is None:
        raise served.no_target("has no held-out figures", "Train one with a `target`.")
    if served.model.held_out is None:
        raise Conflict(
            f"Model {served.name!r} had too few rows to hold any out. Train it on more.",
            code="too_few_rows",
            model=served.name,
        )
    return served.model.held_out


def model_map(served: ServedModel) -> ModelMap:
    """Return the training examples and the prototypes as points in a plane."""
    model, held, drawn = served.shown, served.shown.prototypes, served.shown.map
    assert drawn is not None
    identities = {} if held is None else prototype_identities(served)

    def point(identity: dict[str, Any], xy: Floats, target: float, number: int) -> MapPoint:
        prototype = identities.get(number, {})
        label, key, at = model.outcome.shown(target), prototype.get("key"), prototype.get("at")
        return MapPoint(**identity, x=xy[0], y=xy[1], label=label, prototype=key, prototype_at=at)

    examples = [
        point(identity, xy, model.targets[position], held.regions[position] if held else -1)
        for identity, xy, position in zip(
            served.identities(drawn.positions), drawn.points, drawn.positions, strict=True
        )
    ]
    prototypes = [
        point(identity, drawn.points[drawn.positions.searchsorted(held.positions[i])], held.labels[i], i)
        for i, identity in identities.items()
        if held
    ]
    return ModelMap(total=served.present.sum(), examples=examples, prototypes=prototypes)
