"""The Python client's calls that query a trained model."""

import warnings
from collections.abc import Mapping, Sequence
from datetime import date
from io import BytesIO
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from kinwise.client import answers
from kinwise.client.answers import Explanations, Item, TableShape
from kinwise.client.connection import Refused
from kinwise.client.routes import BATCH, path_of, predict_in_batches
from kinwise.client.session import Session, Where, query_of
from kinwise.client.uploads import examples_of, keys_of
from kinwise.errors import InvalidInput
from kinwise.frames import Frame, jsonable
from kinwise_schemas.explanations import MOST_EXPLAINED
from kinwise_schemas.models import WeightedPlace
from kinwise_schemas.upkeep import Drift

Moment = str | date | None
Examples = Frame | Mapping[str, Any] | Sequence[Mapping[str, Any]]
_WEIGHTS = pa.list_(pa.struct({"attribute": pa.string(), "weight": pa.float64()}))


class QueryCalls(Session):
    def predict(
        self,
        model: str,
        keys: Any = None,
        *,
        examples: Examples = None,
        set: Mapping[str, Any] | None = None,
        at: Moment = None,
    ) -> Frame:
        """A row for each of the stored `keys`, or of the `examples`: a frame of new rows, or nested dicts.

        `set` has values of the root's columns to try instead. `at` is when a question about the future is asked.
        """
        items = self._predict_items(model, keys, examples, BATCH, {"set": set or {}, "at": at})
        return self._frame(pa.table(answers.predictions(items, *self._model_and_root(model))))

    def predict_all(self, model: str, *, where: Where = (), sort: str | None = None, at: Moment = None) -> Frame:
        """Every root row, beside its prediction. `where` and `sort` take any column of the result."""
        file, query = BytesIO(), query_of({"format": "parquet", "where": where, "sort": sort, "at": at})
        path = path_of("models", model, "predictions")
        _warn(self._connection.download("GET", path, file, "application/vnd.apache.parquet", params=query))
        return self._frame(pq.ParquetFile(pa.BufferReader(file.getvalue())).read())

    def explain(
        self,
        model: str,
        keys: Any = None,
        *,
        examples: Examples = None,
        set: Mapping[str, Any] | None = None,
        at: Moment = None,
    ) -> Explanations:
        """As `predict`, with each prediction's reasons and precedents."""
        items = self._predict_items(
            model, keys, examples, MOST_EXPLAINED, {"set": set or {}, "at": at, "explain": True}
        )
        tables = answers.explanations(items, *self._model_and_root(model))
        return Explanations(*(self._frame(pa.table(columns)) for columns in tables))

    def similar(
        self,
        model: str,
        key: Any = None,
        *,
        example: Examples = None,
        k: int = 10,
        where: Where = (),
        weights: Sequence[WeightedPlace | Mapping[str, Any]] = (),
        at: Moment = None,
    ) -> Frame:
        """The `k` rows most like a stored row or an example, nearest first."""
        if example is not None:
            if len(given := examples_of(example)) != 1:
                raise InvalidInput(f"`example` has {len(given)} rows. Give one.", code="invalid_value")
            example = given[0]
        asked = {"key": key, "example": example, "k": k, "where": where, "weights": weights, "at": at}
        reply = self.request("POST", path_of("models", model, "similar"), json=asked)
        _warn(reply["warnings"])
        items = reply["neighbors"]
        about, shape = self._model_and_root(model)
        columns = shape.rows([item["row"] for item in items]) | answers.cutoffs(items, about)
        columns |= answers.labels(items, about, "label") if about["cutoffs"] else {}
        columns |= answers.fields(items, "_", distance=pa.float64(), similarity=pa.float64())
        return self._frame(pa.table(columns))

    def prototypes(self, model: str) -> Frame:
        """The real rows that stand for the others, the largest region first."""
        items = self._all_pages(path_of("models", model, "prototypes"))["items"]
        about, shape = self._model_and_root(model)
        columns = shape.rows([item["row"] for item in items])
        columns |= answers.cutoffs(items, about) | answers.labels(items, about, "label")
        columns |= answers.fields(items, "_", size=pa.int64(), purity=pa.float64(), weights=_WEIGHTS)
        return self._frame(pa.table(columns))

    def importances(self, model: str) -> Frame:
        """The columns that held-out predictions depend on, the most important first."""
        items = self._all_pages(path_of("models", model, "importances"))["items"]
        return self._frame(pa.table(answers.attributes(items) | answers.fields(items, importance=pa.float64())))

    def drift(self, model: str, *, where: Where = (), new: bool = False, at: Moment = None) -> Drift:
        """How far each attribute has moved since training. With `new`, only in the rows that were not trained on."""
        return Drift.model_validate(self._all_pages(path_of("models", model, "drift"), where=where, new=new, at=at))

    def _predict_items(self, model: str, keys: Any, examples: Examples, batch: int, rest: Item) -> list[Item]:
        if (keys is None) == (examples is None):
            detail = "Give either `keys` or `examples`. For every row, call `predict_all`."
            raise InvalidInput(detail, code="invalid_value")
        field, asked = ("keys", keys_of(keys)) if examples is None else ("examples", examples_of(examples))
        reply = predict_in_batches(self._connection, model, {field: asked, **jsonable(rest)}, batch=batch)
        _warn(reply["warnings"], depth=2)
        return list(reply["predictions"])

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


def _warn(notices: Sequence[Item], depth: int = 1) -> None:
    """Raise a reply's warnings as Python's, at the user's line, which is `depth` calls above the caller."""
    for notice in notices:
        warnings.warn(notice["detail"], stacklevel=depth + 2)
