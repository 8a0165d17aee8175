"""The examples of a question about the future, and their targets, in SQL.

An event is joined only to the cut-offs whose windows hold it. What came before a cut-off is not read here at all.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np
import pyarrow as pa

from kinwise.engine.arrays import Indices, indices
from kinwise.errors import TooLarge
from kinwise.examples.conditions.population import members_at, population_of
from kinwise.examples.fetch.reach import AT, Tables, order_list, select_list
from kinwise.examples.fetch.roots import chosen_rows, joined_sql
from kinwise.examples.future_target import Future
from kinwise.examples.places import Link, links_of
from kinwise.examples.plan import Plan
from kinwise.storage.sql import fetch_arrow, first_row, registered
from kinwise.tables.filters import level_sql, table_fields, where_sql
from kinwise.tables.keys import Key
from kinwise.tables.layout import ROW_COLUMN, Table
from kinwise.tables.times import NEVER, earlier_from_sql, shifted, shown_time
from kinwise_schemas.models import Headcount

# What an example takes at the least, in cells of a forest.
_CELLS_PER_EXAMPLE = 16
_NEARLY_ALL = 0.95  # If this share of the root rows have an event, rows seem to be added with their first.


def roots_at(
    tables: Tables,
    plan: Plan,
    cutoffs: Indices,
    keys: Sequence[Key] | None = None,
    *,
    target: bool = False,
    arrivals: pa.Table | None = None,
    members: pa.Table | None = None,
) -> pa.Table:
    """Each root row, or each with these keys, at each cut-off at which it exists and is in the population.

    They are in order of key, then cut-off. `members` spares finding the population again.
    With `target`, one more column holds the aggregate, or its class as a boolean. It never enters a forest.
    With `arrivals`, a row exists only after its own.
    """
    future, table = plan.future, tables.layout.table(plan.root.table)
    assert future is not None
    windows = pa.table({"start": cutoffs, "stop": shifted(cutoffs, future.within)})
    # Rows with no key may differ only in the way to their events, which the inputs need not read.
    way = ", ".join(table.column(name).value_sql("t") for name in future.links[0].near_columns)
    order = [*order_list(plan.root, table), *([] if table.primary_key else ["way", f"v{ROW_COLUMN.slot}"]), f'"{AT}"']
    with ExitStack() as views:
        cuts = views.enter_context(registered(tables.cursor, windows))
        rows = chosen_rows(views, tables, table, keys)
        source = f"{rows} JOIN {cuts} c ON {_exists_sql(table, plan.root.time_column)}"
        if arrivals is not None:
            firsts = views.enter_context(registered(tables.cursor, arrivals))
            source += f" JOIN {firsts} a ON a.root = {ROW_COLUMN.value_sql('t')} AND a.time < c.start"
        if plan.where:
            members = members_at(tables, population_of(plan), cutoffs) if members is None else members
            passing = views.enter_context(registered(tables.cursor, members))
            source += f" JOIN {passing} m ON m.root = {ROW_COLUMN.value_sql('t')} AND m.start = c.start"
        if len(cutoffs) > 1:
            _check_size(tables, table, first_row(tables.cursor, f"SELECT count(*) FROM {source}")[0], len(cutoffs))
        params: list[Any] = []
        columns = f'-1::BIGINT AS given, {select_list(plan.root, table)}, c.start AS "{AT}"'
        if target:
            outcomes, params = _outcomes_sql(tables, table, future, cuts)
            source += f" LEFT JOIN ({outcomes}) o ON o.root = {ROW_COLUMN.value_sql('t')} AND o.start = c.start"
            columns += f", {_target_sql(future)} AS target"
        examples = f"SELECT {columns}, row({way}) AS way FROM {source}"
        return fetch_arrow(tables.cursor, f"SELECT * EXCLUDE way FROM ({examples}) ORDER BY {', '.join(order)}", params)


def headcounts(tables: Tables, plan: Plan, cutoffs: Indices, members: pa.Table) -> list[Headcount]:
    """How many of the rows that exist at each cut-off are among its `members`."""
    table, time = tables.layout.table(plan.root.table), plan.root.time_column
    since = earlier_from_sql(table.column(time), "t") if time else str(NEVER)
    rows = f"(SELECT {ROW_COLUMN.value_sql('t')} AS root, {since} AS since FROM {tables.source(table)} t)"
    births = indices(fetch_arrow(tables.cursor, f"SELECT since FROM {rows} WHERE since NOTNULL ORDER BY since")[0])
    with registered(tables.cursor, members) as passing:
        query = f"SELECT start, count(*) FROM {passing} JOIN {rows} USING (root) WHERE since <= start GROUP BY start"
        found = dict(tables.cursor.execute(query).fetchall())
    return [
        Headcount(at=shown_time(at), rows=found.get(at, 0), of=int(births.searchsorted(at, "right")))
        for at in cutoffs.tolist()
    ]


def _exists_sql(table: Table, time_column: str | None) -> str:
    return "true" if time_column is None else f"{earlier_from_sql(table.column(time_column), 't')} <= c.start"


def arrivals_of(tables: Tables, plan: Plan) -> pa.Table | None:
    """The `time` of each `root` row's first trace, if the table has no time and its rows seem to come with events.

    They seem to if nearly all have an event. Being in the table with no history would then say that an event is to
    come. A trace is an event, or a row of one of the root's timed sets.
    """
    future, root = plan.future, tables.layout.table(plan.root.table)
    assert future is not None
    # Events that are reached by a look-up are another row's, and say nothing of when this one came.
    if plan.root.time_column or not future.links[0].is_set:
        return None
    # Ignored sets count too, so that questions which differ only in their inputs have the same examples.
    sets = [(link, tables.layout.table(link.table).time_column) for link in links_of(tables.layout, root.name)]
    ways = [(future.links, future.timed, future.time), *(((link,), 0, t) for link, t in sets if link.is_set and t)]
    traces = " UNION ALL ".join(
        f"SELECT {ROW_COLUMN.value_sql('e0')} AS root, {time} AS time, {n} AS way FROM {joined} WHERE {time} NOTNULL"
        for n, (joined, time) in enumerate(_events_sql(tables, root, *way) for way in ways)
    )
    found = fetch_arrow(tables.cursor, f"SELECT root, min(time) AS time, min(way) AS way FROM ({traces}) GROUP BY root")
    return found if (found["way"].to_numpy() == 0).sum() >= _NEARLY_ALL * root.rows else None


def count_early(arrivals: pa.Table, rows: int, cutoffs: Indices, members: pa.Table | None) -> int:
    """How many examples of so many `rows`, or of the `members`, would come before their row's arrival."""
    if members is None:
        return int(cutoffs.searchsorted(arrivals["time"], "right").sum()) + (rows - len(arrivals)) * len(cutoffs)
    both = members.join(arrivals, "root", join_type="inner", use_threads=False)
    return len(members) - int(np.sum(indices(both["time"]) < indices(both["start"])))


