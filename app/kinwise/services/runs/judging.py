"""A run's stored scores against their outcomes."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kinwise.engine.arrays import Flags, Floats, indices
from kinwise.examples.targets import Outcome
from kinwise.learn.recommend.judging import MEASURES, measures
from kinwise.learn.validation.metrics import classification_metrics, regression_metrics
from kinwise.services.runs.outcomes import Events, window_of
from kinwise.services.runs.sheet import Basis
from kinwise.tables.times import shifted, shown_time
from kinwise_schemas.common import Notice
from kinwise_schemas.runs import Outcomes, Rates

_NOTHING_AWAITED = Notice(
    code="nothing_awaited",
    detail="Every row had its target when the run was made, so none of them is a test of the model.",
)
_NO_OUTCOMES = Notice(code="no_outcomes", detail="Its window is over, but none of its rows has an outcome there.")


def judge(basis: Basis, lines: pa.Table, events: Events) -> Outcomes:
    """`lines` are those of rows that still exist."""
    if basis.outcome and basis.outcome.task == "clustering":
        return Outcomes(status="unknown")
    within, due, is_over = window_of(basis), None, False
    if within and basis.cutoff is not None:
        due, is_over = shown_time(shifted(indices([basis.cutoff]), within)[0]), events.is_over(basis)
    if basis.outcome is None:
        found = _lists(basis, lines, events, may_judge=is_over or due is None)
    else:
        found = _predictions(basis, basis.outcome, lines, events)
    outcomes, awaited = found["outcomes"], 0 if is_over else found["awaited"]
    status = ("partial" if outcomes else "pending") if awaited else "complete" if outcomes else "unknown"
    if status == "unknown" and len(lines):
        found["warnings"] = found.get("warnings") or [_NO_OUTCOMES if is_over else _NOTHING_AWAITED]
    return Outcomes.model_validate(found | {"status": status, "due": due, "awaited": awaited})


def _predictions(basis: Basis, outcome: Outcome, lines: pa.Table, events: Events) -> dict[str, Any]:
    if "awaited" in lines.column_names:
        lines = lines.filter(lines["awaited"])
    actuals = events.actuals(basis, lines)
    values = np.column_stack([lines[f"value{n}"].to_numpy() for n in range(len(outcome.classes) or 1)])
    known, warnings = actuals.known, []
    if outcome.classes:
        truth = pc.index_in(actuals.values, pa.array(outcome.classes)).fill_null(-1).to_numpy()
        if strange := int((known & (truth < 0)).sum()):
            detail = f"{strange:,} outcomes are of classes that the version did not know, and are left out. Retrain."
            warnings.append(Notice(code="unknown_classes", detail=detail))
        known = known & (truth >= 0)
    else:
        truth = actuals.values.to_numpy(zero_copy_only=False)
    found: dict[str, Any] = {"outcomes": int(known.sum()), "awaited": int((~actuals.known).sum()), "warnings": warnings}
    if known.any():
        found["realised"] = _metrics(outcome, lines.filter(known), values[known], truth[known])
    return found | (_rates(outcome, values, truth, known) if len(lines) else {})


def _metrics(outcome: Outcome, lines: pa.Table, values: Floats, truth: Floats) -> dict[str, float | None]:
    if outcome.classes:
        return classification_metrics(indices(truth), values, indices(lines["decided"]), outcome.decision.positive)
    return regression_metrics(truth, values[:, 0], np.column_stack([lines["low"], lines["high"]]))


def _rates(outcome: Outcome, values: Floats, truth: Floats, known: Flags) -> dict[str, Any]:
    said = (values[known] if known.any() else values).mean(axis=0).tolist()
    if not outcome.classes:
        return {"predicted_rate": said[0], "actual_rate": truth[known].mean() if known.any() else None}
    classes = {
        label: Rates(predicted=said[n], actual=np.mean(truth[known] == n) if known.any() else None)
        for n, label in enumerate(outcome.classes)
    }
    if outcome.positive is None:
        return {"classes": classes}
    rates = classes[outcome.positive]
    return {"classes": classes, "predicted_rate": rates.predicted, "actual_rate": rates.actual}


def _lists(basis: Basis, lines: pa.Table, events: Events, *, may_judge: bool) -> dict[str, Any]:
    assert basis.k is not None
    ranks = lines["rank"].fill_null(0).to_numpy()
    listed = (ranks > 0) & (ranks <= basis.k)
    said = lines["score"].to_numpy()[listed].mean() if listed.any() else None
    found: dict[str, Any] = {"outcomes": 0, "awaited": int((ranks == 0).sum()), "predicted_rate": said}
    if not may_judge or not (choices := events.choices(basis, lines)).wanted.any():
        return found
    order = np.flatnonzero(listed)[np.lexsort((ranks[listed], choices.owners[listed]))]
    each = measures(choices.owners[order], ranks[order] - 1, choices.hits[order], choices.wanted, basis.k)
    prefix = "new_" if basis.new_only and basis.cutoff is not None else ""
    return found | {
        "outcomes": len(each),
        "awaited": found["awaited"] - len(each),
        "realised": {prefix + name: float(mean) for name, mean in zip(MEASURES, each.mean(axis=0), strict=True)},
        "actual_rate": choices.hits[listed].mean() if listed.any() else None,
    }
