"""Warnings about time: the ways in which the future can get into an example, or the past stay out."""

from collections.abc import Iterable, Iterator

import numpy as np

from kinwise.engine.arrays import Indices, indices, some_of
from kinwise.store.budget import Budget
from kinwise.store.cuts import cut
from kinwise.store.plan import Plan
from kinwise.store.reach import Reached
from kinwise.store.times import NEVER
from kinwise_schemas.common import Notice

_END = -NEVER


def time_warnings(plan: Plan, root: Reached) -> Iterator[Notice]:
    time = root.step.time_column
    if root.as_of is None:
        times = None if time is None else root.times(time)
        if times is not None and (later := _names(_with_later_rows(root, np.where(times == NEVER, _END, times)))):
            yield Notice(
                code="later_rows",
                detail=f"Rows of {later} that are later than the example's {time!r} count as its inputs, and may give "
                f'the outcome away. To learn only from what was known at the time, add "as_of": "{time}".',
            )
        return
    sets = [step for step in plan.root.walk() if step.link and step.link.is_set]
    if untimed := _names(step.table for step in sets if step.time_column is None):
        yield Notice(
            code="untimed_table",
            detail=f"{'A cut-off' if plan.future else '`as_of`'} cannot cut {untimed}: with no time column, all rows "
            "count, even ones recorded later. Declare a `time_column`, or `ignore` a table whose rows may come after "
            "the outcome.",
        )
    yield from _uncut_events(plan)
    ages = [field.column for field in plan.root.fields if field.is_age and not root.hides_later_times]
    if later := _names(
        name for name in ages if ((root.known_from(name) > root.as_of) & (root.times(name) != NEVER)).any()
    ):
        yield Notice(
            code="later_values",
            detail=f"In table {root.table.name!r}, {later} holds times at or after `as_of`. They are kept, as for a "
            "due date. `ignore` a column that was filled in only later.",
        )
    if plan.window and (absent := _names(_often_absent(root, root.take, root.as_of))):
        yield Notice(
            code="window_cuts_lookup",
            detail=f"Many looked-up rows of {absent} are absent or older than `window`, so they and all below them do "
            'not count. If such rows stay valid, give the table `"time_column": null`.',
        )


def _uncut_events(plan: Plan) -> Iterator[Notice]:
    """Events that only a look-up dates: the cut-off hides that row, but not the event."""
    if plan.future is None or (dating := plan.future.links[plan.future.timed]).is_set:
        return
    events = next(link for link in reversed(plan.future.links[: plan.future.timed]) if link.is_set)
    if any(step.link == events for step in plan.root.walk()):
        yield Notice(
            code="untimed_events",
            detail=f"The target's rows of {events.table!r} have their time only in {dating.table!r}, so those after a "
            f"cut-off are inputs too, and give the outcome away. `ignore` {events.table!r}, or give it a time.",
        )


def inline_warnings(root: Reached) -> Iterator[Notice]:
    """Rows sent inline with no time are cut like stored ones, but here that is more likely an oversight."""
    for reached in root.walk():
        time = reached.step.time_column
        if reached.dated and time is not None:
            times = reached.values(reached.table.column(time))
            if count := times.filter(reached.data["given"].to_numpy() >= 0).null_count:
                yield Notice(
                    code="untimed_rows",
                    detail=f"Under {'.'.join(reached.step.path)!r}, {count} inline rows have no {time!r}. "
                    "Under `as_of` they do not count, and nor does anything below them. Give them a time.",
                )


def _often_absent(parent: Reached, rows: Indices, as_of: Indices | None) -> Iterator[str]:
    """The timed look-ups that a fifth of these rows, or of those below them, do not see."""
    for reached in parent.below:
        if any(step.is_lookup and step.time_column for step in reached.step.walk()):
            _, ranges = cut(reached, rows, as_of, Budget(reached.max_cells))
            sizes = np.diff(ranges.offsets)[:-1]
            if reached.step.is_lookup and reached.step.time_column and 5 * np.sum(sizes == 0) > len(sizes):
                yield reached.table.name
            yield from _often_absent(reached, *ranges.originals(some_of(indices([0]), ranges.offsets[-1:])))


def _with_later_rows(parent: Reached, since: Indices) -> Iterator[str]:
    """`since` is, for each row, the time of the earliest example that reaches it."""
    for reached in parent.below:
        by_set = np.full(len(reached.offsets) - 1, _END)
        np.minimum.at(by_set, reached.groups, since)
        by_row = np.repeat(by_set, np.diff(reached.offsets))
        if reached.step.time_column and (reached.times(reached.step.time_column) > by_row).any():
            yield reached.table.name
        yield from _with_later_rows(reached, by_row)


def _names(names: Iterable[str]) -> str:
    return ", ".join(map(repr, dict.fromkeys(names)))
