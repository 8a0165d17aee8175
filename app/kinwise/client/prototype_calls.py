"""The Python client's calls for prototypes and segments."""

import pyarrow as pa

from kinwise.client import answers
from kinwise.client.query_calls import QueryCalls
from kinwise.client.routes import path_of
from kinwise.frames import Frame

_WEIGHTS = pa.list_(pa.struct({"attribute": pa.string(), "weight": pa.float64()}))


class PrototypeCalls(QueryCalls):
    def prototypes(self, model: str) -> Frame:
        """The real rows that stand for the others, the largest region first."""
        items = self._all_pages(path_of("models", model, "prototypes"))["items"]
        about, shape = self._model_and_root(model)
        columns = shape.rows([item["row"] for item in items])
        columns |= answers.cutoffs(items, about) | answers.labels(items, about, "label")
        columns |= answers.fields(items, "_", size=pa.int64(), purity=pa.float64(), weights=_WEIGHTS)
        return self._frame(pa.table(columns))
