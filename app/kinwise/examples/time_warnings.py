"""Warnings about time: the ways in which the future can get into an example, or the past stay out."""

from collections.abc import Iterable, Iterator

from kinwise.examples.fetch.reach import Reached
from kinwise.examples.plan import Plan, Step
from kinwise_schemas.common import Notice


def uncut_sets(above: Step, *, dated: bool = False) -> Iterator[tuple[Step, Step]]:
    """The sets that no time cuts, each after the step above it.

    A timed set dates the rows that belong to its own, as an invoice does its lines; but not those of a row that it
    looks up, such as a product's reviews.
    """
    for step in above.steps:
        is_cut = not step.is_lookup and (dated or step.time_column is not None)
        if not (step.is_lookup or is_cut):
            yield above, step
        yield from uncut_sets(step, dated=is_cut)


def time_warnings(plan: Plan) -> Iterator[Notice]:
    uncut = [step.table for _, step in uncut_sets(plan.root)]
    # A row with dates of its own may have come later than the timed row that it belongs to.
    sets = (step for step in plan.root.walk() if step.link and step.link.is_set and step.time_column is None)
    uncut += [step.table for step in sets if plan.layout.table(step.table).times]
    if plan.is_dated and uncut:
        yield Notice(
            code="untimed_table",
            detail=f"{'A cut-off' if plan.future else '`as_of`'} cannot cut {listed(uncut)}: with no time column, all "
            "rows count, even ones recorded later. Declare a `time_column`, or `ignore` a table whose rows may come "
            "after the outcome.",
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


def listed(names: Iterable[str]) -> str:
    return ", ".join(map(repr, dict.fromkeys(names)))
