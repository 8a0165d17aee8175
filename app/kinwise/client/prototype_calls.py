"""The Python client's calls for prototypes and segments."""

from typing import Any

import pyarrow as pa

from kinwise.client import answers
from kinwise.client.query_calls import Moment, QueryCalls
from kinwise.client.routes import path_of
from kinwise.client.session import Where
from kinwise.frames import Frame, as_text
from kinwise_schemas.prototypes import LISTED_WEIGHTS
from kinwise_schemas.segments import Segment

_TEXT, _NUMBER = pa.string(), pa.float64()
_WEIGHTS = pa.list_(pa.struct({"attribute": _TEXT, "name": _TEXT, "weight": _NUMBER, "share": _NUMBER, "value": _TEXT}))


class PrototypeCalls(QueryCalls):
    def prototypes(self, model: str, *, weights: int = LISTED_WEIGHTS) -> Frame:
        """The real rows that stand for the others, the largest region first, each with its largest `weights`."""
        items = self._all_pages(path_of("models", model, "prototypes"), weights=weights)["items"]
        for item in items:
            item["distinctive"] = [trait["text"] for trait in item["distinctive"]]
            for weight in item["weights"]:
                weight["value"] = None if weight["value"] is None else as_text(weight["value"])
        about, shape = self._model_and_root(model)
        columns = shape.rows([item["row"] for item in items])
        columns |= answers.cutoffs(items, about) | answers.labels(items, about, "label")
        if about["task"] == "clustering":
            columns |= answers.fields(items, "_", name=_TEXT)
        columns |= answers.fields(
            items, "_", size=pa.int64(), purity=_NUMBER, distinctive=pa.list_(_TEXT), weights=_WEIGHTS
        )
        return self._frame(pa.table(columns))

    def members(self, model: str, key: Any, *, where: Where = (), at: Moment = None) -> Frame:
        """The training rows of the prototype or segment that the row with this `key` stands for."""
        items = self._all_pages(path_of("models", model, "members"), key=key, where=where, at=at)["items"]
        about, shape = self._model_and_root(model)
        columns = shape.rows([item["row"] or {} for item in items]) | shape.keys([item["key"] for item in items])
        return self._frame(pa.table(columns | answers.cutoffs(items, about) | answers.labels(items, about, "label")))

    def rename_segment(self, model: str, label: str | int, name: str | None) -> Segment:
        """Give the segment with this label a name or, with None, a generated one again."""
        path = path_of("models", model, "segments", str(label))
        return Segment.model_validate(self.request("PATCH", path, json={"name": name}))
