"""The root's rows, the most unusual first: filtered, and paged or exported."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO

import numpy as np
import pyarrow as pa

from kinwise.engine.arrays import Floats, Indices, blocks
from kinwise.exports import Format, write_rows
from kinwise.learn.isolation import Isolation, isolate
from kinwise.services.paging import next_cursor, offset_of
from kinwise.services.queries.oddities import Oddities
from kinwise.services.queries.search import check_work, pair_work
from kinwise.services.queries.serving.reader import read_whole
from kinwise.services.queries.serving.roster import Roster
from kinwise.services.queries.serving.rosters import roster_of
from kinwise.services.queries.serving.served_model import ServedModel, shown_key
from kinwise.services.queries.serving.stored_rows import file_columns, passing, rows_at, select_numbered
from kinwise_schemas.common import Condition, Notice
from kinwise_schemas.similar import MOST_ODDITIES, Outlier, OutlierPage

# The attribute comparisons after which rows are measured against a sample of the others: a few seconds.
_BUDGET = 3e10
_FEWEST = 256  # That sample's least size.
_EXPORTED_ROWS = 8192


@dataclass(frozen=True)
class _Ranking:
    """The `order` of those of all the `rows` that pass."""

    rows: Roster
    isolation: Isolation
    novelty: Floats
    order: Indices
    oddities: Oddities
    warnings: list[Notice]


def page_outliers(
    served: ServedModel, *, where: Sequence[Condition] = (), limit: int = 100, cursor: str | None = None
) -> OutlierPage:
    """Return one page of the rows, each with what is unusual about it."""
    offset = offset_of(cursor)
    ranking = _rank(served, where)
    rows, total, positions = ranking.rows, len(ranking.order), ranking.order[offset : offset + limit]
    found = zip(
        positions,
        rows.keys_at(positions),
        ranking.oddities.of(positions),
        rows_at(served, rows, positions),
        strict=True,
    )
    items = [
        Outlier(
            key=shown_key(key),
            at=served.time,
            novelty=ranking.novelty[p],
            score=ranking.isolation.score[p],
            unusual=unusual,
            row=row,
        )
        for p, key, unusual, row in found
    ]
    return OutlierPage(items=items, total=total, next=next_cursor(offset, limit, total), warnings=ranking.warnings)


def export_outliers(
    served: ServedModel, file: IO[bytes], form: Format, *, where: Sequence[Condition] = ()
) -> list[Notice]:
    """Write the root's columns, then the novelty, the score and the sentences. Returns the warnings."""
    ranking, own = _rank(served, where), file_columns(served, form)
    names = [*own, "_novelty", "_score", *(f"_unusual_{n + 1}" for n in range(MOST_ODDITIES))]

    def lines(part: slice) -> pa.RecordBatch:
        positions = ranking.order[part]
        stored = select_numbered(served, ranking.rows.numbers[positions], ", ".join(own.values()))
        told = ranking.oddities.of(positions)
        columns = [each.combine_chunks() for each in stored.columns]
        columns += [ranking.novelty[positions], ranking.isolation.score[positions]]
        for n in range(MOST_ODDITIES):
            columns.append(pa.array([each[n].text if n < len(each) else None for each in told], pa.string()))
        return pa.record_batch(columns, names)

    batches = map(lines, blocks(len(ranking.order), _EXPORTED_ROWS))
    write_rows(pa.RecordBatchReader.from_batches(lines(slice(0)).schema, batches), names, file, form)
    return ranking.warnings


def _rank(served: ServedModel, where: Sequence[Condition]) -> _Ranking:
    """Rank all the rows among themselves. `where` picks those that are listed, and changes no score."""
    measure, roster = served.model.measure, roster_of(served)
    rows, listed = read_whole(served, roster), np.flatnonzero(passing(served, roster, where))
    anchors = rows.anchors.get(lambda: measure.anchor(rows.examples.encoded(measure.encoder)))

    def measure_all() -> Isolation:
        work = pair_work(measure.encoder, rows.examples)
        compared = min(max(int(_BUDGET / work / max(len(rows), 1)), _FEWEST), len(rows))
        check_work(len(rows), compared, work, "Train a model that reads less, with `ignore` or `max_depth`.")
        return isolate(measure, rows.examples, anchors, compared)

    isolation = rows.isolation.get(measure_all)
    order = listed[np.argsort(-isolation.score[listed], kind="stable")]
    oddities = Oddities(served, rows, anchors, isolation)
    return _Ranking(roster, isolation, isolation.novelty, order, oddities, served.warnings(rows.take(listed)))
