"""The Python client's calls that report on a model."""

from collections.abc import Sequence
from datetime import date
from io import BytesIO
from pathlib import Path

import pyarrow as pa

from kinwise.client import answers
from kinwise.client.query_calls import Moment, QueryCalls, warn
from kinwise.client.routes import path_of
from kinwise.client.session import File, Where, query_of
from kinwise.client.sources import local_files
from kinwise.frames import Frame, array_of
from kinwise_schemas.held_out import GroupFigures
from kinwise_schemas.upkeep import Drift


class ReportCalls(QueryCalls):
    def importances(self, model: str) -> Frame:
        """The columns that held-out predictions depend on, the most important first."""
        items = self._all_pages(path_of("models", model, "importances"))["items"]
        words = answers.fields(items, name=pa.string(), text=pa.string(), mostly=pa.string())
        return self._frame(pa.table(answers.attributes(items) | words | answers.fields(items, importance=pa.float64())))

    def held_out(self, model: str, *, where: Where = (), sort: str | None = None, limit: int | None = None) -> Frame:
        """The out-of-sample predictions behind `metrics`, beside their rows. `sort="-_error"` puts the worst first."""
        return self._frame_from(model, "held-out", where=where, sort=sort, limit=limit)

    def attributes(self, model: str, *, where: Where = (), at: Moment = None, limit: int | None = None) -> Frame:
        """What the model sees of each row, beside its key. A training row's scores are its held-out ones."""
        return self._frame_from(model, "attributes", where=where, at=at, limit=limit)

    def groups(
        self,
        model: str,
        by: str,
        *,
        where: Where = (),
        edges: Sequence[float | str | date] = (),
        label: str | None = None,
    ) -> Frame:
        """Held-out figures for each value of the column `by`, and in a last row, which is `overall`, for all rows.

        `edges` say where to cut numbers or times. `label` is the class that the rates are about.
        """
        query = {"by": by, "where": where, "edges": list(edges) or None, "class": label}
        reply = self._all_pages(path_of("models", model, "groups"), None, **query)
        warn(reply["warnings"])
        lines = [*reply["items"], reply["overall"] | {"text": "(all)"}]
        columns = answers.fields(lines, text=pa.string()) | {
            "value": array_of(line.get("value") for line in lines),
            "overall": pa.array(["value" not in line for line in lines]),
        }
        columns |= answers.fields(lines, rows=pa.int64())
        for name in GroupFigures.model_fields:
            if isinstance(reply["overall"][name], float):
                columns |= answers.fields(lines, "", **{name: pa.float64()})
            if name in reply["overall"]["intervals"]:
                ends = [line["intervals"].get(name, (None, None)) for line in lines]
                columns |= {
                    f"{name}_{end}": pa.array([each[n] for each in ends], pa.float64())
                    for n, end in enumerate(("low", "high"))
                }
        return self._frame(pa.table(columns))

    def report(self, model: str, file: File | None = None, *, rows: bool = True, by: str | Sequence[str] = ()) -> str:
        """A report for someone with no access, as one self-contained HTML page. It is also written to any `file`.

        It holds real rows unless `rows` is false. `by` names the columns to compare groups by.
        """
        page, query = BytesIO(), query_of({"rows": rows, "by": [by] if isinstance(by, str) else list(by)})
        self._connection.download("GET", path_of("models", model, "report"), page, "text/html", params=query)
        if file is not None:
            with local_files():
                Path(file).write_bytes(page.getvalue())
        return page.getvalue().decode()

    def drift(self, model: str, *, where: Where = (), new: bool = False, at: Moment = None) -> Drift:
        """How far each attribute has moved since training. With `new`, only in the rows that were not trained on."""
        return Drift.model_validate(self._all_pages(path_of("models", model, "drift"), where=where, new=new, at=at))
