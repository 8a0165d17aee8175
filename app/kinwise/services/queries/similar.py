"""Similar rows, and distances between rows."""

import numpy as np

from kinwise.engine.arrays import Flags, Indices, indices
from kinwise.engine.measures.measure import nearest
from kinwise.engine.measures.pruning import Pruner
from kinwise.errors import TooLarge
from kinwise.examples.parameters import check_weights
from kinwise.services.queries.explanations import check_explainable
from kinwise.services.queries.resemblance import matches_of, parts_of
from kinwise.services.queries.serving.batch import Batch
from kinwise.services.queries.serving.reader import read_inline, read_keys, read_searched
from kinwise.services.queries.serving.served_model import ServedModel, shown_key
from kinwise.services.queries.serving.stored_rows import passing, rows_at
from kinwise.tables.keys import canonical_keys
from kinwise.tables.times import shown_time
from kinwise_schemas.explanations import MOST_EXPLAINED_NEIGHBORS
from kinwise_schemas.similar import DistancesReply, DistancesRequest, ExampleKey, Neighbor, SimilarReply, SimilarRequest

# As JSON, with their similarities, that many distances take about 150 MB.
MOST_DISTANCES = 4_000_000


def similar(served: ServedModel, request: SimilarRequest) -> SimilarReply:
    """List the examples nearest to one.

    The neighbours stand on the prototype's side, so each distance is that of `distances` with the query in `a`.
    """
    if request.explain:
        check_explainable(request.k, MOST_EXPLAINED_NEIGHBORS, "neighbours")
    served = served.at(request.at)
    measure, searched = served.model.measure, read_searched(served)
    anchors = searched.anchors.get(lambda: measure.anchor(searched.examples.encoded(measure.encoder)))
    if rules := served.model.plan.weight_rules(request.weights):
        check_weights(measure.encoder.recipe, measure.encoder.node, rules)
        measure = measure.reweighted(measure.encoder.weights(rules))
    example = request.example
    query = read_keys(served, [request.key]) if example is None else read_inline(served, [example], ["example"])
    allowed = served.comparable(
        query.keys[0], searched.index, searched.cutoffs, passing(served, searched, request.where)
    )
    if request.among is not None:
        allowed &= _among(served, searched, request.among)
    side = query.examples.side(measure.encoder)
    if Pruner.suits(measure, anchors.rows):
        pruner = searched.pruner.get(lambda: Pruner.of(served.model.measure, anchors.rows))
        shortlist = pruner.shortlist(measure, side.rows, allowed, request.k, int(searched.index.last(query.keys)[0]))
    else:
        shortlist = np.flatnonzero(allowed)
    if not len(shortlist):
        return SimilarReply(neighbors=[], warnings=served.warnings(query))
    found, distances = nearest(measure.between, anchors[shortlist], side, min(request.k, len(shortlist)))
    chosen = shortlist[found[0]]
    neighbors = _neighbors(served, searched, chosen, distances[0].tolist())
    if request.explain:
        theirs = searched.take(chosen)
        parts = parts_of(served.model.labels, measure, query, theirs, anchors[chosen])
        matcher = served.model.matcher
        matching = measure if matcher is None else matcher.reweighted(matcher.encoder.weights(rules))
        sides = anchors[chosen] if matcher is None else theirs.examples.side(matcher.encoder)
        for n, neighbor in enumerate(neighbors):
            neighbor.parts, neighbor.matches = parts[n], matches_of(matching, query, theirs, sides[indices([n])])
    return SimilarReply(neighbors=neighbors, warnings=served.warnings(query))


def _among(served: ServedModel, searched: Batch, among: list[ExampleKey]) -> Flags:
    """Return which of the searched examples `among` names."""
    named = np.zeros(len(searched), bool)
    for key, each in zip(canonical_keys(served.root, [each.key for each in among]), among, strict=True):
        span, time = searched.index.span(key), None if each.at is None else served.at(each.at).asked
        named[span] |= time is None or searched.cutoffs is None or searched.cutoffs[span] == time
    return named


def _neighbors(served: ServedModel, searched: Batch, chosen: Indices, distances: list[float]) -> list[Neighbor]:
    neighbors = [
        Neighbor(key=shown_key(searched.keys[p]), distance=distance, similarity=1 - distance, row=row or {})
        for p, distance, row in zip(chosen, distances, rows_at(served, searched, chosen), strict=True)
    ]
    if searched.cutoffs is not None and searched.actuals is not None:
        for neighbor, p in zip(neighbors, chosen, strict=True):
            neighbor.at, neighbor.label = shown_time(searched.cutoffs[p]), searched.actuals[p].as_py()
    return neighbors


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
