"""The best items for rows, and the likeliest rows for items."""

from collections.abc import Iterator

import numpy as np

from kinwise.engine.arrays import Indices, blocks
from kinwise.errors import TooLarge
from kinwise.examples.choices.ledger import Members
from kinwise.learn.recommend.ranker import Lists
from kinwise.services.paging import next_cursor, offset_of
from kinwise.services.queries.recommend.because import because, facts_of
from kinwise.services.queries.serving.served_model import shown_key
from kinwise.services.queries.serving.served_recommender import ServedRecommender
from kinwise.tables.rows import rows_by_key
from kinwise_schemas.common import Notice
from kinwise_schemas.recommendations import (
    MOST_ENTRIES,
    MOST_EXPLAINED_ENTRIES,
    Audience,
    AudienceReply,
    AudienceRequest,
    Listed,
    ListOptions,
    Recommendation,
    RecommendationPage,
    RecommendReply,
    RecommendRequest,
)

_ITEMS_AT_ONCE = 200  # Each has over a thousand candidates.


def recommend(served: ServedRecommender, request: RecommendRequest) -> RecommendReply:
    _check_size(len(request.keys), request)
    served = served.at(request.at)
    rows = served.ledger.rows.find(request.keys)
    warnings = [*served.time_warnings(), *_not_yet(served, served.ledger.rows, rows), *served.outside_warnings(rows)]
    return RecommendReply(recommendations=_recommendations(served, rows, request), at=served.time, warnings=warnings)


def page_recommendations(
    served: ServedRecommender, options: ListOptions, limit: int, cursor: str | None
) -> RecommendationPage:
    """One page of the root's rows, in order of key, each with its list."""
    served, offset = served.at(options.at), offset_of(cursor)
    rows = np.flatnonzero(served.ledger.rows_at(served.cutoff))
    _check_size(len(page := rows[offset : offset + limit]), options)
    return RecommendationPage(
        items=_recommendations(served, page, options),
        total=len(rows),
        next=next_cursor(offset, limit, len(rows)),
        at=served.time,
        warnings=served.time_warnings(),
    )


def audience(served: ServedRecommender, request: AudienceRequest) -> AudienceReply:
    _check_size(len(request.keys), request)
    served = served.at(request.at)
    ledger, scene, new_only = served.ledger, served.scene, _new_only(served, request)
    asked = ledger.items.find(request.keys)
    items = np.unique(asked[ledger.items.existing(served.cutoff)[asked]])
    allowed = scene.past.rows.known & ledger.rows_at(served.cutoff) & served.passing(ledger.rows, request.where)
    found: dict[int, list[Listed]] = {}
    for some in (items[part] for part in blocks(len(items), _ITEMS_AT_ONCE)):
        lists = served.model.ranker.rows_for(scene, some, allowed, request.k, new_only=new_only)
        owners = some[lists.owners]
        found |= _by_owner(served, ledger.rows, lists, owners, (lists.chosen, owners) if request.explain else None)
    audiences = [Audience(key=shown_key(ledger.items.keys[item]), rows=found.get(item, [])) for item in asked.tolist()]
    warnings = [*served.time_warnings(), *_not_yet(served, ledger.items, asked)]
    return AudienceReply(audiences=audiences, at=served.time, warnings=warnings)


def lists_of(served: ServedRecommender, rows: Indices, options: ListOptions) -> Iterator[Lists]:
    """The rows' lists, some at a time. The tables are read before the first."""
    allowed = served.scene.past.items.known & served.passing(served.ledger.items, options.where)
    return served.model.ranker.items_for(served.scene, rows, allowed, options.k, new_only=_new_only(served, options))


def _recommendations(served: ServedRecommender, asked: Indices, options: ListOptions) -> list[Recommendation]:
    ledger, found = served.ledger, dict[int, list[Listed]]()
    rows = np.unique(asked[ledger.rows.existing(served.cutoff)[asked]])
    for lists in lists_of(served, rows, options):
        owners = rows[lists.owners]
        found |= _by_owner(served, ledger.items, lists, owners, (owners, lists.chosen) if options.explain else None)
    return [Recommendation(key=shown_key(ledger.rows.keys[row]), items=found.get(row, [])) for row in asked.tolist()]


def _by_owner(
    served: ServedRecommender, listed: Members, lists: Lists, owners: Indices, explained: tuple[Indices, Indices] | None
) -> dict[int, list[Listed]]:
    """The entries as replies give them. To be `explained`, they come as their rows and their items."""
    distinct, places = np.unique(lists.chosen, return_inverse=True)
    keys = [listed.keys[position] for position in distinct.tolist()]
    columns, facts = rows_by_key(served.snapshot, listed.table, keys), explained and facts_of(served, *explained)
    found: dict[int, list[Listed]] = {}
    for n, (owner, place) in enumerate(zip(owners.tolist(), places.tolist(), strict=True)):
        entry = Listed(
            key=shown_key(keys[place]),
            score=lists.scores[n],
            seen=bool(lists.seen[n]),
            because=[because(served, fact) for fact in facts[n]] if facts else None,
            row=columns[place] or {},
        )
        found.setdefault(owner, []).append(entry)
    return found


def _new_only(served: ServedRecommender, options: ListOptions) -> bool:
    return served.model.ranker.fills_links if options.new_only is None else options.new_only


def _not_yet(served: ServedRecommender, members: Members, asked: Indices) -> Iterator[Notice]:
    if len(later := asked[~members.existing(served.cutoff)[asked]]):
        yield Notice(
            code="not_yet",
            detail=f"At {served.time}, {len(later):,} of the rows of {members.table.name!r} that were asked about did "
            f"not exist, such as {shown_key(members.keys[later[0]])!r}, so they have empty lists. Give a later `at`.",
        )


def _check_size(lists: int, options: ListOptions) -> None:
    most = MOST_EXPLAINED_ENTRIES if options.explain else MOST_ENTRIES
    if lists * options.k > most:
        raise TooLarge(
            f"{lists:,} lists of {options.k:,} make more than the {most:,} entries that one reply "
            f"{'explains' if options.explain else 'holds'}. Ask for fewer, or for all rows as a file: "
            "GET /v1/models/{name}/recommendations?format=csv.",
            code="too_many_rows",
        )
