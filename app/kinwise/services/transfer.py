"""Moving a model to another server: its export as one file, and the import of that."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from tempfile import TemporaryFile
from typing import IO
from zipfile import ZIP_STORED, ZipFile

from pydantic import BaseModel

from kinwise import __version__
from kinwise.errors import Conflict, TooLarge
from kinwise.ingest.limits import UnpackQuota
from kinwise.model.format.export import check_export, chunks, damaged_export, exported, newer_export
from kinwise.model.format.files import NewerFormat, read_model, write_model
from kinwise.model.format.parts import InvalidManifest
from kinwise.model.format.upgrades import upgrade_request
from kinwise.model.stored import Stored
from kinwise.model.trained import Trained
from kinwise.services.models.staleness import LIVE_FIELDS, UNREADABLE
from kinwise.services.service import Service
from kinwise.storage.disk import needing_room
from kinwise.tables.snapshots import NO_DATASET
from kinwise.tables.times import parse_time
from kinwise_schemas.models import Imported, ListTarget, Model, ModelRequest

log = logging.getLogger(__name__)


class Description(BaseModel):
    """An export's description. `at` is the time that a question about the future was asked at by default."""

    kinwise: str
    model: Model
    at: str | None = None


def export_model(service: Service, name: str) -> Iterator[bytes]:
    version, at, shown = service.models.load(name)[0], None, None
    # A model outlives its dataset's file and schema, and then has no default time.
    with suppress(*UNREADABLE), service.served.open_any(name) as served:
        shown, at = served.for_export()
    described, file = service.models.open_file(name)
    if service.models.ready(name) != (version, described.dataset):
        file.close()
        return export_model(service, name)
    if shown is not None:
        file.close()
        file = _written(service, shown)
    description = Description(kinwise=__version__, model=described, at=at)
    return exported(description.model_dump_json(exclude={"model": LIVE_FIELDS}).encode(), file)


def _written(service: Service, model: Stored) -> IO[bytes]:
    """A file of this model, which lasts until it is closed."""
    with needing_room(), ExitStack() as unless_written:
        write_model(file := unless_written.enter_context(TemporaryFile(dir=service.datasets.scratch)), model)
        file.seek(0)
        unless_written.pop_all()
    return file


def import_model(service: Service, file: IO[bytes], name: str, dataset: str | None, *, replace: bool = False) -> Model:
    """Nothing is stored unless every check passes."""
    description, model = _opened(service, file, name)
    was = description.model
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


def _opened(service: Service, file: IO[bytes], name: str) -> tuple[Description, Stored]:
    limits = service.datasets.limits
    described, packed = check_export(file)
    limits.check_json("The model's description", described)
    UnpackQuota(limits).foresee(described + packed)
    text = file.read(described)
    limits.check_text("The model's description", text)
    with TemporaryFile(dir=service.datasets.scratch) as model_file:
        with needing_room():
            model_file.writelines(chunks(file, packed))
            model_file.flush()
        try:
            with ZipFile(model_file) as archive:
                entries = archive.infolist()
                limits.check_json("The model's document", archive.getinfo("document.npy").file_size)
            if any(each.compress_type != ZIP_STORED for each in entries) or sum(e.file_size for e in entries) > packed:
                raise InvalidManifest("its parts are larger than the whole")
            model, model_format = read_model(model_file)
            description = Description.model_validate_json(text)
            description.model.request = upgrade_request(description.model.request, model_format)
            lists = isinstance(ModelRequest.model_validate(description.model.request).target, ListTarget)
            if not lists == (description.model.task == "recommendation") != isinstance(model, Trained):
                raise InvalidManifest("it describes another kind of model than it holds")
            if isinstance(model, Trained) and description.at is not None:
                model = replace(model, end=parse_time(description.at, "`at`"))
        except TooLarge:
            raise
        except NewerFormat as error:
            raise newer_export(str(error)) from error
        except InvalidManifest as error:
            raise damaged_export(str(error)) from error
        # The file can hold anything, so any fault in reading it is the file's.
        except Exception as error:
            log.warning("The file for model %r cannot be imported: %r", name, error)
            raise damaged_export("it holds no model that this Kinwise can use") from error
    return description, model


def _fitting_version(service: Service, model: Stored, dataset: str) -> int:
    with service.datasets.read(dataset) as snapshot:
        if misfit := model.plan.misfit(snapshot.layout):
            raise Conflict(
                f"Dataset {dataset!r} does not fit the model: {misfit}. Correct its schema, or leave out `dataset`.",
                code="schema_changed",
                dataset=dataset,
            )
        return snapshot.version
