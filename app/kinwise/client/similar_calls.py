"""The Python client's calls that compare rows."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from kinwise.client import answers
from kinwise.client.query_calls import Examples, Moment, QueryCalls, warn
from kinwise.client.routes import path_of
from kinwise.client.session import Where
from kinwise.client.uploads import examples_of
from kinwise.errors import InvalidInput
from kinwise.frames import Frame
from kinwise_schemas.models import WeightedPlace


class SimilarCalls(QueryCalls):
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
        warn(reply["warnings"])
        items = reply["neighbors"]
        about, shape = self._model_and_root(model)
        columns = shape.rows([item["row"] for item in items]) | answers.cutoffs(items, about)
        columns |= answers.labels(items, about, "label") if about["cutoffs"] else {}
        columns |= answers.fields(items, "_", distance=pa.float64(), similarity=pa.float64())
        return self._frame(pa.table(columns))