def _events_sql(tables: Tables, root: Table, links: Sequence[Link], timed: int, time: str) -> tuple[str, str]:
    """The tables of a path joined, and each event's time, as in a `Future`."""
    dated = tables.layout.table(links[timed].table).column(time)
    return joined_sql(tables, root, links), f"epoch_us({dated.value_sql(f'e{timed + 1}')})"


def _outcomes_sql(tables: Tables, root: Table, future: Future, cuts: str) -> tuple[str, list[Any]]:
    """The aggregate `value` of each `root` row and window `start` that has events."""
    joined, time = _events_sql(tables, root, future.links, future.timed, future.time)
    table, last = tables.layout.table(future.links[-1].table), f"e{len(future.links)}"
    predicate, params = where_sql(future.conditions, table_fields(table, last))
    value = "1" if future.column is None else table.column(future.column).value_sql(last)
    value += "" if future.aggregate == "count" or future.picks_value else "::DOUBLE"
    place = ", ".join([time, *(table.column(name).value_sql(last) for name in table.primary_key), value])
    events = (
        f"SELECT {ROW_COLUMN.value_sql('e0')} AS root, {time} AS time, {value} AS value, row({place}) AS place "
        f"FROM {joined} WHERE {predicate}"
    )
    if future.aggregate in ("first", "mode"):
        # Of events at one time, the least key is first. Of values that are as frequent, the first to come is the mode.
        level = level_sql("e.value") if table.column(future.column or "").kind == "nominal" else "e.value"
        levels = (
            f"SELECT e.root, c.start, arg_min(e.value, e.place) AS value, min(e.place) AS place, count(*) AS rows "
            f"FROM ({events}) e JOIN {cuts} c ON e.time >= c.start AND e.time < c.stop WHERE e.value IS NOT NULL "
            f"GROUP BY e.root, c.start, {level}"
        )
        rank = "place" if future.aggregate == "first" else "row(-rows, place)"
        return f"SELECT root, start, arg_min(value, {rank}) AS value FROM ({levels}) GROUP BY root, start", params
    # In any other order, a sum's last digits would depend on the threads.
    order = " ORDER BY e.value" if future.aggregate in ("sum", "mean") else ""
    return (
        f"SELECT e.root, c.start, {future.aggregate}(e.value{order})::DOUBLE AS value FROM ({events}) e "
        f"JOIN {cuts} c ON e.time >= c.start AND e.time < c.stop GROUP BY e.root, c.start"
    ), params


def _target_sql(future: Future) -> str:
    value = "coalesce(o.value, 0)" if future.aggregate in ("count", "sum") else "o.value"
    if future.above is not None:
        return f"{value} > '{future.above!r}'::DOUBLE"
    return value if future.below is None else f"{value} < '{future.below!r}'::DOUBLE"


def _check_size(tables: Tables, table: Table, examples: int, cutoffs: int) -> None:
    if examples > (most := tables.max_cells // (_CELLS_PER_EXAMPLE + len(table.columns))):
        raise TooLarge(
            f"The rows of {table.name!r} at {cutoffs:,} cut-offs make {examples:,} examples, which is more than fits. "
            "Give fewer `cutoffs` or `train_keys`, or raise KINWISE_MAX_FOREST_CELLS.",
            code="too_many_rows",
            table=table.name,
            examples=examples,
            most=most,
        )
