"""The Python client's calls that ask a recommender."""

from typing import Any

import pyarrow as pa

from kinwise.client import answers
from kinwise.client.answers import Columns, Item, TableShape
from kinwise.client.connection import Connection
from kinwise.client.query_calls import Moment, QueryCalls, warn
from kinwise.client.routes import path_of
from kinwise.client.session import Where
from kinwise.client.uploads import keys_of
from kinwise.frames import Frame, jsonable
from kinwise_schemas.recommendations import LONGEST_LIST, MOST_ENTRIES, MOST_EXPLAINED_ENTRIES, item_columns

# By route: the reply's field of lists, and a list's field of entries.
FIELDS = {"recommend": ("recommendations", "items"), "audience": ("audiences", "rows")}


def lists_in_batches(connection: Connection, model: str, route: str, request: dict[str, Any]) -> dict[str, Any]:
    """One reply, however many requests it takes."""
    k, keys, field = request.get("k"), request["keys"], FIELDS[route][0]
    length = k if isinstance(k, int) and 0 < k <= LONGEST_LIST else LONGEST_LIST
    batch = (MOST_EXPLAINED_ENTRIES if request.get("explain") else MOST_ENTRIES) // length
    path = path_of("models", model, route)
    reply = connection.call("POST", path, json=request | {"keys": keys[:batch]})
    for start in range(batch, len(keys), batch):
        rest = request | {"keys": keys[start : start + batch]}
        part = connection.at_version(reply["version"]).call("POST", path, json=rest)
        reply[field] += part[field]
        reply["warnings"] += [warning for warning in part["warnings"] if warning not in reply["warnings"]]
    return dict(reply)


class RecommendCalls(QueryCalls):
    def recommend(
        self,
        model: str,
        keys: Any,
        *,
        k: int = 10,
        at: Moment = None,
        new_only: bool | None = None,
        where: Where = (),
        explain: bool = False,
    ) -> Frame:
        """The `k` items that each of these rows is likeliest to choose, a line each. `where` is on the items."""
        asked = {"keys": keys_of(keys), "k": k, "at": at, "new_only": new_only, "where": where, "explain": explain}
        return self._lists(model, "recommend", asked)

    def audience(
        self,
        model: str,
        keys: Any,
        *,
        k: int = 10,
        at: Moment = None,
        new_only: bool | None = None,
        where: Where = (),
        explain: bool = False,
    ) -> Frame:
        """The `k` rows that are likeliest to choose each of these items, a line each. `where` is on the rows."""
        asked = {"keys": keys_of(keys), "k": k, "at": at, "new_only": new_only, "where": where, "explain": explain}
        return self._lists(model, "audience", asked)

    def recommend_all(
        self,
        model: str,
        *,
        k: int = 10,
        at: Moment = None,
        new_only: bool | None = None,
        where: Where = (),
        explain: bool = False,
        limit: int | None = None,
    ) -> Frame:
        """As `recommend`, for every root row, or for the first `limit` in order of key."""
        return self._frame_from(
            model, "recommendations", k=k, at=at, new_only=new_only, where=where, explain=explain, limit=limit
        )

    def _lists(self, model: str, route: str, asked: dict[str, Any]) -> Frame:
        reply = lists_in_batches(self._connection, model, route, jsonable(asked))
        warn(reply["warnings"], depth=2)
        about = self.request("GET", path_of("models", model))
        tables = self.request("GET", path_of("datasets", about["dataset"]))["tables"]
        root, items = (TableShape.of(tables[name]) for name in (about["request"]["root"], about["item_table"]))
        outer, inner = FIELDS[route]
        lines: list[Item] = [
            entry | {"owner": each["key"], "rank": rank}
            for each in reply[outer]
            for rank, entry in enumerate(each[inner], 1)
        ]

        def of_items(keys: list[Any]) -> Columns:
            return dict(zip(item_columns(items.key), items.keys(keys).values(), strict=True))

        first, second = (root.keys, of_items) if route == "recommend" else (of_items, root.keys)
        columns = first([line["owner"] for line in lines]) | answers.fields(lines, "_", rank=pa.int64())
        columns |= second([line["key"] for line in lines])
        columns |= answers.fields(lines, "_", score=pa.float64(), seen=pa.bool_())
        if asked["explain"]:
            texts = [". ".join(fact["text"] for fact in line["because"]) for line in lines]
            columns["_because"] = pa.array(texts, pa.string())
        return self._frame(pa.table(columns | answers.versions(lines, reply)))
