"""What `kinwise backup` and `kinwise restore` do with files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from kinwise.client.connection import connect
from kinwise.errors import InvalidInput
from kinwise.settings import Settings


def download(target: Path, url: str, api_key: str | None) -> None:
    with _whole_or_absent(target) as file, connect(url, api_key=api_key) as connection:
        connection.download("POST", "backups", file, "application/zip")


def copy(target: Path, settings: Settings) -> None:
    from kinwise.services.backups import back_up
    from kinwise.services.service import Service

    if not (settings.data_dir / "catalog.duckdb").is_file():
        raise InvalidInput(f"{settings.data_dir} is not a data directory: check --data-dir.", code="bad_data_dir")
    with Service(settings) as service, _whole_or_absent(target) as file:
        back_up(service, file)


def restore(source: Path, data_dir: Path) -> None:
    from kinwise.services.backups import restore_backup

    with _explained(f"{source} cannot be restored into {data_dir}"), source.open("rb") as file:
        restore_backup(file, data_dir)


@contextmanager
def _whole_or_absent(target: Path) -> Iterator[IO[bytes]]:
    """An earlier file of that name stays until the new one is whole. Only its owner may read it."""
    with _explained(f"{target} cannot be written"), TemporaryDirectory(prefix=".", dir=target.parent) as directory:
        draft = Path(directory) / "backup"
        draft.touch(0o600)
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)


@contextmanager
def _explained(what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InvalidInput(f"{what}: {error.strerror or error}.", code="unusable_file") from error
