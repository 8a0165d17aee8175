"""A model's runs beside their outcomes. Each is judged once for a version of its dataset, and the result is stored."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager

from kinwise.engine.threads import checkpoint
from kinwise.errors import Conflict, InvalidInput, NotFound, TooLarge
from kinwise.services.datasets import Datasets
from kinwise.services.models.registry import Models
from kinwise.services.paging import next_cursor, offset_of
from kinwise.services.runs.judging import judge
from kinwise.services.runs.outcomes import Events
from kinwise.services.runs.records import TELLING, latest_runs, page_of_runs, runs_of, standing_of, tracked
from kinwise.services.runs.sheet import Basis, is_score, present
from kinwise.settings import Settings
from kinwise.storage.catalog import Catalog, RunRecord
from kinwise.storage.run_files import RunFiles
from kinwise.tables.snapshots import Snapshot
from kinwise_schemas.common import Notice
from kinwise_schemas.runs import Outcomes, Run, TrackRecord

_UNJUDGEABLE = (Conflict, InvalidInput, NotFound, TooLarge)


class TrackRecords:
    def __init__(
        self, settings: Settings, catalog: Catalog, datasets: Datasets, models: Models, files: RunFiles
    ) -> None:
        self._max_cells, self._catalog, self._datasets = settings.max_forest_cells, catalog, datasets
        self._models, self._files = models, files

    def page(self, name: str, *, limit: int = 100, cursor: str | None = None) -> TrackRecord:
        """The latest come first."""
        offset = offset_of(cursor)
        if self._models.get(name).task in (None, "clustering"):
            detail = f"Model {name!r} has no target, so there is no outcome to hold it to. Its `drift` shows changes."
            raise Conflict(detail, code="no_target", model=name)
        with self._catalog.transaction() as session:
            records, total = page_of_runs(session, name, offset, limit, ready=True)
        with self._judging() as judging:
            judging.update(records)
            judging.update(self._until_telling(name))
        with self._catalog.transaction() as session:
            latest = latest_runs(session, name, judged=True)
        return TrackRecord(
            items=list(map(tracked, records)),
            total=total,
            next=next_cursor(offset, limit, total),
            latest=next(iter(latest.values()), None),
        )

    def update_latest(self, name: str) -> None:
        """Judge as many of the latest runs as it takes for `/metrics` to be up to date."""
        with self._judging() as judging:
            judging.update(self._until_telling(name))

    def _until_telling(self, name: str) -> Iterator[RunRecord]:
        """The caller judges each before the next is given."""
        with self._catalog.transaction() as session:
            records = session.scalars(runs_of(name, ready=True)).all()
        for record in records:
            yield record
            if record.standing == TELLING:
                return

    @contextmanager
    def _judging(self) -> Iterator["_Judging"]:
        with ExitStack() as snapshots:
            yield _Judging(self._catalog, self._datasets, self._files, self._max_cells, snapshots)


class _Judging:
    """Sees each dataset at one version."""

    def __init__(
        self, catalog: Catalog, datasets: Datasets, files: RunFiles, max_cells: int, snapshots: ExitStack
    ) -> None:
        self._catalog, self._datasets, self._files = catalog, datasets, files
        self._max_cells, self._snapshots = max_cells, snapshots
        self._events: dict[str, Events] = {}

    def update(self, records: Iterable[RunRecord]) -> None:
        changed = []
        for record in records:
            if record.dataset not in self._events:
                snapshot = self._snapshots.enter_context(self._datasets.read(record.dataset))
                self._events[record.dataset] = Events(snapshot, self._max_cells)
            events = self._events[record.dataset]
            if record.basis is not None and record.judged_on != events.snapshot.version:
                checkpoint()
                note_outcomes(record, self._judged(record, events), events.snapshot)
                changed.append(record)
        if changed:
            with self._catalog.transaction(urgent=True) as session:
                for record in changed:
                    if (stored := session.get(RunRecord, record.id)) and stored.basis is not None:
                        stored.outcomes, stored.standing = record.outcomes, record.standing
                        stored.judged_on = record.judged_on

    def _judged(self, record: RunRecord, events: Events) -> Outcomes:
        basis = Basis.model_validate(record.basis)
        try:
            return judge(basis, present(basis, self._files.read(record.id, is_score), events.snapshot)[0], events)
        except _UNJUDGEABLE as error:
            return left_as_judged(record, error.detail)


def note_outcomes(record: RunRecord, outcomes: Outcomes, snapshot: Snapshot) -> None:
    record.outcomes, record.judged_on = outcomes.model_dump(mode="json"), snapshot.version
    record.standing = standing_of(Run.model_validate(record.description), outcomes)


def left_as_judged(record: RunRecord, cause: str) -> Outcomes:
    """For a run that can be judged no more: the figures that it last had."""
    last = Outcomes.model_validate(record.outcomes)
    warning = Notice(code="not_judged_again", detail=f"{cause} Its figures stay as they were last measured.")
    status = "unknown" if last.realised is None else last.status
    return last.model_copy(update={"status": status, "warnings": [warning]})
