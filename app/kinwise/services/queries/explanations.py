"""Explanations of predictions: reasons, precedents, the rival and novelty."""

from collections.abc import Sequence

import numpy as np

from kinwise.engine.arrays import Flags, indices
from kinwise.engine.data.shape import Attribute
from kinwise.engine.features.encoder import Encoder
from kinwise.engine.measures.measure import Examples
from kinwise.engine.threads import parallel_map
from kinwise.errors import TooLarge
from kinwise.learn.calibration import Estimates
from kinwise.learn.explain.cases import PRECEDENTS, closest
from kinwise.learn.explain.reasons import ShapleySampler
from kinwise.learn.explain.values import attribute_at, typical_value
from kinwise.services.attributes import named, shown_value, shown_values, value_field
from kinwise.services.queries.serving.batch import Batch
from kinwise.services.queries.serving.served_model import ServedModel
from kinwise_schemas.explanations import MOST_EXPLAINED, Explanation, Precedent, Reason


def check_explainable(count: int, what: str) -> None:
    if count > MOST_EXPLAINED:
        raise TooLarge(
            f"One request explains at most {MOST_EXPLAINED} {what}, not {count:,}. Ask for fewer, or leave out "
            "`explain`.",
            code="too_many_explanations",
        )


def explanations(served: ServedModel, batch: Batch, estimates: Estimates) -> list[Explanation]:
    """Explain each estimate. An explanation depends on its own example alone, not on the others in the request."""
    model, predictor = served.model, served.predictor
    background, cases, classes = model.background, model.cases, model.outcome.classes
    assert background is not None
    assert cases is not None
    outputs = model.outcome.decision.of(estimates.values)

    def explain(n: int) -> Explanation:
        example, own, output = batch.examples.take(indices([n])), int(batch.own[n]), int(outputs[n])
        score = float(estimates.values[n, output])
        base, reasons = ShapleySampler(predictor, background, example, own, output).reasons()
        distances = cases.distances(model.measure, example, own)
        # Deleted rows count here, because they did in the distances that novelty is ranked among.
        novelty = cases.novelty(distances)
        distances[~served.comparable(batch.keys[n], served.training_index, model.cutoffs, served.present)] = np.inf
        alike = model.targets == output if classes else np.ones(len(distances), bool)

        def precedents(among: Flags, count: int) -> list[Precedent]:
            found = closest(distances, np.flatnonzero(among), count)
            return [
                Precedent(**identity, label=model.outcome.shown(model.targets[p]), similarity=1 - distances[p])
                for identity, p in zip(served.identities(found), found, strict=True)
            ]

        return Explanation(
            label=classes[output] if classes else None,
            score=score,
            base=base,
            rest=score - base - sum(effect for _, effect in reasons),
            novelty=novelty,
            reasons=[_reason(background.encoders, example, attribute, effect) for attribute, effect in reasons],
            precedents=precedents(alike, PRECEDENTS),
            rival=next(iter(precedents(~alike, 1)), None),
        )

    return parallel_map(explain, range(len(outputs)))


def _reason(encoders: Sequence[Encoder], example: Examples, attribute: Attribute, effect: float) -> Reason:
    encoder = next(encoder for encoder in encoders if attribute in encoder.attributes)
    k, *more = (k for k, each in enumerate(encoder.attributes) if each == attribute)
    if more and more[-1] < len(encoder.features):
        # Of many landmarks under one name, the nearest is shown.
        k = min(k, *more, key=example.encoded(encoder).values[0].__getitem__)
    (value,) = shown_values(encoder, k, example)
    typical = shown_value(value_field(encoder, k), typical_value(encoder, k))
    return Reason(**named(attribute_at(encoder, k)), value=value, typical=typical, effect=effect)
