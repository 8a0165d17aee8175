"""The Python client's calls for prototypes and segments."""

import pyarrow as pa

from kinwise.client import answers
from kinwise.client.query_calls import QueryCalls
from kinwise.client.routes import path_of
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

    def rename_segment(self, model: str, label: str | int, name: str | None) -> Segment:
        """Give the segment with this label a name or, with None, a generated one again."""
        path = path_of("models", model, "segments", str(label))
        return Segment.model_validate(self.request("PATCH", path, json={"name": name}))
