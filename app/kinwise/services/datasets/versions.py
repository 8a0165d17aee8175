"""Storing a dataset's next version, and refusing a correction that was made for an outdated schema."""

from collections.abc import Iterable, Sequence

from kinwise.errors import Conflict
from kinwise.ingest.edits import Counts
from kinwise.ingest.schema.changes import is_same_dataset, is_same_schema
from kinwise.ingest.schema.description import describe
from kinwise.tables.snapshots import Draft, Snapshot
from kinwise.tables.state import State
from kinwise_schemas.common import Notice
from kinwise_schemas.datasets import Dataset, RowsChanged


def check_versions(snapshot: Snapshot, seen: Iterable[int | None]) -> None:
    """Refuse unless the schema is as it was at each version that the client says it has seen."""
    changed = _schema_version(snapshot)
    for version in seen:
        if version is not None and not changed <= version <= snapshot.version:
            fault = f"its schema changed at version {changed}" if version < changed else "it has had no such version"
            raise Conflict(
                f"This correction is for version {version} of dataset {snapshot.name!r}, but {fault}. "
                "Nothing was changed. Read the schema again, and correct that.",
                code="stale_schema",
                dataset=snapshot.name,
                version=snapshot.version,
                schema_version=changed,
            )


def commit(draft: Draft, state: State, notices: Sequence[Notice] = ()) -> Dataset:
    """Store the next version if it differs, and describe it. `notices` on this request last until the next change."""
    if draft.version and is_same_dataset(draft.state, state):
        warnings = [*draft.state.warnings, *(each for each in notices if each not in draft.state.warnings)]
        return describe(draft.name, draft.version, draft.state.model_copy(update={"warnings": warnings}))
    changed = _schema_version(draft) if draft.version and is_same_schema(draft.state, state) else draft.version + 1
    state = state.model_copy(update={"warnings": [*state.warnings, *notices], "schema_version": changed})
    return describe(draft.name, draft.commit(state), state)


def commit_rows(draft: Draft, state: State, table: str, counts: Counts) -> RowsChanged:
    """Store the next version if a row changed. Rows never count as a change to the schema."""
    version = draft.version
    if counts.inserted or counts.updated or counts.deleted or table not in draft.state.stats:
        version = draft.commit(state.model_copy(update={"schema_version": _schema_version(draft)}))
    else:
        state = draft.state
    return RowsChanged(**vars(counts), rows=state.layout.table(table).rows, version=version, warnings=state.warnings)


def _schema_version(snapshot: Snapshot) -> int:
    """Where it was not recorded, the last change may have been one to the schema."""
    return snapshot.state.schema_version or snapshot.version
