"""How the rows that a recommender serves have moved since it was trained."""

from collections.abc import Sequence

import numpy as np

from kinwise.engine.arrays import Flags
from kinwise.learn.drift import Tally, stability
from kinwise.learn.recommend.drift import GROWING, Histogram
from kinwise.model.wording.names import capitalised, spoken
from kinwise.model.wording.quantities import pair
from kinwise.services.queries.drift import drift_report, verdict_of
from kinwise.services.queries.serving.served_recommender import ServedRecommender
from kinwise.tables.times import shown_time
from kinwise_schemas.common import Condition
from kinwise_schemas.upkeep import AttributeDrift, Drift, Spread


def recommender_drift(
    served: ServedRecommender, *, where: Sequence[Condition], new: bool, limit: int, cursor: str | None
) -> Drift:
    """Compare the rows at the end of training's data with those that pass `where`; with `new`, only later ones."""
    model, ledger = served.model, served.ledger
    chosen = ledger.rows_at(served.cutoff) & served.passing(ledger.rows, where)
    rows = np.flatnonzero(chosen & _came_later(served) if new else chosen)
    levels, histograms = ledger.rows.levels(model.plan.level_columns), model.histograms if len(rows) else ()
    found = [_compared(served, each, each.tally_of(served.scene.habits, levels, rows)) for each in histograms]
    return drift_report(
        found,
        (int(model.histograms[0].tally.counts.sum()), len(rows)),
        (None if model.counted_at is None else shown_time(model.counted_at), served.time),
        None,
        served.time_warnings(),
        limit,
        cursor,
    )


def _came_later(served: ServedRecommender) -> Flags:
    """The model holds no keys, so a row is told by when it was first known or, with no times, by its number."""
    ledger, plan, then = served.ledger, served.model.plan, served.model.counted_at
    if then is None:
        return ledger.rows.numbered > plan.layout.table(plan.root.table).last_row
    return ~ledger.rows.known(then, ledger.who[ledger.before(then)])


def _compared(served: ServedRecommender, histogram: Histogram, now: Tally) -> AttributeDrift:
    name, then = histogram.name, histogram.tally
    words, path, unit = (spoken(name), (), None) if histogram.is_column else served.words.habit(name)
    psi, noise = stability(then, now, len(served.model.histograms))
    ours, theirs = pair(unit, now.typical, then.typical)
    beside = ", as in training" if now.typical == then.typical else f" (typical in training: {theirs})"
    return AttributeDrift(
        attribute=name if histogram.is_column else f"{'.'.join(path)}.{name.replace(' ', '_')}",
        path=list(path),
        column=name if histogram.is_column else None,
        summary=None if histogram.is_column else name.replace(" ", "_"),
        name=capitalised(words),
        unit=unit,
        text=f"{capitalised(words)} is {ours}{beside}",
        psi=psi,
        noise=noise,
        verdict=verdict_of(psi, noise, served.cutoff is not None and not histogram.is_column and name in GROWING),
        then=Spread(typical=then.typical, missing=then.missing),
        now=Spread(typical=now.typical, missing=now.missing),
        new_levels=[],
        importance=None,
    )
