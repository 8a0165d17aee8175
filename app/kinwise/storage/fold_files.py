"""An evaluation's out-of-fold predictions, as one Parquet file."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from kinwise.errors import Conflict
from kinwise.storage.folder import Folder

FORMAT_VERSION = 1
# Rows in a row group, which is the least that a page must read.
_GROUP = 10_000


class FoldFiles(Folder):
    """A file for each evaluation, with each prediction as a row of JSON text."""

    def __init__(self, data_dir: Path) -> None:
        super().__init__(data_dir / "evaluations", ".parquet")

    def write(self, uid: str, predictions: Sequence[dict[str, Any]]) -> None:
        table = pa.table({"prediction": list(map(json.dumps, predictions))}, metadata={"format": str(FORMAT_VERSION)})
        with self.writing(uid) as file:
            parquet.write_table(table, file, row_group_size=_GROUP, compression="zstd")

    def page(self, uid: str, offset: int, limit: int) -> tuple[list[dict[str, Any]], int]:
        """Some predictions, and the number of all."""
        try:
            with parquet.ParquetFile(self.path(uid)) as file:
                if int(file.schema_arrow.metadata[b"format"]) > FORMAT_VERSION:
                    raise Conflict(
                        f"Evaluation {uid!r} was written by a newer Kinwise. Upgrade Kinwise to open it.",
                        code="newer_format",
                    )
                groups = range(offset // _GROUP, min((offset + limit) // _GROUP + 1, file.num_row_groups))
                rows = file.read_row_groups(groups)["prediction"].slice(offset % _GROUP, limit)
                return list(map(json.loads, rows.to_pylist())), file.metadata.num_rows
        except (OSError, pa.ArrowInvalid) as error:
            raise Conflict(
                f"The predictions of evaluation {uid!r} are missing or damaged. Evaluate again.",
                code="damaged_evaluation",
            ) from error
