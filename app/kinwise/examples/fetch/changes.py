"""Which root rows a change to the tables can have touched."""

from collections.abc import Sequence
from contextlib import ExitStack

import numpy as np
import pyarrow as pa

from kinwise.engine.arrays import Indices, indices
from kinwise.examples.plan import Step
from kinwise.storage.sql import fetch_arrow, registered
from kinwise.tables.journal import differ_only_in_rows
from kinwise.tables.layout import ROW_COLUMN, ROW_KEY, Layout
from kinwise.tables.snapshots import Snapshot


def touched_roots(snapshot: Snapshot, version: int, layout: Layout, roots: Sequence[Step]) -> Indices | None:
    """The sorted numbers of the root rows that reach a row which was added, updated or deleted, or did reach one.

    That is since an earlier `version` with this `layout`, and by the steps below any of the `roots`. None if more has
    changed than rows, or if it is not known which.
    """
    former = snapshot.journal.between(version, snapshot.version)
    if former is None or not differ_only_in_rows(layout, snapshot.layout):
        return None
    with ExitStack() as views:
        were = {
            name: views.enter_context(registered(snapshot.cursor, pa.concat_tables(parts)))
            for name, parts in former.items()
        }

        def touched(step: Step, names: Sequence[str]) -> str:
            """SQL for these columns of the step's rows that changed or lead to one that did; empty if none can."""
            table, before, number = snapshot.layout.table(step.table), layout.table(step.table), ROW_COLUMN.value_sql

            def columns(names: Sequence[str]) -> str:
                return ", ".join(table.column(name).value_sql("t") for name in names)

            tests = [f"{number('t')} > {before.last_row:d}"] if table.last_row > before.last_row else []
            tests += (
                [f"{number('t')} IN (SELECT {number('w')} FROM {were[table.name]} w)"] if table.name in were else []
            )
            for below in step.steps:
                assert below.link is not None
                if inner := touched(below, below.link.far_columns):
                    tests.append(f"({columns(below.link.near_columns)}) IN ({inner})")
            sources = [f"{snapshot.source(table)} t WHERE {test}" for test in tests]
            sources += [f"{were[table.name]} t"] if table.name in were else []
            return " UNION ALL ".join(f"SELECT {columns(names)} FROM {source}" for source in sources)

        query = " UNION ALL ".join(filter(None, (touched(root, [ROW_KEY]) for root in roots)))
        return np.unique(indices(fetch_arrow(snapshot.cursor, query)[0] if query else []))
