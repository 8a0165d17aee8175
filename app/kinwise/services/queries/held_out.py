"""The out-of-sample predictions behind a model's metrics, beside their rows."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import pyarrow as pa

from kinwise.engine.arrays import Floats, Indices, indices
from kinwise.errors import Conflict
from kinwise.exports import Format, write_rows
from kinwise.learn.calibration import Estimates
from kinwise.learn.validation.group_figures import auc
from kinwise.learn.validation.metrics import Figures
from kinwise.model.deleted_rows import keys_now
from kinwise.services.paging import next_cursor, offset_of
from kinwise.services.queries.listing import estimate_columns, listing_of
from kinwise.services.queries.predictions import predicted
from kinwise.services.queries.reports import held_out_of
from kinwise.services.queries.serving.served_model import ServedModel
from kinwise.services.queries.serving.stored_rows import trained_passing
from kinwise.storage.sql import registered
from kinwise.tables.filters import SqlField, parted
from kinwise.tables.rows import keys_table, same_key_sql
from kinwise.tables.snapshots import NO_DATASET
from kinwise_schemas.common import Condition, Notice
from kinwise_schemas.held_out import HeldOutPage, HeldOutRow


@dataclass(frozen=True)
class HeldRows:
    """The held-out `examples` whose rows still exist, by their positions in training.

    `source` is SQL for their rows `t` beside `p`, which has the `fields`, and a `position` in these arrays.
    """

    examples: Indices
    targets: Floats
    estimates: Estimates
    folds: Indices
    source: str
    fields: dict[str, SqlField]
    warnings: list[Notice]


def page_held_out(
    served: ServedModel,
    metrics: Figures | None,
    *,
    where: Sequence[Condition] = (),
    sort: str | None = None,
    limit: int = 100,
    cursor: str | None = None,
) -> HeldOutPage:
    """Return one page of the held-out predictions behind these `metrics`."""
    offset = offset_of(cursor)
    own, related = parted(where)
    with held_rows(served, related) as held:
        listing = listing_of(served, held.source, held.fields, own, sort)
        positions, stored = listing.page(offset, limit, "probability", "actual", "error", "fold")
    answers = predicted(served.model.outcome, held.estimates.take(positions))
    found = zip(served.identities(held.examples[positions]), answers, stored, strict=True)
    return HeldOutPage(
        items=[HeldOutRow(**identity, **answer, **fields) for identity, answer, fields in found],
        total=listing.total,
        next=next_cursor(offset, limit, listing.total),
        ranked_within_folds=is_ranked_within_folds(served, metrics),
        warnings=held.warnings,
    )


def export_held_out(
    served: ServedModel, file: IO[bytes], form: Format, *, where: Sequence[Condition] = (), sort: str | None = None
) -> list[Notice]:
    """Write the root's columns, then those of the prediction. Returns the warnings."""
    own, related = parted(where)
    with held_rows(served, related) as held:
        write_rows(*listing_of(served, held.source, held.fields, own, sort).batches(form), file, form)
    return held.warnings


def is_ranked_within_folds(served: ServedModel, metrics: Figures | None) -> bool:
    """Return whether the model's AUC compares only rows of one fold, as it does if the folds are by time.

    A stored model of format 1 or 2 may have ranked them all together, and only its AUC tells.
    """
    model, held, stated = served.model, held_out_of(served), (metrics or {}).get("auc")
    if stated is None or not model.plan.is_dated:
        return model.plan.is_dated
    labels, scores, folds = model.targets[held.positions], held.estimates.values.T, held.folds
    scored = [model.outcome.decision.positive or 0] if len(scores) == 2 else range(len(scores))
    found = (auc(labels == c, scores[c], folds, held.positions) for c in scored)
    aucs = [each.value for each in found if each]
    return bool(aucs) and math.isclose(np.mean(aucs), stated, abs_tol=1e-6)


@contextmanager
def held_rows(served: ServedModel, where: Sequence[Condition] = ()) -> Iterator[HeldRows]:
    """Join the held-out predictions that pass `where` to the root table, or say why that cannot be done."""
    model, held = served.model, held_out_of(served)
    if served.snapshot.name == NO_DATASET:
        detail = (
            f"Model {served.name!r} was imported without a dataset, so it lacks the rows of its held-out predictions. "
            "Import it again with a `dataset` and ?replace=true. Its `metrics` and curves need none."
        )
        raise Conflict(detail, code="no_dataset", model=served.name)
    root, table = served.root, served.source(served.root)
    order = np.argsort(held.positions)
    kept = order[served.present[held.positions[order]]]
    warnings = _warnings(len(order) - len(kept))
    kept = kept[trained_passing(served, held.positions[kept], where)]
    examples, estimates, folds = held.positions[kept], held.estimates.take(kept), held.folds[kept]
    columns, fields = _columns(served, examples, estimates, folds)
    keys = keys_table(root, keys_now(model, root, examples))
    with registered(
        served.tables.cursor, pa.table(dict(zip(keys.column_names, keys.columns, strict=True)) | columns)
    ) as name:
        source = f"{table} t JOIN {name} p ON {same_key_sql(root, 'p', 't')}"
        yield HeldRows(examples, model.targets[examples], estimates, folds, source, fields, warnings)


def _columns(
    served: ServedModel, examples: Indices, estimates: Estimates, folds: Indices
) -> tuple[dict[str, Any], dict[str, SqlField]]:
    """Return the columns of `p`, and the names that clients know them by."""
    model, values = served.model, estimates.values
    classes, targets = model.outcome.classes, model.targets[examples]
    columns, fields = estimate_columns(served, estimates)
    if classes:
        labels = indices(targets)
        columns |= {"actual": pa.array(classes).take(labels), "error": 1 - values[np.arange(len(labels)), labels]}
        fields["_actual"] = SqlField("p.actual", "VARCHAR", classes)
        fields["_correct"] = SqlField("(p.actual = p.prediction)", "BOOLEAN")
    else:
        columns |= {"actual": targets, "error": np.abs(values[:, 0] - targets)}
        fields["_actual"] = SqlField("p.actual", "DOUBLE")
    columns["fold"] = folds
    fields |= {"_error": SqlField("p.error", "DOUBLE"), "_fold": SqlField("p.fold", "BIGINT")}
    if model.cutoffs is not None:
        columns["cutoff"] = pa.array(model.cutoffs[examples], pa.timestamp("us"))
        fields["_at"] = SqlField("p.cutoff", "TIMESTAMP")
    return columns, fields


def _warnings(deleted: int) -> list[Notice]:
    detail = (
        f"Held-out predictions whose rows were deleted are left out: {deleted:,}. The model's `metrics` still count "
        "them, until it is retrained."
    )
    return [Notice(code="deleted_rows", detail=detail)] if deleted else []
