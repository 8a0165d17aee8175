"""Every row's list as a file, with a line for each entry."""

from typing import IO

import numpy as np
import pyarrow as pa

from kinwise.exports import Format, write_rows
from kinwise.learn.recommend.ranker import Lists
from kinwise.services.queries.recommend.because import facts_of
from kinwise.services.queries.recommend.lists import lists_of
from kinwise.services.queries.serving.served_recommender import ServedRecommender
from kinwise_schemas.common import Notice
from kinwise_schemas.recommendations import ListOptions, item_columns


def export_recommendations(
    served: ServedRecommender, file: IO[bytes], form: Format, options: ListOptions, limit: int | None = None
) -> list[Notice]:
    """Lines are written as their lists are made, so the memory does not grow with them. Returns the warnings.

    The `limit` counts the root's rows, as that of a page does.
    """
    served = served.at(options.at)
    ledger = served.ledger
    rows = np.flatnonzero(ledger.rows_at(served.cutoff))[:limit]
    own, items = ([column.name for column in each.table.key_columns] for each in (ledger.rows, ledger.items))
    names = [*own, "_rank", *item_columns(items), "_score", "_seen", *["_because"] * options.explain]
    types = [*ledger.rows.key_columns.schema.types, pa.int64(), *ledger.items.key_columns.schema.types]
    schema = pa.schema(zip(names, [*types, pa.float64(), pa.bool_(), pa.string()], strict=False))

    def lines(lists: Lists) -> pa.RecordBatch:
        who, what = ledger.rows.key_columns.take(rows[lists.owners]), ledger.items.key_columns.take(lists.chosen)
        columns = [*who.columns, lists.ranks + 1, *what.columns, lists.scores, lists.seen]
        if options.explain:
            found = facts_of(served, rows[lists.owners], lists.chosen)
            columns.append([". ".join(served.words.fact(fact, ledger.items) for fact in facts) for facts in found])
        flat = [each.combine_chunks() if isinstance(each, pa.ChunkedArray) else each for each in columns]
        return pa.record_batch(flat, schema=schema)

    write_rows(
        pa.RecordBatchReader.from_batches(schema, map(lines, lists_of(served, rows, options))), names, file, form
    )
    return served.time_warnings()
