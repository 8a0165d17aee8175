"""Explanations of predictions: reasons, precedents, evidence and novelty."""

from kinwise.errors import TooLarge
from kinwise.learn.calibration import Estimates
from kinwise.services.queries.precedents import precedents_of
from kinwise.services.queries.reasons import explained, replies
from kinwise.services.queries.serving.batch import Batch
from kinwise.services.queries.serving.served_model import ServedModel
from kinwise_schemas.explanations import Explanation

FILE_REMEDY = "get a file of all rows with their reasons from GET …/predictions?explain=true&format=csv"


def check_explainable(count: int, most: int, what: str, remedy: str = "leave out `explain`") -> None:
    if count > most:
        detail = f"One request explains at most {most:,} {what}, not {count:,}. Ask for fewer, or {remedy}."
        raise TooLarge(detail, code="too_many_explanations")


def explanations(served: ServedModel, batch: Batch, estimates: Estimates) -> list[Explanation]:
    """Explain each estimate. An explanation depends on its own example alone, not on the others in the request."""
    classes, outputs = served.model.outcome.classes, served.model.outcome.decision.of(estimates.values)
    scores = estimates.values[range(len(outputs)), outputs].tolist()
    whys = list(explained(served.model, served.readable_tables, batch, outputs))
    nearest_ones = precedents_of(served, batch, outputs, scores, whys)
    found = zip(outputs.tolist(), scores, whys, replies(served, whys), nearest_ones, strict=True)
    return [
        Explanation(
            label=classes[output] if classes else None,
            score=score,
            base=why.base,
            rest=score - why.base - sum(why.effects),
            reasons=reasons,
            **nearest,
        )
        for output, score, why, reasons, nearest in found
    ]
