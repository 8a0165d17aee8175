"""The Python client's calls that compare rows."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from kinwise.client import answers
from kinwise.client.answers import Columns, Item
from kinwise.client.connection import Connection
from kinwise.client.query_calls import Examples, Moment, QueryCalls, warn
from kinwise.client.routes import path_of
from kinwise.client.session import Where
from kinwise.client.uploads import examples_of, keys_of
from kinwise.errors import InvalidInput
from kinwise.frames import Frame, jsonable
from kinwise_schemas.models import WeightedPlace
from kinwise_schemas.similar import MOST_KEYS, MOST_NEIGHBORS, MOST_ODDITIES


class SimilarCalls(QueryCalls):
    def similar(
        self,
        model: str,
        key: Any = None,
        *,
        example: Examples = None,
        keys: Any = None,
        like: Any = None,
        unlike: Any = None,
        k: int = 10,
        where: Where = (),
        weights: Sequence[WeightedPlace | Mapping[str, Any]] = (),
        at: Moment = None,
    ) -> Frame:
        """The `k` rows most like a stored row or an example, nearest first.

        With `keys`, each of those has its `k`, under its key in `_query`. With `like`, and perhaps `unlike`, one list
        has more rows like those, each with its `_closest`.
        """
        if example is not None:
            if len(given := examples_of(example)) != 1:
                raise InvalidInput(f"`example` has {len(given)} rows. Give one.", code="invalid_value")
            example = given[0]
        asked = {"key": key, "example": example, "k": k, "where": where, "weights": weights, "at": at}
        lists = {"keys": keys, "like": like, "unlike": unlike}
        asked |= {name: keys_of(each) for name, each in lists.items() if each is not None}
        reply = similar_in_batches(self._connection, model, jsonable(asked))
        warn(reply["warnings"])
        if keys is None:
            items = reply["neighbors"]
        else:
            items = [item | {"query": each["key"]} for each in reply["results"] for item in each["neighbors"]]
        about, shape = self._model_and_root(model)
        columns: Columns = {} if keys is None else answers.fields(items, "_", query=None)
        columns |= shape.rows([item["row"] for item in items]) | answers.cutoffs(items, about)
        columns |= answers.labels(items, about, "label") if about["cutoffs"] else {}
        columns |= answers.fields(items, "_", distance=pa.float64(), similarity=pa.float64())
        columns |= {} if like is None else answers.fields(items, "_", closest=None)
        return self._frame(pa.table(columns))

    def neighbors(self, model: str, *, k: int = 10, where: Where = (), at: Moment = None) -> Frame:
        """A line for each of the `k` nearest rows of every row. `where` is about the neighbours."""
        return self._frame_from(model, "neighbors", k=k, where=where, at=at)

    def duplicates(
        self,
        model: str,
        *,
        where: Where = (),
        min_similarity: float | None = None,
        columns: Sequence[str] = (),
        limit: int | None = None,
    ) -> Frame:
        """The pairs of rows that are probably one record, or the `limit` likeliest. Either row may pass `where`."""
        named = [columns] if isinstance(columns, str) else list(columns)
        return self._frame_from(
            model, "duplicates", where=where, min_similarity=min_similarity, column=named, limit=limit
        )

    def outliers(self, model: str, *, where: Where = (), limit: int | None = 100, at: Moment = None) -> Frame:
        """The `limit` most unusual rows, or with None all, each with what is unusual about it."""
        if limit is None:
            return self._frame_from(model, "outliers", where=where, at=at)
        page = self._all_pages(path_of("models", model, "outliers"), limit, where=where, at=at)
        warn(page["warnings"])
        items = page["items"]
        columns = self._model_and_root(model)[1].rows([item["row"] for item in items])
        columns |= answers.fields(items, "_", novelty=pa.float64(), score=pa.float64())
        for n in range(MOST_ODDITIES):
            texts = [item["unusual"][n]["text"] if n < len(item["unusual"]) else None for item in items]
            columns[f"_unusual_{n + 1}"] = pa.array(texts, pa.string())
        return self._frame(pa.table(columns | answers.versions(items, page)))


def similar_in_batches(connection: Connection, model: str, request: dict[str, Any]) -> Item:
    """One reply, however many requests its `keys` take."""
    path, keys, k = path_of("models", model, "similar"), request.get("keys"), request["k"]
    if not keys or not isinstance(k, int):
        return dict(connection.call("POST", path, json=request))
    size = min(max(MOST_NEIGHBORS // max(k, 1), 1), MOST_KEYS)
    parts = []
    for start in range(0, len(keys), size):
        parts.append(connection.call("POST", path, json=request | {"keys": keys[start : start + size]}))
        connection = connection.at_version(parts[0]["version"])
    warnings = {warning["detail"]: warning for part in parts for warning in part["warnings"]}
    results = [result for part in parts for result in part["results"]]
    return {"version": parts[0]["version"], "results": results, "warnings": [*warnings.values()]}
