"""Moving a model to another server: its export as one file, and the import of that."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO
from zipfile import ZIP_STORED, ZipFile

from pydantic import BaseModel

from kinwise import __version__
from kinwise.errors import Conflict, TooLarge
from kinwise.ingest.limits import Budget
from kinwise.model.conformity import Unsound
from kinwise.model.model_exports import check_export, chunks, damaged_export, exported, newer_export
from kinwise.model.model_files import ModelFiles, NewerFormat, read_model
from kinwise.model.soundness import check_sound
from kinwise.model.trained import STORED_TYPES, Trained
from kinwise.services.models.staleness import LIVE_FIELDS, UNREADABLE
from kinwise.services.queries.predictions import predict
from kinwise.services.queries.prototypes import prototypes
from kinwise.services.queries.reports import model_map
from kinwise.services.queries.views.view import View
from kinwise.services.service import Service
from kinwise.storage.disk import needing_room
from kinwise.tables.snapshots import NO_DATASET
from kinwise.tables.times import parse_time, shown_time
from kinwise_schemas.models import Imported, Model, ModelRequest
from kinwise_schemas.queries import PredictRequest

log = logging.getLogger(__name__)

_ANY_TIME = "2000-01-01"


class Manifest(BaseModel):
    """An export's description. `at` is the time that a question about the future was asked at by default."""

    kinwise: str
    model: Model
    at: str | None = None


def export_model(service: Service, name: str) -> Iterator[bytes]:
    version, at, shown = service.models.load(name)[0], None, None
    # A model outlives its dataset's file and schema, and then has no default time.
    with suppress(*UNREADABLE), service.views.open(name) as view:
        shown = None if view.present.all() else view.shown
        at = view.time
    described, file = service.models.open_file(name)
    if service.models.ready(name) != (version, described.dataset):
        file.close()
        return export_model(service, name)
    if shown is not None:
        file.close()
        file = _written(service, shown, name)
    manifest = Manifest(kinwise=__version__, model=described, at=at)
    return exported(manifest.model_dump_json(exclude={"model": LIVE_FIELDS}).encode(), file)


def _written(service: Service, model: Trained, name: str) -> IO[bytes]:
    """A file of this model, which lasts until it is closed."""
    with needing_room(), TemporaryDirectory(dir=service.datasets.scratch) as folder:
        files = ModelFiles(Path(folder), STORED_TYPES)
        files.write("model", model)
        return files.open("model", name)


def import_model(service: Service, file: IO[bytes], name: str, dataset: str | None, *, replace: bool = False) -> Model:
    """Nothing is stored unless every check passes."""
    manifest, model = _opened(service, file, name)
    was = manifest.model
    origin = was.imported or Imported(
        name=was.name, dataset=was.dataset, dataset_version=was.dataset_version, trained_at=was.created_at
    )
    here = {
        "name": name,
        "dataset": dataset or NO_DATASET,
        "dataset_version": _fitting_version(service, model, dataset) if dataset else 0,
        "request": was.request | {"name": name, "dataset": dataset or origin.dataset},
        "imported": origin,
        "status": "ready",
        "error": None,
    }
    return service.models.adopt(was.model_copy(update=here), model, replace=replace)


def _opened(service: Service, file: IO[bytes], name: str) -> tuple[Manifest, Trained]:
    limits = service.datasets.limits
    described, packed = check_export(file)
    limits.check_json("The model's description", described)
    Budget(limits).foresee(described + packed)
    description = file.read(described)
    with TemporaryFile(dir=service.datasets.scratch) as model_file:
        with needing_room():
            model_file.writelines(chunks(file, packed))
            model_file.flush()
        try:
            with ZipFile(model_file) as archive:
                entries = archive.infolist()
                limits.check_json("The model's document", archive.getinfo("document.npy").file_size)
            if any(each.compress_type != ZIP_STORED for each in entries) or sum(e.file_size for e in entries) > packed:
                raise Unsound("its parts are larger than the whole")
            model = check_sound(read_model(model_file, STORED_TYPES))
            manifest = Manifest.model_validate_json(description)
            ModelRequest.model_validate(manifest.model.request)
            model = replace(model, end=None if manifest.at is None else parse_time(manifest.at, "`at`"))
            with service.views.alone(name, model) as view:
                _try_out(view)
        except TooLarge:
            raise
        except NewerFormat as error:
            raise newer_export(str(error)) from error
        except Unsound as error:
            raise damaged_export(str(error)) from error
        # The file can hold anything, so any fault in using it is the file's.
        except Exception as error:
            log.warning("The file for model %r cannot be imported: %r", name, error)
            raise damaged_export("it holds no model that this Kinwise can use") from error
    return manifest, model


def _try_out(view: View) -> None:
    model = view.model
    examples = [{model.plan.as_of: _ANY_TIME} if model.plan.as_of else {}]
    model_map(view)
    if model.predictor is None:
        side = view.inline(examples, ["An example"]).examples.side(model.measure.encoder)
        model.measure.between(side, side)
        return
    at = None if model.cutoffs is None else shown_time(model.cutoffs.max())
    predict(view, PredictRequest(examples=examples, at=at, explain=True))
    prototypes(view, limit=1)


def _fitting_version(service: Service, model: Trained, dataset: str) -> int:
    with service.datasets.read(dataset) as snapshot:
        if misfit := model.plan.misfit(snapshot.layout):
            raise Conflict(
                f"Dataset {dataset!r} does not fit the model: {misfit}. Correct its schema, or leave out `dataset`.",
                code="schema_changed",
                dataset=dataset,
            )
        return snapshot.version
