"""Similar rows, and distances between rows."""

import numpy as np

from kinwise.engine.arrays import Flags, Indices
from kinwise.engine.data.rows import Rows
from kinwise.engine.measures.measure import Measure, nearest
from kinwise.engine.measures.sieve import Sieve
from kinwise.errors import TooLarge
from kinwise.examples.parameters import check_weights
from kinwise.services.queries.explanations import check_explainable
from kinwise.services.queries.resemblance import matches_of, parts_of
from kinwise.services.queries.views.view import View, shown_key
from kinwise.tables.keys import Key, canonical_keys
from kinwise.tables.times import shown_time
from kinwise_schemas.queries import Candidate, DistancesReply, DistancesRequest, Neighbor, SimilarReply, SimilarRequest

MOST_DISTANCES = 4_000_000


def similar(view: View, request: SimilarRequest) -> SimilarReply:
    """The neighbours stand on the prototype's side, so each distance is that of `distances` with the query in `a`."""
    if request.explain:
        check_explainable(request.k, "neighbours")
    view = view.at(request.at)
    measure, everyone = view.model.measure, view.neighbours()
    if rules := view.model.plan.weight_rules(request.weights):
        check_weights(measure.encoder.recipe, measure.encoder.node, rules)
        measure = measure.reweighted(measure.encoder.weights(rules))
    query = view.by_keys([request.key]) if request.example is None else view.inline([request.example], ["example"])
    side = query.examples.side(measure.encoder)
    candidates = _candidates(view, request, measure, side.rows, query.keys[0])
    if not len(candidates):
        return SimilarReply(neighbors=[], warnings=view.warnings(query))
    found, distances = nearest(measure.between, everyone.anchors[candidates], side, min(request.k, len(candidates)))
    chosen = candidates[found[0]]
    rows = everyone.rows.shown(view.snapshot, chosen)
    neighbors = [
        Neighbor(key=shown_key(everyone.subjects.keys[p]), distance=distance, similarity=1 - distance, row=row or {})
        for p, distance, row in zip(chosen, distances[0].tolist(), rows, strict=True)
    ]
    if everyone.outcomes is not None and (times := everyone.subjects.reached.as_of) is not None:
        for neighbor, p in zip(neighbors, chosen, strict=True):
            neighbor.at, neighbor.label = shown_time(times[p]), everyone.outcomes[p].as_py()
    if request.explain:
        reasons = parts_of(view, measure, query, chosen), matches_of(view, measure, rules, query, chosen)
        for neighbor, parts, matches in zip(neighbors, *reasons, strict=True):
            neighbor.parts, neighbor.matches = parts, matches
    return SimilarReply(neighbors=neighbors, warnings=view.warnings(query))


def _candidates(view: View, request: SimilarRequest, measure: Measure, query: Rows, key: Key | None) -> Indices:
    """In order, the positions of rows that pass `where` and `among`, and may be among the nearest."""
    everyone = view.neighbours()
    rows, own = everyone.anchors.rows, everyone.positions.get(key, -1)
    passing = view.may_neighbour(key, everyone.rows.passing(view.snapshot, request.where))
    if request.among is not None:
        passing = passing & _named(view, request.among)
    if Sieve.suits(measure, rows):
        sieve = everyone.sieve.get(lambda: Sieve.of(view.model.measure, rows))
        return sieve.shortlist(measure, query, passing, request.k, own)
    positions = np.flatnonzero(passing)
    return positions[positions != own]


def _named(view: View, among: list[Candidate]) -> Flags:
    named = np.zeros(len(view.neighbours().subjects.keys), bool)
    for key, each in zip(canonical_keys(view.root, [each.key for each in among]), among, strict=True):
        named[view.neighbour_positions(key, each.at)] = True
    return named


def distances(view: View, request: DistancesRequest) -> DistancesReply:
    count = len(request.a)
    if count * len(request.b) > MOST_DISTANCES:
        raise TooLarge(
            f"{count:,} × {len(request.b):,} distances are over the limit of {MOST_DISTANCES:,}. Ask in parts.",
            code="too_many_distances",
        )
    view = view.at(request.at)
    subjects = view.by_keys([*request.a, *request.b])
    measure, examples = view.model.measure, subjects.examples
    rows = examples.encoded(measure.encoder)
    anchors = measure.anchor(rows.take(np.arange(count, len(rows))))
    matrix = measure.between(anchors, examples.side(measure.encoder)[:count]).T.astype(np.float64)
    return DistancesReply(
        distances=matrix.tolist(), similarities=(1 - matrix).tolist(), warnings=view.warnings(subjects)
    )
