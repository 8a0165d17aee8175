"""The times at which a question about the future is asked."""

from bisect import bisect_left
from collections.abc import Iterator

import numpy as np

from kinwise.engine.arrays import Indices, indices
from kinwise.errors import InvalidInput
from kinwise.examples.fetch.hours import SECOND
from kinwise.examples.future.history import History
from kinwise.tables.times import parse_time, shifted, shown_time, split_duration
from kinwise_schemas.common import Notice
from kinwise_schemas.models import Cutoffs

MOST_CUTOFFS = 2000  # Each cut-off repeats every root row. This allows one a day for over five years.
_HOURS_EVER = 10_000 * 366 * 24  # No two times are more hours apart, so this bounds a search over cut-offs.


def choose_cutoffs(asked: Cutoffs | None, within: str, history: History) -> tuple[Indices, list[Notice]]:
    """The cut-offs whose outcome is known, in order. By default, windows follow each other back from the end."""
    asked = asked or Cutoffs()
    if shifted(indices([history.start]), within)[0] > history.end:
        raise InvalidInput(
            f"`within` is {within}, which is longer than the history, from {shown_time(history.start)} to "
            f"{shown_time(history.end)}. No window is over, so no outcome is known. Shorten it.",
            code="window_too_long",
            value=within,
        )
    if asked.at is None:
        times = _regular(asked, within, history)
    else:
        times = np.unique([parse_time(text, "`cutoffs.at`") for text in asked.at])
    over = shifted(times, within) <= history.end
    if not over.any():
        raise InvalidInput(
            f"No cut-off has its window of {within} within the data, which runs from {shown_time(history.start)} to "
            f"{shown_time(history.end)}. Give earlier `cutoffs`, or shorten `within`.",
            code="window_too_long",
            value=within,
        )
    warnings = list(history.warnings)
    if not over.all() and (asked.at or asked.to):
        detail = (
            f"The cut-offs from {shown_time(times[~over][0])} on are left out: the data ends at "
            f"{shown_time(history.end)}, before their windows do."
        )
        warnings.append(Notice(code="cutoffs_left_out", detail=detail))
    if not (known := history.knows(times, within)).any():
        raise InvalidInput(
            f"Every cut-off's window of {within} lies outside the target's events, which run from "
            f"{shown_time(history.start)} to {shown_time(history.events_end)}. Give `cutoffs` between those, or "
            "shorten `within`.",
            code="no_examples",
        )
    return times[known], [*warnings, *_outside_events(times[over], within, history)]


def _outside_events(times: Indices, within: str, history: History) -> Iterator[Notice]:
    early, late = history.outside(times, within)
    if early.any():
        detail = (
            f"The cut-offs up to {shown_time(times[early][-1])} are left out: the target's events begin only at "
            f"{shown_time(history.start)}, so what happened in their windows is not known."
        )
        yield Notice(code="events_begin_late", detail=detail)
    if late.any():
        detail = (
            f"The cut-offs from {shown_time(times[late][0])} on are left out: the target's events end at "
            f"{shown_time(history.events_end)}, so what happened in their windows is not known."
        )
        yield Notice(code="events_end_early", detail=detail)


def _regular(asked: Cutoffs, within: str, history: History) -> Indices:
    """Evenly spaced cut-offs: counted on from `from` if that is given, and else back from the last."""
    every = asked.every or within
    last = None if asked.to is None else parse_time(asked.to, "`cutoffs.to`")
    steps = np.arange(MOST_CUTOFFS + 2)
    if asked.start is not None:
        first = parse_time(asked.start, "`cutoffs.from`")
        if last is not None and last < first:
            detail = f"`cutoffs.from` is {asked.start}, which is after `to`, {asked.to}. Swap them."
            raise InvalidInput(detail, code="invalid_value", field="cutoffs")
        times = shifted(indices([first]), every, steps)
        times = times[times <= (history.end if last is None else last)]
    else:
        if last is None:
            last = _rounded_down(int(shifted(indices([history.end]), within, -1)[0]), every)
        anchor = indices([last])
        beyond = bisect_left(range(_HOURS_EVER), True, key=lambda n: shifted(anchor, every, -n)[0] <= history.end)
        # One cut-off beyond the data's end is enough to tell that some are left out.
        times = shifted(anchor, every, -steps - max(beyond - 1, 0))[::-1]
        # At the first event's own time, there is no history to learn from.
        times = times[times > history.start]
    if np.sum(times <= history.end) > MOST_CUTOFFS:
        raise InvalidInput(
            f"A cut-off every {every} makes more than {MOST_CUTOFFS:,}; the data runs from {shown_time(history.start)} "
            f"to {shown_time(history.end - SECOND)}. Lengthen `every`, or give `from` and `to`.",
            code="too_many_cutoffs",
            value=every,
        )
    return times


def _rounded_down(time: int, every: str) -> int:
    unit = {"h": "h", "mo": "M"}.get(split_duration(every)[1], "D")
    return int(np.datetime64(time, "us").astype(f"datetime64[{unit}]").astype("datetime64[us]").astype(np.int64))
