"""Similar rows, and distances between rows."""

from collections.abc import Iterator, Sequence
from typing import IO, Any

import numpy as np
import pyarrow as pa

from kinwise.engine.arrays import Indices, Singles, blocks, indices
from kinwise.errors import InvalidInput, TooLarge
from kinwise.exports import Format, write_rows
from kinwise.services.queries.explanations import check_explainable
from kinwise.services.queries.resemblance import matches_of, parts_of
from kinwise.services.queries.search import Search, check_table
from kinwise.services.queries.serving.batch import Batch
from kinwise.services.queries.serving.reader import read_all, read_inline, read_keys
from kinwise.services.queries.serving.served_model import ServedModel, shown_key
from kinwise.services.queries.serving.stored_rows import key_arrays, rows_at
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
        queries = read_keys(served, request.keys or [request.key])
    else:
        queries = read_inline(served, [request.example], ["example"])
    found, gaps = search.nearest(queries, request.k)
    lists = _neighbors(served, search.searched, found, gaps)
    if request.explain:
        for n, neighbors in enumerate(lists):
            _explain(served, search, queries.take(indices([n])), found[n, : len(neighbors)], neighbors)
    if request.keys is None:
        return SimilarReply(neighbors=lists[0], warnings=served.warnings(queries))
    results = [Neighborhood(key=shown_key(key), neighbors=each) for key, each in zip(queries.keys, lists, strict=True)]
    return SimilarBatchReply(results=results, warnings=served.warnings(queries))


def _check_count(count: int, most: int, remedy: str) -> None:
    if count > most:
        raise TooLarge(f"{count:,} neighbours are over the limit of {most:,}. {remedy}", code="too_many_neighbors")


def _more_like(served: ServedModel, search: Search, like: list[Key], unlike: list[Key], k: int) -> SimilarReply:
    liked, disliked = (list(dict.fromkeys(canonical_keys(served.root, keys))) for keys in (like, unlike))
    for key in [*filter(set(disliked).__contains__, liked)][:1]:
        detail = f"The key {shown_key(key)!r} is in both `like` and `unlike`. Leave it out of one."
        raise InvalidInput(detail, code="invalid_value", key=shown_key(key))
    queries = read_keys(served, [*liked, *disliked])
    found, gaps, closest = search.nearest_together(queries, len(liked), k)
    (neighbors,) = _neighbors(served, search.searched, found[None], gaps[None])
    for neighbor, position in zip(neighbors, closest.tolist(), strict=True):
        neighbor.closest = shown_key(queries.keys[position])
    return SimilarReply(neighbors=neighbors, warnings=served.warnings(queries))


def _neighbors(served: ServedModel, searched: Batch, found: Indices, gaps: Singles) -> list[list[Neighbor]]:
    """Return the neighbours of each query. An example's row is read once, however many it is near."""
    chosen = np.unique(found[found >= 0])
    known: dict[int, dict[str, Any]] = {}
    for p, row in zip(chosen.tolist(), rows_at(served, searched, chosen) if len(chosen) else (), strict=True):
        known[p] = {"key": shown_key(searched.keys[p]), "row": row or {}}
        if searched.cutoffs is not None and searched.actuals is not None:
            known[p] |= {"at": shown_time(searched.cutoffs[p]), "label": searched.actuals[p].as_py()}
    return [
        [Neighbor(**known[p], distance=gap, similarity=1 - gap) for p, gap in zip(*pair, strict=True) if p >= 0]
        for pair in zip(found.tolist(), gaps.tolist(), strict=True)
    ]


def _explain(served: ServedModel, search: Search, query: Batch, chosen: Indices, neighbors: list[Neighbor]) -> None:
    if not neighbors:
        return
    theirs, anchors, matcher = search.searched.take(chosen), search.anchors[chosen], served.model.matcher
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
    search, rows = Search.of(served, where), read_all(served)
    search.check(len(rows))
    searched, names = search.searched, [column.name for column in served.root.key_columns]
    ours, theirs = (key_arrays(served, batch) for batch in (rows, searched))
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
        for block in blocks(len(rows), _EXPORTED_AT_ONCE // k):
            positions = np.arange(block.start, block.stop)
            yield lines(positions, *search.nearest(rows.take(positions), k))

    schema = lines(indices([]), np.zeros((0, 0), np.int64), np.zeros((0, 0), np.float32)).schema
    write_rows(pa.RecordBatchReader.from_batches(schema, batches()), names, file, form)
    return served.warnings(rows)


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
