"""The Python client's calls that predict."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from kinwise.client import answers
from kinwise.client.answers import Explanations, Item
from kinwise.client.query_calls import Examples, Moment, QueryCalls, warn
from kinwise.client.routes import BATCH, path_of, predict_in_batches
from kinwise.client.session import Where, query_of
from kinwise.client.sources import local_files
from kinwise.client.uploads import examples_of, keys_of
from kinwise.errors import InvalidInput
from kinwise.frames import Frame, jsonable
from kinwise_schemas.datasets import TableWritten
from kinwise_schemas.explanations import MOST_EXPLAINED
from kinwise_schemas.queries import Edit

Edits = Edit | Mapping[str, Any] | Sequence[Edit | Mapping[str, Any]]


class PredictionCalls(QueryCalls):
    def predict(
        self,
        model: str,
        keys: Any = None,
        *,
        examples: Examples = None,
        set: Mapping[str, Any] | None = None,
        edits: Edits = (),
        at: Moment = None,
    ) -> Frame:
        """A row for each of the stored `keys`, or of the `examples`: a frame of new rows, or nested dicts.

        `set` has values to try instead, of the root's columns or of looked-up ones such as `account.frequency`.
        `edits` change, add or remove related rows. `at` is when a question about the future is asked.
        """
        items = self._predict_items(model, keys, examples, BATCH, {"set": set or {}, "edits": _listed(edits), "at": at})
        return self._frame(pa.table(answers.predictions(items, *self._model_and_root(model))))

    def predict_all(
        self,
        model: str,
        *,
        where: Where = (),
        sort: str | None = None,
        at: Moment = None,
        explain: bool = False,
        limit: int | None = None,
    ) -> Frame:
        """Every root row, or the first `limit`, beside its prediction. `where` and `sort` take any column of those.

        `explain` adds the three main reasons: `_reason_1`, `_reason_1_effect` and so on.
        """
        return self._frame_from(
            model, "predictions", where=where, sort=sort, at=at, explain=explain or None, limit=limit
        )

    def write_predictions(
        self,
        model: str,
        url: str,
        table: str,
        *,
        where: Where = (),
        sort: str | None = None,
        limit: int | None = None,
        at: Moment = None,
        explain: bool = False,
        db_schema: str | None = None,
        force: bool = False,
    ) -> TableWritten:
        """Write what `predict_all` gives to a table of a database, in one transaction.

        Only with `force` does it replace a table that Kinwise did not write.
        """
        from kinwise.client.database.output import OutputTable

        path, output = (
            path_of("models", model, "predictions"),
            OutputTable(url, table, db_schema=db_schema, force=force),
        )
        output.check()
        query = query_of({"where": where, "sort": sort, "limit": limit, "at": at, "explain": explain})
        with local_files():
            return output.write_reply(self._connection, path, query)

    def explain(
        self,
        model: str,
        keys: Any = None,
        *,
        examples: Examples = None,
        set: Mapping[str, Any] | None = None,
        edits: Edits = (),
        at: Moment = None,
    ) -> Explanations:
        """As `predict`, with each prediction's reasons, precedents and evidence."""
        items = self._predict_items(
            model,
            keys,
            examples,
            MOST_EXPLAINED,
            {"set": set or {}, "edits": _listed(edits), "at": at, "explain": True},
        )
        tables = answers.explanations(items, *self._model_and_root(model))
        return Explanations(*(self._frame(pa.table(columns)) for columns in tables))

    def _predict_items(self, model: str, keys: Any, examples: Examples, batch: int, rest: Item) -> list[Item]:
        if (keys is None) == (examples is None):
            detail = "Give either `keys` or `examples`. For every row, call `predict_all`."
            raise InvalidInput(detail, code="invalid_value")
        field, asked = ("keys", keys_of(keys)) if examples is None else ("examples", examples_of(examples))
        reply = predict_in_batches(self._connection, model, {field: asked, **jsonable(rest)}, batch=batch)
        warn(reply["warnings"], depth=2)
        return [item | {"version": reply["version"]} for item in reply["predictions"]]


def _listed(edits: Edits) -> list[Edit | Mapping[str, Any]]:
    return [edits] if isinstance(edits, Edit | Mapping) else list(edits)
