"""The Python client's calls that keep scores, judge them, and do a night's work."""

from collections.abc import Iterable, Mapping, Sequence

import pyarrow as pa

from kinwise.client.query_calls import Moment, QueryCalls, warn
from kinwise.client.refresh import Night
from kinwise.client.routes import follow_job, path_of, start_job
from kinwise.client.session import File, Progress, Where, reporting
from kinwise.client.uploads import scratch, sources_of
from kinwise.errors import InvalidInput
from kinwise.frames import Frame, jsonable
from kinwise_schemas.runs import LATEST, Refreshed, Run
from kinwise_schemas.versions import Promote

_TRACKED = pa.schema(
    [
        *((name, pa.string()) for name in ("id", "at", "status", "due")),
        *((name, pa.int64()) for name in ("version", "rows", "outcomes", "awaited")),
        ("in_training", pa.bool_()),
        *((name, pa.float64()) for name in ("predicted_rate", "actual_rate")),
    ]
)


class RunCalls(QueryCalls):
    def run(
        self,
        model: str,
        *,
        at: Moment = None,
        version: int | None = None,
        explain: bool = False,
        k: int | None = None,
        new_only: bool | None = None,
        progress: Progress = True,
    ) -> Run:
        """Score every row and keep the scores; with `explain`, their reasons too. `k` and `new_only` are for lists."""
        route = path_of("models", model, "runs")
        request = {"at": at, "version": version, "explain": explain, "k": k, "new_only": new_only}
        queued = start_job(self._connection, route, json=jsonable(request))
        with reporting(progress) as report:
            return Run.model_validate(follow_job(self._connection, queued, f"{route}/{queued['id']}", report))

    def runs(self, model: str) -> list[Run]:
        """A model's runs, the latest first."""
        return list(map(Run.model_validate, self._all_pages(path_of("models", model, "runs"))["items"]))

    def run_predictions(
        self, model: str, run: str = LATEST, *, where: Where = (), sort: str | None = None, limit: int | None = None
    ) -> Frame:
        """The scores that a run kept, with the columns of `predict_all` or of a file of recommendations."""
        return self._frame_from(model, "runs", run, "predictions", where=where, sort=sort, limit=limit)

    def delete_run(self, model: str, run: str) -> None:
        """Delete a run, and stop its job."""
        self.request("DELETE", path_of("models", model, "runs", run))

    def track_record(self, model: str) -> Frame:
        """A row for each run, the latest first, with columns such as `promised_auc` and `realised_auc`."""
        items = self._all_pages(path_of("models", model, "track-record"))["items"]
        table, sides = pa.Table.from_pylist(items, _TRACKED), ("promised", "realised")
        for metric in dict.fromkeys(name for item in items for side in sides for name in item[side] or ()):
            for side in sides:
                figures = pa.array([(item[side] or {}).get(metric) for item in items], pa.float64())
                table = table.append_column(f"{side}_{metric}", figures)
        return self._frame(table)

    def refresh(
        self,
        model: str,
        source: Mapping[str, Frame | File] | File | Iterable[File] | None = None,
        to: str | None = None,
        *,
        table: str | None = None,
        db_schema: str | None = None,
        force: bool = False,
        source_tables: Sequence[str] = (),
        source_schema: str | None = None,
        retrain: bool = True,
        promote: Promote = "if_not_worse",
        explain: bool = True,
        progress: Progress = True,
    ) -> Refreshed:
        """Sync the model's dataset with a `source`, retrain if there is something new, run, and write the run `to` a
        database's `table`, by default MODEL_predictions.

        If retraining fails or is held back, the live version scores, with a warning. Any other failure is raised.
        """
        if (to is None and (table or db_schema or force)) or (source is None and (source_tables or source_schema)):
            detail = "`table`, `db_schema` and `force` need `to`; `source_tables` and `source_schema` need `source`."
            raise InvalidInput(detail, code="invalid_value")
        night = Night(model, promote=promote if retrain else None, explain=explain)
        if to is not None:
            night.write_to(to, table, db_schema=db_schema, force=force)
        with scratch() as folder, reporting(progress) as report:
            if source is not None:
                tables = [source_tables] if isinstance(source_tables, str) else source_tables
                night.sources = sources_of(source, None, folder).choosing(tables, source_schema)
            summary = night.work(self._connection, report)
        warn([warning.model_dump() for warning in summary.warnings])
        return summary
