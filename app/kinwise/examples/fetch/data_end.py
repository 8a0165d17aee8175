"""Where the data ends, for a question with no time. Ages, and a condition's `last`, count back from there."""

from kinwise.examples.fetch.hours import MONTH, hours_of, usual_hours
from kinwise.examples.fetch.reach import Tables
from kinwise.examples.plan import Step


def span_of(tables: Tables, root: Step) -> tuple[int, int]:
    """When the rows of the timed sets begin and end, less stray times. With no such row, both are at 0.

    Rows that are only looked up, or are known in advance, may lie ahead, so they count only if there are no others.
    """
    aged = [step for step in root.walk() if step.is_aged]
    events = [step for step in aged if not step.is_lookup and step.time_column not in step.known_in_advance]
    return _span(tables, *({(step.table, step.time_column or "") for step in steps} for steps in (events, aged)))


def dataset_end(tables: Tables) -> int:
    """Just after the latest time of the tables that are some row's set, less stray times and those known in advance."""
    sets = {key.table for key in tables.layout.foreign_keys}
    timed = {(table.name, table.time_column) for table in tables.layout.tables if table.time_column}
    events = {
        (name, time) for name, time in timed if name in sets and time not in tables.layout.table(name).known_in_advance
    }
    return _span(tables, events, timed)[1]


def _span(tables: Tables, *choices: set[tuple[str, str]]) -> tuple[int, int]:
    """Of the first of these groups of (table, column) that has any time."""
    for addresses in choices:
        found = (hours_of(tables, *address) for address in addresses)
        if usual := [hours[usual_hours(hours, MONTH)] for hours in found if len(hours)]:
            return min(int(hours.firsts[0]) for hours in usual), max(int(hours.overs.max()) for hours in usual)
    return 0, 0
