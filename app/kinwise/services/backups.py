"""A data directory as one zip archive: writing it while the service runs, and unpacking it into an empty one."""

import json
import lzma
import os
import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from sqlalchemy import select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from kinwise.errors import Conflict, InvalidInput
from kinwise.model.format import files as model_files
from kinwise.services.service import Service
from kinwise.storage import fold_files, run_files
from kinwise.storage.catalog import Catalog, DatasetRecord, EvaluationRecord, ModelRecord, RunRecord
from kinwise.storage.disk import needing_room, sync_directory
from kinwise.tables import state

FORMATS = {
    "backup": 1,
    "dataset": state.FORMAT_VERSION,
    "model": model_files.FORMAT_VERSION,
    "evaluation": fold_files.FORMAT_VERSION,
    "run": run_files.FORMAT_VERSION,
}
_MANIFEST = "kinwise-backup.json"
_CATALOG = "catalog.duckdb"
_SUFFIXES = {"datasets": ".duckdb", "models": ".npz", "evaluations": ".parquet", "runs": ".parquet"}
_UID = re.compile(r"[0-9a-f]{32}")
_DAMAGE = (BadZipFile, EOFError, zlib.error, lzma.LZMAError, RuntimeError, LookupError, ValueError, TypeError)


def back_up(service: Service, file: IO[bytes]) -> None:
    """Write the catalog and its models as of one moment, and a whole version of each dataset that is no older.

    DuckDB's files are never opened here: closing one would release the process's lock on it.
    """
    catalog, files, data_dir = service.catalog, service.datasets.files, service.settings.data_dir
    with needing_room(), TemporaryDirectory(dir=service.datasets.scratch) as directory, ExitStack() as held:
        stage = Path(directory)
        with files.all_held(until=held) as datasets, catalog.copied(stage / _CATALOG) as session:
            unchanging = [name for name in _named_files(session) if not name.startswith("datasets/")]
            names = [name for name in unchanging if _pin(data_dir / name, stage / name)]
        with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
            for name in (_CATALOG, *names):
                archive.write(stage / name, name)
            for dataset in datasets:
                names.append(f"datasets/{dataset.uid}.duckdb")
                dataset.copy(copy := stage / f"{dataset.uid}.duckdb")
                archive.write(copy, names[-1])
                copy.unlink()
            archive.writestr(_MANIFEST, json.dumps({"formats": FORMATS, "files": names}))


def restore_backup(file: IO[bytes], data_dir: Path) -> None:
    """Unpack a backup into an empty directory. The catalog comes last, so a partial restore never looks whole."""
    data_dir.mkdir(parents=True, exist_ok=True)
    if any(path.name != "lost+found" for path in data_dir.iterdir()):
        raise Conflict(
            f"The directory {data_dir} is not empty: restore into a new or empty one.", code="data_dir_not_empty"
        )
    with needing_room(), TemporaryDirectory(dir=data_dir) as directory:
        stage = Path(directory)
        for folder in _SUFFIXES:
            (stage / folder).mkdir()
        with _as_damage(), ZipFile(file) as archive:
            _unpack(archive, stage)
        for folder in _SUFFIXES:
            sync_directory(stage / folder)
            (stage / folder).rename(data_dir / folder)
        sync_directory(data_dir)
        (stage / _CATALOG).rename(data_dir / _CATALOG)
    sync_directory(data_dir)
    sync_directory(data_dir.resolve().parent)


def _unpack(archive: ZipFile, stage: Path) -> None:
    """Extract the catalog and the files that it names. Paths come from its checked ids; no other entry is read."""
    manifest = json.loads(archive.read(_MANIFEST))
    if any(manifest["formats"].get(part, 0) > known for part, known in FORMATS.items()):
        raise _newer()
    _extract(archive, _CATALOG, stage)
    try:
        with closing(Catalog(stage / _CATALOG)) as catalog, catalog.transaction() as session:
            names = _named_files(session)
    except Conflict as error:
        raise _newer() from error
    saved = set(manifest["files"])
    for name in names:
        if name in saved or name.startswith("datasets/"):
            _extract(archive, name, stage)


def _named_files(session: Session) -> list[str]:
    """The files that the catalog's records may have, relative to the data directory."""
    ids = {
        "datasets": DatasetRecord.uid,
        "models": ModelRecord.uid,
        "evaluations": EvaluationRecord.id,
        "runs": RunRecord.id,
    }
    found = [(folder, uid) for folder, column in ids.items() for uid in session.scalars(select(column))]
    if not all(_UID.fullmatch(uid) for _, uid in found):
        raise ValueError("its catalog holds an id that Kinwise did not make")
    return [f"{folder}/{uid}{_SUFFIXES[folder]}" for folder, uid in found]


def _pin(source: Path, target: Path) -> bool:
    """Give a file a second name, which outlasts its deletion. False if there is none, as for a failed job."""
    target.parent.mkdir(exist_ok=True)
    try:
        target.hardlink_to(source)
    except OSError:
        # Some file systems have no links.
        with suppress(FileNotFoundError):
            shutil.copyfile(source, target)
    return target.exists()


def _extract(archive: ZipFile, name: str, stage: Path) -> None:
    with archive.open(name) as source, (stage / name).open("wb") as target:
        shutil.copyfileobj(source, target)
        target.flush()
        os.fsync(target.fileno())


def _newer() -> Conflict:
    return Conflict("This backup was written by a newer Kinwise. Upgrade Kinwise to restore it.", code="newer_format")


@contextmanager
def _as_damage() -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, DBAPIError) as error:
        raise InvalidInput(
            "This file is damaged, cut short or not a Kinwise backup. Nothing was restored: use another copy.",
            code="damaged_backup",
        ) from error
