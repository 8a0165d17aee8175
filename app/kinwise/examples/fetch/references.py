"""Foreign keys, in rows that came inline, that name no stored row."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from kinwise.engine.arrays import Indices, indices
from kinwise.examples.fetch.reach import Given, Tables
from kinwise.examples.plan import Step
from kinwise.storage.sql import fetch_arrow, registered
from kinwise.tables.layout import ForeignKey
from kinwise.tables.values import json_value
from kinwise_schemas.common import Notice

_NAMED = 5  # The keys that a warning quotes, so that it stays one sentence.


def dangling(tables: Tables, key: ForeignKey, rows: pa.Table) -> Indices:
    """The positions of the rows whose key is whole, and names no row. They are as their table would store them."""
    near, far = tables.layout.table(key.table), tables.layout.table(key.references)
    parts = {f"k{n}": rows[f"v{near.column(name).slot}"] for n, name in enumerate(key.columns)}
    wanted = pa.table({"position": np.arange(len(rows)), **parts}).drop_null()
    if not len(wanted):
        return indices([])
    same = " AND ".join(f"{far.column(name).value_sql('t')} = w.k{n}" for n, name in enumerate(key.referenced_columns))
    with registered(tables.cursor, wanted) as keys:
        query = f"SELECT w.position FROM {keys} w ANTI JOIN {tables.source(far)} t ON {same} ORDER BY 1"
        return indices(fetch_arrow(tables.cursor, query)[0])


def reference_warnings(tables: Tables, step: Step, given: Given) -> Iterator[Notice]:
    """Warn of each look-up, at this step or below, for which an inline row's key names no stored row."""
    for below in step.steps:
        assert below.link is not None
        own = given.steps.get(below.path[-1])
        if below.is_lookup:
            rows = given.rows if own is None else given.rows.filter(~own.stated)
            if len(found := dangling(tables, below.link.key, rows)):
                yield _warning(tables, below, below.link.key, rows.take(found))
        if own is not None:
            yield from reference_warnings(tables, below, own)


def _warning(tables: Tables, step: Step, key: ForeignKey, rows: pa.Table) -> Notice:
    table = tables.layout.table(key.table)
    parts = [map(json_value, rows[f"v{table.column(name).slot}"].to_pylist()) for name in key.columns]
    keys = list(dict.fromkeys(zip(*parts, strict=True)))
    named = ", ".join(f"{list(each) if len(each) > 1 else each[0]!r:.60}" for each in keys[:_NAMED])
    more = f" and {len(keys) - _NAMED:,} more" if len(keys) > _NAMED else ""
    return Notice(
        code="unknown_reference",
        detail=f"Table {key.references!r} has no row for {', '.join(map(repr, key.columns))} {named}{more}, so an "
        f"example with such a key has no {'.'.join(step.path)!r}, and nothing below it. Correct the key, or give "
        "that look-up inline.",
    )
