"""The Python client's calls that report on a model."""

import pyarrow as pa

from kinwise.client import answers
from kinwise.client.query_calls import Moment, QueryCalls
from kinwise.client.routes import path_of
from kinwise.client.session import Where
from kinwise.frames import Frame
from kinwise_schemas.upkeep import Drift


class ReportCalls(QueryCalls):
    def importances(self, model: str) -> Frame:
        """The columns that held-out predictions depend on, the most important first."""
        items = self._all_pages(path_of("models", model, "importances"))["items"]
        return self._frame(pa.table(answers.attributes(items) | answers.fields(items, importance=pa.float64())))

    def drift(self, model: str, *, where: Where = (), new: bool = False, at: Moment = None) -> Drift:
        """How far each attribute has moved since training. With `new`, only in the rows that were not trained on."""
        return Drift.model_validate(self._all_pages(path_of("models", model, "drift"), where=where, new=new, at=at))
