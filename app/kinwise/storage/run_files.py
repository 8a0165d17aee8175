"""A run's scores, as one Parquet file."""

import errno
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa
from pyarrow import parquet

from kinwise.errors import Conflict
from kinwise.storage.folder import Folder

FORMAT_VERSION = 1


class RunFiles(Folder):
    def __init__(self, data_dir: Path) -> None:
        super().__init__(data_dir / "runs", ".parquet")

    def write(self, uid: str, lines: pa.Table) -> None:
        with self.writing(uid) as file:
            parquet.write_table(
                lines.replace_schema_metadata({"format": str(FORMAT_VERSION)}), file, compression="zstd"
            )

    def read(self, uid: str, wanted: Callable[[str], bool] = lambda _: True) -> pa.Table:
        """The columns whose names are `wanted`."""
        try:
            with parquet.ParquetFile(self.path(uid)) as file:
                if int(file.schema_arrow.metadata[b"format"]) > FORMAT_VERSION:
                    detail = f"Run {uid!r} was written by a newer Kinwise. Upgrade Kinwise to open it."
                    raise Conflict(detail, code="newer_format")
                return file.read(list(filter(wanted, file.schema_arrow.names)), use_threads=False)
        except (OSError, pa.ArrowInvalid) as error:
            # Such as too many open files, which says nothing about this one.
            if getattr(error, "errno", None) not in (None, errno.ENOENT):
                raise
            detail = f"The scores of run {uid!r} are missing or damaged. Restore a backup, or delete the run."
            raise Conflict(detail, code="damaged_run", run=uid) from error
