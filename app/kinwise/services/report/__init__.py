"""A report on a model: one HTML page for a reader with no access, made of the replies that its queries give."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Any, TypeVar

from kinwise.errors import Conflict, InvalidInput, NotFound, TooLarge
from kinwise.services.report.cases import cases_of
from kinwise.services.report.cautions import cautions_of
from kinwise.services.report.drivers import drivers_of, inputs_of
from kinwise.services.report.groups import comparisons_of
from kinwise.services.report.page import render
from kinwise.services.report.quality import quality_of
from kinwise.services.report.question import question_of
from kinwise.services.report.segments import segments_of
from kinwise.services.report.subject import Subject
from kinwise.services.report.track_record import RUNS, record_of
from kinwise.services.service import Service

T = TypeVar("T")
MOST_COLUMNS = 10  # To compare groups by. Each is a table of the page.


def report(service: Service, name: str, *, rows: bool = True, by: Sequence[str] = ()) -> str:
    """Return the page. Without `rows`, it names no row and no group that could single one out."""
    # Only a model that predicts has groups, so `by` is refused for another as it is in a query.
    with (service.served.open if by else service.served.open_any)(name) as served:
        subject = Subject(service.models.inspect(name), served, rows)
        parts: dict[str, Any] = {
            "comparisons": comparisons_of(subject, by) if by else _if_readable(partial(comparisons_of, subject, ())),
            "question": question_of(subject),
            "quality": quality_of(subject),
            "drivers": drivers_of(subject),
            "inputs": inputs_of(subject),
            "segments": segments_of(subject),
            "cases": _if_readable(partial(cases_of, subject)) if rows else None,
            "cautions": cautions_of(subject),
        }
    record = None
    if subject.model.task not in (None, "clustering"):
        record = _if_readable(lambda: record_of(subject, service.runs.track_records.page(name, limit=RUNS)))
    return render(subject=subject, record=record, model=subject.model, made=datetime.now(UTC), **parts)


def _if_readable(part: Callable[[], T]) -> T | None:
    """None if the tables are gone, no longer fit the model, or are too large. The page then says so."""
    try:
        return part()
    except (Conflict, InvalidInput, NotFound, TooLarge):
        return None
