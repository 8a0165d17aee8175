"""What the Python client's calls that query a model share."""

import warnings
from collections.abc import Mapping, Sequence
from datetime import date
from io import BytesIO
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from kinwise.client.answers import Item, TableShape
from kinwise.client.connection import PARQUET, Refused
from kinwise.client.routes import path_of
from kinwise.client.session import Session, query_of
from kinwise.frames import Frame

Moment = str | date | None
Examples = Frame | Mapping[str, Any] | Sequence[Mapping[str, Any]]


class QueryCalls(Session):
    def _model_and_root(self, model: str) -> tuple[Item, TableShape]:
        """The model, and its root table. An imported model may have none."""
        about = self.request("GET", path_of("models", model))
        tables = {}
        try:
            if about["dataset"]:
                tables = self.request("GET", path_of("datasets", about["dataset"]))["tables"]
        except Refused as error:
            if error.status != 404:
                raise
        return about, TableShape.of(tables.get(about["request"]["root"]))

    def _frame_from(self, model: str, *route: str, **params: object) -> Frame:
        """The Parquet file that one of a model's routes gives."""
        file, query, path = BytesIO(), query_of({"format": "parquet", **params}), path_of("models", model, *route)
        warn(self._connection.download("GET", path, file, PARQUET, params=query), depth=2)
        return self._frame(pq.ParquetFile(pa.BufferReader(file.getvalue())).read())


def warn(notices: Sequence[Item], depth: int = 1) -> None:
    """Raise a reply's warnings as Python's, at the user's line, which is `depth` calls above the caller."""
    for notice in notices:
        warnings.warn(notice["detail"], stacklevel=depth + 2)
