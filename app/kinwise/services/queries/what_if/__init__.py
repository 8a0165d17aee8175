"""Examples as they would be with other values, and with rows changed, added or removed. Nothing is stored."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace

from kinwise.engine.threads import checkpoint
from kinwise.errors import TooLarge
from kinwise.examples.conditions.population import population_of
from kinwise.examples.fetch.nested import seen_rows
from kinwise.examples.fetch.reach import needed_columns
from kinwise.services.queries.serving.batch import Batch
from kinwise.services.queries.serving.reader import data_end, read_inline, read_keys
from kinwise.services.queries.serving.served_model import ServedModel
from kinwise.services.queries.what_if.changes import Changes
from kinwise.services.queries.what_if.overlay import Overlay
from kinwise.services.queries.what_if.own_values import check_own_key, read_changed, with_values
from kinwise.services.queries.what_if.scenario import Scenario
from kinwise.services.queries.what_if.sight import unseen_warnings
from kinwise.tables.layout import Table
from kinwise.tables.rows import rows_by_key
from kinwise_schemas.common import Notice
from kinwise_schemas.queries import MOST_EDITED, Example, PredictRequest


@dataclass(frozen=True, kw_only=True)
class _Overlaid(ServedModel):
    """The model beside tables that were changed. It serves only to read inline examples, which no cache holds."""

    overlay: Overlay

    def source(self, table: Table) -> str:
        return self.overlay.source(table)


def changed_batches(served: ServedModel, request: PredictRequest, changes: Changes) -> Iterator[Batch]:
    """Read the request's examples with its changes, in order.

    Where related rows change, each example is a batch, read from tables of its own, so none sees another's changes.
    """
    field, count = ("keys", len(request.keys)) if request.keys else ("examples", len(request.examples or ()))
    if changes.related and count > MOST_EDITED:
        detail = f"One request changes related rows for at most {MOST_EDITED} examples, not {count:,}. Ask for fewer."
        raise TooLarge(detail, code="too_many_edited")
    places = [f"{field}[{n}]" + " with `set`" * bool(changes.own) for n in range(count)]
    stored = read_keys(served, request.keys) if request.keys else None
    examples = seen_rows(stored.reached, stored.examples.rows) if stored else request.examples or []
    if stored and served.model.plan.where:
        examples = [more | example for more, example in zip(_judged(served, stored), examples, strict=True)]
    examples = [with_values(served.model.plan.root, example, changes.own) for example in examples]
    if stored:
        check_own_key(served, examples, places, changes.own)
    size = 1 if changes.related else count
    for start in range(0, count, size):
        checkpoint()
        part = slice(start, start + size)
        batch, warnings = _read(served, examples[part], places[part], changes)
        if stored:
            # A stored row was not sent inline, so what is doubtful in its own cells is no news to whoever asks.
            batch = replace(batch, keys=stored.keys[part], own=stored.own[part], warnings=())
        yield replace(batch, warnings=[*batch.warnings, *warnings])


def _judged(served: ServedModel, stored: Batch) -> list[Example]:
    """Return the cells of each stored row that the model's `where` reads. They need not be inputs."""
    names = [column.name for column in needed_columns(population_of(served.model.plan).root, served.root)]
    rows = rows_by_key(served.snapshot, served.root, [key for key in stored.keys if key is not None])
    return [{name: (row or {}).get(name) for name in names} for row in rows]


def _read(
    served: ServedModel, examples: Sequence[Example], places: Sequence[str], changes: Changes
) -> tuple[Batch, list[Notice]]:
    if not changes.related:
        return read_changed(served, examples, places, changes.own), []
    # The cut-off and the data's end, which is then cached, are taken from the stored tables: no change may move them.
    data_end(served)
    parts = {each.name: getattr(served, each.name) for each in fields(served)}
    parts["asked"] = served.cutoff if served.model.plan.future else None
    with Overlay(served.tables) as overlay:
        scenario = Scenario(served, overlay, examples[0])
        touched = [scenario.make(change) for change in changes.related]
        batch = read_changed(_Overlaid(**parts, overlay=overlay), [scenario.example], places, changes.own)
    made = list(zip(changes.related, touched, strict=True))
    return batch, list(unseen_warnings(made, batch.reached, lambda: read_inline(served, examples, places).reached))
