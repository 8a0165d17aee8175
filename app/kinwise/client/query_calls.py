"""What the Python client's calls that query a model share."""

import warnings
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

from kinwise.client.answers import Item, TableShape
from kinwise.client.connection import Refused
from kinwise.client.routes import path_of
from kinwise.client.session import Session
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


def warn(notices: Sequence[Item], depth: int = 1) -> None:
    """Raise a reply's warnings as Python's, at the user's line, which is `depth` calls above the caller."""
    for notice in notices:
        warnings.warn(notice["detail"], stacklevel=depth + 2)
