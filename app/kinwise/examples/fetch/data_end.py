"""Where the data ends, for a model with no target and no `as_of`. The ages of its rows count back from there."""

from kinwise.examples.fetch.hours import MONTH, hours_of, usual_hours
from kinwise.examples.fetch.reach import Tables
from kinwise.examples.plan import Step


def span_of(tables: Tables, root: Step) -> tuple[int, int]:
    """When the rows of the timed sets begin and end, less stray times. With no such row, both are at 0.

    Rows that are only looked up, or are known in advance, may lie ahead, so they count only if there are no others.
    """
    aged = [step for step in root.walk() if step.is_aged]
    events = [step for step in aged if not step.is_lookup and step.time_column not in step.known_in_advance]
    for steps in (events, aged):
        found = (hours_of(tables, *address) for address in {(step.table, step.time_column or "") for step in steps})
        if usual := [hours[usual_hours(hours, MONTH)] for hours in found if len(hours)]:
            return min(int(hours.firsts[0]) for hours in usual), max(int(hours.overs.max()) for hours in usual)
    return 0, 0
