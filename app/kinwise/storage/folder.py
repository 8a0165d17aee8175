"""A folder with one file for each id."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from kinwise.storage.disk import needing_room, sync_directory

_DRAFT = ".draft"


class Folder:
    def __init__(self, directory: Path, suffix: str) -> None:
        self._directory, self._suffix = directory, suffix
        directory.mkdir(exist_ok=True)
        sync_directory(directory.parent)

    def path(self, uid: str) -> Path:
        return self._directory / f"{uid}{self._suffix}"

    def size(self, uid: str) -> int:
        """In bytes, and 0 for a file that is gone."""
        try:
            return self.path(uid).stat().st_size
        except FileNotFoundError:
            return 0

    @contextmanager
    def writing(self, uid: str) -> Iterator[IO[bytes]]:
        """Open an id's file for writing. It appears whole or not at all."""
        draft = self.path(uid).with_suffix(_DRAFT)
        try:
            with needing_room():
                with draft.open("wb") as file:
                    yield file
                    file.flush()
                    os.fsync(file.fileno())
                draft.replace(self.path(uid))
                sync_directory(self._directory)
        finally:
            draft.unlink(missing_ok=True)

    def remove(self, uid: str) -> None:
        for suffix in (self._suffix, _DRAFT):
            self.path(uid).with_suffix(suffix).unlink(missing_ok=True)

    def sweep(self, keep: set[str]) -> None:
        """Delete every draft, and the files of other ids than these, which a crash left behind."""
        for path in self._directory.iterdir():
            if path.suffix == _DRAFT or (path.suffix == self._suffix and path.stem not in keep):
                path.unlink()
