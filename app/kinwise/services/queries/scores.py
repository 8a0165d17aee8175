"""Scoring a roster's examples, and finding their reasons, for a listing, a file or a run."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from kinwise.engine.arrays import Flags, Indices, blocks
from kinwise.engine.features.scores import Score
from kinwise.engine.features.tokens import Bag
from kinwise.learn.calibration import Estimates, joined
from kinwise.model.trained import Trained
from kinwise.services.queries.reason_columns import keyed_bags, reason_columns
from kinwise.services.queries.serving.batch import Batch
from kinwise.services.queries.serving.blocks import is_small, over_blocks, read_some
from kinwise.services.queries.serving.roster import Roster, Scores
from kinwise.services.queries.serving.served_model import ServedModel
from kinwise.services.queries.tellers import key_names
from kinwise_schemas.common import Notice

# The examples that are read again to name their unseen levels.
_MOST_NAMING = 5000
# Examples whose scores are known come this many at a time, so that their lines need little memory.
_LISTED = 65_536


@dataclass(frozen=True)
class Scored:
    """The examples at these `positions` of a roster, with their `reason_columns` if those were asked for."""

    positions: Indices
    scores: Scores
    reasons: pa.Table | None


def scores_of(served: ServedModel, roster: Roster) -> Scores:
    """Score all the examples, once."""

    def score() -> Scores:
        parts = over_blocks(served, roster, np.arange(len(roster)), _score_block, travels=True)
        estimates, own, unseen = zip(*(found[:3] for _, found in parts), strict=True)
        return Scores(joined(estimates), served.has_learnt(np.concatenate(own)), np.concatenate(unseen))

    return roster.scores.get(score)


def scored(served: ServedModel, roster: Roster, positions: Indices, *, explain: bool = False) -> Iterator[Scored]:
    """Yield these examples in their order, a block at a time, and at least once."""
    known = scores_of(served, roster) if is_small(served, roster) else roster.scores.value
    if known is not None and not explain:
        for block in blocks(len(positions), _LISTED) or [slice(0)]:
            yield Scored(positions[block], known.take(positions[block]), None)
        return

    def prepare(batch: Batch) -> None:
        for bag in _keyed_bags(served.model) if explain else ():
            key_names(served.model, served.readable_tables, batch, bag)

    work = _explain_block if explain else _score_block
    for part, (estimates, own, unseen, reasons) in over_blocks(
        served, roster, positions, work, prepare=prepare, travels=True
    ):
        # Scored beside other rows, an example could differ in its last digits from what it was sorted by.
        scores = Scores(estimates, served.has_learnt(own), unseen) if known is None else known.take(part)
        yield Scored(part, scores, reasons)


def level_warnings(served: ServedModel, roster: Roster, positions: Indices) -> list[Notice]:
    """Return the warnings about these examples, which hold unseen levels."""
    if not len(positions):
        return []
    return served.model.levels.warnings(read_some(served, roster, positions, _MOST_NAMING).examples)


Found = tuple[Estimates, Indices, Flags, pa.Table | None]


def _score_block(model: Trained, batch: Batch) -> Found:
    assert model.predictor is not None
    estimates = batch.estimates.get(partial(model.predictor.predict, batch.examples, batch.own))
    return estimates, batch.own, model.levels.holders(batch.examples), None


def _explain_block(model: Trained, batch: Batch) -> Found:
    for encoder in model.reasoner.terms.numbers:
        batch.examples.encoded(encoder)
    estimates, own, unseen, _ = _score_block(model, batch)
    return estimates, own, unseen, reason_columns(model, batch, model.outcome.decision.of(estimates.values))


def _keyed_bags(model: Trained) -> Iterator[Bag]:
    for term in model.reasoner.terms.terms:
        if isinstance(term, Score):
            yield from keyed_bags(term)
