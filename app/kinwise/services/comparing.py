"""Similar rows, and distances between rows."""

from collections.abc import Sequence

import numpy as np

from kinwise.engine.arrays import Indices, indices
from kinwise.engine.measures import nearest
from kinwise.errors import TooLarge
from kinwise.services.explaining import check_explainable
from kinwise.services.parameters import check_weights
from kinwise.services.resemblance import matches_of, parts_of
from kinwise.services.views import Everyone, View, shown_key
from kinwise.store.filters import table_fields, where_sql
from kinwise.store.roots import keys_in
from kinwise.store.rows import rows_by_key
from kinwise.store.sql import fetch_arrow
from kinwise_schemas.common import Condition
from kinwise_schemas.queries import DistancesReply, DistancesRequest, Neighbor, SimilarReply, SimilarRequest

MOST_DISTANCES = 4_000_000


def similar(view: View, request: SimilarRequest) -> SimilarReply:
    """The neighbours stand on the prototype's side, so each distance is that of `distances` with the query in `a`."""
    if request.explain:
        check_explainable(request.k, "neighbours")
    measure, everyone = view.model.measure, view.everyone()
    if rules := view.model.plan.weight_rules(request.weights):
        check_weights(measure.encoder.recipe, measure.encoder.node, rules)
        measure = measure.reweighted(measure.encoder.weights(rules))
    query = view.by_keys([request.key]) if request.example is None else view.inline([request.example], ["example"])
    candidates = _passing(view, everyone, request.where)
    candidates = candidates[candidates != everyone.positions.get(query.keys[0], -1)]
    if not len(candidates):
        return SimilarReply(neighbors=[])
    side = query.examples.side(measure.encoder)
    found, distances = nearest(measure.between, everyone.anchors[candidates], side, min(request.k, len(candidates)))
    chosen = candidates[found[0]]
    keys = [key for position in chosen if (key := everyone.subjects.keys[position]) is not None]
    rows = rows_by_key(view.snapshot, view.root, keys)
    neighbors = [
        Neighbor(key=shown_key(key), distance=distance, similarity=1 - distance, row=row or {})
        for key, distance, row in zip(keys, distances[0].tolist(), rows, strict=True)
    ]
    if request.explain:
        reasons = parts_of(view, measure, query, chosen), matches_of(view, measure, rules, query, chosen)
        for neighbor, parts, matches in zip(neighbors, *reasons, strict=True):
            neighbor.parts, neighbor.matches = parts, matches
    return SimilarReply(neighbors=neighbors)


def _passing(view: View, everyone: Everyone, where: Sequence[Condition]) -> Indices:
    if not where:
        return everyone.anchors.chosen
    predicate, params = where_sql(where, table_fields(view.root, "t"))
    columns = ", ".join(column.value_sql("t") for column in view.root.key_columns)
    found = fetch_arrow(
        view.tables.cursor, f"SELECT {columns} FROM {view.tables.source(view.root)} t WHERE {predicate}", params
    )
    return np.sort(indices([everyone.positions[key] for key in keys_in(view.root, found) if key in everyone.positions]))


def distances(view: View, request: DistancesRequest) -> DistancesReply:
    count = len(request.a)
    if count * len(request.b) > MOST_DISTANCES:
        raise TooLarge(
            f"{count:,} × {len(request.b):,} distances are over the limit of {MOST_DISTANCES:,}. Ask in parts.",
            code="too_many_distances",
        )
    measure, examples = view.model.measure, view.by_keys([*request.a, *request.b]).examples
    rows = examples.encoded(measure.encoder)
    anchors = measure.anchor(rows.take(np.arange(count, len(rows))))
    matrix = measure.between(anchors, examples.side(measure.encoder)[:count]).T.astype(np.float64)
    return DistancesReply(distances=matrix.tolist(), similarities=(1 - matrix).tolist())
