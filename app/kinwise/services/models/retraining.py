"""A model's stored request, made fit for today's data."""

from collections.abc import Sequence

from kinwise.errors import InvalidInput
from kinwise.tables.keys import Key, canonical_keys
from kinwise.tables.rows import all_keys
from kinwise.tables.snapshots import Snapshot
from kinwise_schemas.common import Notice
from kinwise_schemas.models import ModelRequest


def renewed(request: ModelRequest, snapshot: Snapshot, deleted: Sequence[Key]) -> tuple[ModelRequest, list[Notice]]:
    """Without the `train_keys` that name no row, or that named one of the `deleted` and may now name another."""
    warnings = []
    if request.cutoffs and (request.cutoffs.at or request.cutoffs.to):
        detail = (
            f"`cutoffs.{'at' if request.cutoffs.at else 'to'}` is fixed, so the cut-offs do not move on with the data. "
            "To learn from later ones, send the request with other `cutoffs` and ?replace=true."
        )
        warnings.append(Notice(code="fixed_cutoffs", detail=detail))
    if not (asked := request.train_keys):
        return request, warnings
    table = snapshot.layout.table(request.root)
    present = set(all_keys(snapshot, table)[1]) - set(canonical_keys(table, deleted))
    kept = [given for given, key in zip(asked, canonical_keys(table, asked), strict=True) if key in present]
    if not kept:
        raise InvalidInput(
            f"None of the `train_keys` of model {request.name!r} is still in table {table.name!r}. "
            "Send the request with other keys and ?replace=true.",
            code="no_examples",
            table=table.name,
        )
    if len(kept) < len(asked):
        detail = (
            f"{len(asked) - len(kept):,} of the {len(asked):,} `train_keys` are no longer in table {table.name!r}, "
            "and were dropped from the request."
        )
        warnings.append(Notice(code="train_keys_dropped", detail=detail))
    return request.model_copy(update={"train_keys": kept}), warnings
