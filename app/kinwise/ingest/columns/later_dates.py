"""What later rows show of the order of day and month, in a column whose format was learnt."""

import json
from dataclasses import replace

from kinwise.ingest.cells import Cells, column_error
from kinwise.ingest.columns.parser import time_sql
from kinwise.ingest.columns.spellings.ambiguity import convention_of
from kinwise.ingest.columns.spellings.readings import Reading
from kinwise.ingest.columns.spellings.search import Trials
from kinwise.storage.sql import first_row
from kinwise.tables.layout import Column, Table
from kinwise.tables.snapshots import Snapshot
from kinwise.tables.state import ColumnStats, Origin


def settled(trials: Trials, column: Column, stats: ColumnStats) -> ColumnStats:
    """The stats, no longer ambiguous if a new row rules the other order out. A short year leaves a third order."""
    if not (stats.ambiguous and stats.alternative and "%Y" in (column.spelling.format or "")):
        return stats
    other = Reading("time", stats.alternative)
    if not trials.attempt({column.name: [other]})[column.name][other].misfit:
        return stats
    return stats.model_copy(
        update={"ambiguous": False, "alternative": None, "convention": convention_of(stats.spelling)}
    )


def check_order(snapshot: Snapshot, table: Table, column: Column, stats: ColumnStats, cells: Cells) -> None:
    """Refuse dates that all read two ways from a file that is saved in another way than the table's."""
    spelling, before = column.spelling, snapshot.state.origins.get(table.name, Origin())
    if cells.iso_first or stats.ambiguous or cells.origin.delimiter == before.delimiter or not convention_of(spelling):
        return
    swapped = (spelling.format or "").replace("%d", "\0").replace("%m", "%d").replace("\0", "%m")
    text = cells.text[column.name]
    own, other = (time_sql(text, each, iso_first=False) for each in (spelling, replace(spelling, format=swapped)))
    shown, number, value = first_row(
        snapshot.cursor,
        "SELECT bool_or((own IS NULL) != (other IS NULL)), min(number) FILTER (own != other), "
        f"arg_min(cell, number) FILTER (own != other) FROM (SELECT {cells.number} AS number, {text} AS cell, "
        f"{own} AS own, {other} AS other FROM {cells.source} s)",
    )
    if number and not shown:
        fault = (
            f"the table's dates are in the format {spelling.format}, but this file is saved in another way, and "
            f"{value[:80]!r} may be in {swapped}. Write its dates as 2024-03-25, or to confirm the table's format, "
            f"declare {json.dumps({'format': spelling.format})}."
        )
        raise column_error(table.name, column.name, fault, "ambiguous_dates", cells.locate(number), value=value[:200])
