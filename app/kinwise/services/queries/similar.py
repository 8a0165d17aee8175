"""Similar rows, and distances between rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import pyarrow as pa

from kinwise.engine.arrays import Indices, Singles, blocks, indices
from kinwise.engine.measures.distance import Side
from kinwise.errors import InvalidInput, TooLarge
from kinwise.exports import Format, write_rows
from kinwise.services.queries.explanations import check_explainable
from kinwise.services.queries.resemblance import matches_of, parts_of
from kinwise.services.queries.scores import level_warnings
from kinwise.services.queries.search import Search, check_table
from kinwise.services.queries.serving.batch import Batch
from kinwise.services.queries.serving.blocks import over_blocks, read_part
from kinwise.services.queries.serving.reader import read_inline, read_keys
from kinwise.services.queries.serving.roster import Roster
from kinwise.services.queries.serving.rosters import roster_of
from kinwise.services.queries.serving.served_model import ServedModel, shown_key
from kinwise.services.queries.serving.stored_rows import rows_at
from kinwise.tables.keys import Key as StoredKey
from kinwise.tables.keys import canonical_keys
from kinwise.tables.times import shown_time
from kinwise_schemas.common import Condition, Key, Notice
from kinwise_schemas.explanations import MOST_EXPLAINED_NEIGHBORS
from kinwise_schemas.similar import (
    MOST_NEIGHBORS,
    DistancesReply,
    DistancesRequest,
    Neighbor,
    Neighborhood,
    SimilarBatchReply,
    SimilarReply,
    SimilarRequest,
)

# As JSON, with their similarities, that many distances take about 150 MB.
MOST_DISTANCES = 4_000_000
# The lines of a file of neighbours: about 1 GB of CSV.
MOST_EXPORTED = 20_000_000
_EXPORTED_AT_ONCE = 2**17


@dataclass(frozen=True)
class _Queries:
    side: Side
    keys: Sequence[StoredKey | None]
    warnings: list[Notice]
    batch: Batch | None

    @classmethod
    def of(cls, served: ServedModel, batch: Batch) -> "_Queries":
        return cls(batch.examples.side(served.model.measure.encoder), batch.keys, served.warnings(batch), batch)


def similar(served: ServedModel, request: SimilarRequest) -> SimilarReply | SimilarBatchReply:
    """List the examples nearest to one, to each of several, or to several together.

    The neighbours stand on the prototype's side, so each distance is that of `distances` with the query in `a`.
    """
    count = request.k * (1 if request.keys is None else len(request.keys))
    if request.explain:
        check_explainable(count, MOST_EXPLAINED_NEIGHBORS, "neighbours")
    _check_count(count, MOST_NEIGHBORS, "Ask in parts, or get a file from GET …/neighbors.")
    served = served.at(request.at)
    search = Search.of(served, request.where, request.among, request.weights)
    if request.like is not None:
        return _more_like(served, search, request.like, request.unlike, request.k)
    if request.keys == []:
        return SimilarBatchReply(results=[], warnings=served.time_warnings())
    if request.example is None:
        queries = _stored_queries(served, search, request.keys or [request.key], read=request.explain)
    else:
        queries = _Queries.of(served, read_inline(served, [request.example], ["example"]))
    found, gaps = search.nearest(queries.side, queries.keys, request.k)
    lists = _neighbors(served, search.searched, found, gaps)
    if request.explain:
        assert queries.batch is not None
        chosen = np.unique(found[found >= 0])
        theirs = read_part(served, search.searched, chosen)
        for n, neighbors in enumerate(lists):
            near = theirs.take(chosen.searchsorted(found[n, : len(neighbors)]))
            _explain(served, search, queries.batch.take(indices([n])), near, neighbors)
    if request.keys is None:
        return SimilarReply(neighbors=lists[0], warnings=queries.warnings)
    results = [Neighborhood(key=shown_key(key), neighbors=each) for key, each in zip(queries.keys, lists, strict=True)]
    return SimilarBatchReply(results=results, warnings=queries.warnings)


def _stored_queries(served: ServedModel, search: Search, requested: Sequence[Any], *, read: bool = False) -> _Queries:
    """Examples that are among those searched are encoded already. They are `read` only if there is more to say."""
    keys = canonical_keys(served.root, requested)
    if not read and served.model.plan.future is None:
        positions = search.searched.last(keys)
        if positions.min() >= 0 and not search.encoded.unseen[positions].any():
            return _Queries(Side(search.anchors.rows, search.anchors.chosen[positions]), keys, [], None)
    return _Queries.of(served, read_keys(served, requested))


def _check_count(count: int, most: int, remedy: str) -> None:
    if count > most:
        raise TooLarge(f"{count:,} neighbours are over the limit of {most:,}. {remedy}", code="too_many_neighbors")


def _more_like(served: ServedModel, search: Search, like: list[Key], unlike: list[Key], k: int) -> SimilarReply:
    liked, disliked = (list(dict.fromkeys(canonical_keys(served.root, keys))) for keys in (like, unlike))
    for key in [*filter(set(disliked).__contains__, liked)][:1]:
        detail = f"The key {shown_key(key)!r} is in both `like` and `unlike`. Leave it out of one."
        raise InvalidInput(detail, code="invalid_value", key=shown_key(key))
    queries = _stored_queries(served, search, [*liked, *disliked])
    found, gaps, closest = search.nearest_together(queries.side, queries.keys, len(liked), k)
    (neighbors,) = _neighbors(served, search.searched, found[None], gaps[None])
    for neighbor, position in zip(neighbors, closest.tolist(), strict=True):
        neighbor.closest = shown_key(queries.keys[position])
    return SimilarReply(neighbors=neighbors, warnings=queries.warnings)


def _neighbors(served: ServedModel, searched: Roster, found: Indices, gaps: Singles) -> list[list[Neighbor]]:
    """Return the neighbours of each query. An example's row is read once, however many it is near."""
    chosen = np.unique(found[found >= 0])
    known: dict[int, dict[str, Any]] = {}
    for p, key, row in zip(chosen.tolist(), searched.keys_at(chosen), rows_at(served, searched, chosen), strict=True):
        known[p] = {"key": shown_key(key), "row": row}
        if searched.cutoffs is not None and searched.actuals is not None:
            known[p] |= {"at": shown_time(searched.cutoffs[p]), "label": searched.actuals[p].as_py()}
    return [
        [Neighbor(**known[p], distance=gap, similarity=1 - gap) for p, gap in zip(*pair, strict=True) if p >= 0]
        for pair in zip(found.tolist(), gaps.tolist(), strict=True)
    ]


