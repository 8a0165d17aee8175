"""What a model's description says of its dataset as it is now. None of it is stored."""

from contextlib import suppress
from typing import Any

import duckdb

from kinwise.errors import Conflict, KinwiseError
from kinwise.services.datasets import Datasets
from kinwise.tables.snapshots import NO_DATASET
from kinwise_schemas.common import Notice
from kinwise_schemas.models import Model

LIVE_FIELDS = {"stale", "current_dataset_version", "deleted_rows", "live", "newest_version", "wording"}
UNREADABLE = (KinwiseError, duckdb.Error)


def current_version(datasets: Datasets, name: str) -> int | None:
    """None if the dataset cannot be read."""
    with suppress(*UNREADABLE), datasets.read(name) as snapshot:
        return snapshot.version
    return None


def without_dataset(name: str, *, recommends: bool = False) -> Conflict:
    inline = (
        ", or predict whole nested examples: where one gives a key, it must also give the look-ups and sets that the "
        "key leads to"
    )
    return Conflict(
        f"Model {name!r} was imported without a dataset, so it cannot read tables. Import it again with a `dataset` "
        f"and ?replace=true{'' if recommends else inline}.",
        code="no_dataset",
        model=name,
    )


def with_staleness(model: Model, version: int | None) -> Model:
    if model.status != "ready":
        return model
    if model.dataset == NO_DATASET:
        refusal = without_dataset(model.name, recommends=model.task == "recommendation")
        return _warned(model, "no_dataset", refusal.detail, stale=False)
    if version is None:
        detail = f"Dataset {model.dataset!r} cannot be read, so it may have changed. Restore its file, or delete it."
        return _warned(model, "unreadable_dataset", detail)
    if version == model.dataset_version:
        deleted = None if model.imported else 0
        return model.model_copy(update={"stale": False, "current_dataset_version": version, "deleted_rows": deleted})
    since = "was imported at" if model.imported else "learnt from"
    detail = (
        f"Dataset {model.dataset!r} is at version {version}, and the model {since} version "
        f"{model.dataset_version}. GET /v1/models/{model.name}/drift shows what has moved, and "
        f"POST /v1/models/{model.name}/retrain learns from today's data."
    )
    if model.live and model.newest_version != model.version:
        detail += f" Version {model.newest_version} is newer, and is kept, but is not live."
    return _warned(model, "stale_model", detail, stale=True, current_dataset_version=version)


def with_deleted(model: Model, rows: int, prototypes: int) -> Model:
    if not rows:
        return model.model_copy(update={"deleted_rows": 0})
    detail = (
        f"The model still holds training rows that were since deleted: {rows:,}, with {prototypes:,} of its prototypes "
        f"among them. They are not shown, but they count in its scores. GET /v1/models/{model.name}/deleted-rows "
        "lists them, and retraining removes them."
    )
    return _warned(model, "deleted_rows", detail, deleted_rows=rows)


def _warned(model: Model, code: str, detail: str, **fields: Any) -> Model:
    return model.model_copy(update={"warnings": [*model.warnings, Notice(code=code, detail=detail)], **fields})