def _explain(served: ServedModel, search: Search, query: Batch, theirs: Batch, neighbors: list[Neighbor]) -> None:
    if not neighbors:
        return
    measure, matcher = served.model.measure, served.model.matcher
    anchors = measure.anchor(theirs.examples.encoded(measure.encoder))
    parts = parts_of(served, search.measure, query, theirs, anchors)
    matching = search.measure if matcher is None else matcher.reweighted(matcher.encoder.weights(search.rules))
    sides = anchors if matcher is None else theirs.examples.side(matcher.encoder)
    for n, neighbor in enumerate(neighbors):
        neighbor.parts, neighbor.matches = parts[n], matches_of(matching, query, theirs, sides[indices([n])])


def export_neighbors(
    served: ServedModel, file: IO[bytes], form: Format, *, k: int, where: Sequence[Condition] = ()
) -> list[Notice]:
    """Write a line for each neighbour of each row, as `similar` gives them. Returns the warnings."""
    _check_count(served.root.rows * min(k, served.root.rows), MOST_EXPORTED, "Ask for a smaller `k`.")
    if not where:
        check_table(served)
    search, rows = Search.of(served, where), roster_of(served)
    search.check(len(rows))
    searched, names = search.searched, [column.name for column in served.root.key_columns]
    ours, theirs, strange = rows.key_columns, searched.key_columns, [indices([])]
    extras = {f"_neighbor_{name}": keys for name, keys in zip(names, theirs, strict=True)}
    if searched.cutoffs is not None and searched.actuals is not None:
        extras |= {"_at": pa.array(searched.cutoffs, pa.timestamp("us")), "_label": searched.actuals}
    names += [*extras, "_rank", "_distance", "_similarity"]

    def lines(positions: Indices, found: Indices, gaps: Singles) -> pa.RecordBatch:
        queries, ranks = np.nonzero(found >= 0)
        distance = gaps[queries, ranks].astype(np.float64)
        columns = [keys.take(positions[queries]) for keys in ours]
        columns += [*(each.take(found[queries, ranks]) for each in extras.values()), ranks + 1, distance, 1 - distance]
        return pa.record_batch(columns, names)

    def batches() -> Iterator[pa.RecordBatch]:
        for positions, batch in over_blocks(served, rows, np.arange(len(rows)), lambda _, read: read):
            side = batch.examples.side(search.measure.encoder)
            strange.append(positions[served.levels.holders(batch.examples)])
            for block in blocks(len(batch), _EXPORTED_AT_ONCE // k):
                yield lines(positions[block], *search.nearest(side[block], batch.keys[block], k))

    schema = lines(indices([]), np.zeros((0, 0), np.int64), np.zeros((0, 0), np.float32)).schema
    write_rows(pa.RecordBatchReader.from_batches(schema, batches()), names, file, form)
    return [*served.time_warnings(), *level_warnings(served, rows, np.concatenate(strange))]


def distances(served: ServedModel, request: DistancesRequest) -> DistancesReply:
    """Measure each row of `a` against each row of `b`."""
    count = len(request.a)
    if count * len(request.b) > MOST_DISTANCES:
        raise TooLarge(
            f"{count:,} × {len(request.b):,} distances are over the limit of {MOST_DISTANCES:,}. Ask in parts.",
            code="too_many_distances",
        )
    served = served.at(request.at)
    batch = read_keys(served, [*request.a, *request.b])
    measure, examples = served.model.measure, batch.examples
    rows = examples.encoded(measure.encoder)
    anchors = measure.anchor(rows.take(np.arange(count, len(rows))))
    matrix = measure.between(anchors, examples.side(measure.encoder)[:count]).T.astype(np.float64)
    return DistancesReply(
        distances=matrix.tolist(), similarities=(1 - matrix).tolist(), warnings=served.warnings(batch)
    )
