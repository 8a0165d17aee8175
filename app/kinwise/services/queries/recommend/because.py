"""The reasons for the entries of lists."""

import numpy as np

from kinwise.engine.arrays import Indices, blocks
from kinwise.engine.sparse import BLOCK
from kinwise.learn.recommend.evidence import Evidence, Fact
from kinwise.services.queries.serving.served_model import shown_key
from kinwise.services.queries.serving.served_recommender import ServedRecommender
from kinwise_schemas.recommendations import Because


def facts_of(served: ServedRecommender, rows: Indices, items: Indices) -> list[list[Fact]]:
    """For each pair of a row and an item."""
    found: list[list[Fact]] = []
    for part in blocks(len(rows), 4 * BLOCK):
        evidence = Evidence(served.scene, np.unique(rows[part]))
        found += map(evidence.facts, rows[part].tolist(), items[part].tolist())
    return found


def because(served: ServedRecommender, fact: Fact) -> Because:
    ledger = served.ledger
    members, named = (ledger.rows, fact.rows) if len(fact.rows) else (ledger.items, fact.items)
    return Because(
        kind=fact.kind,
        text=served.words.fact(fact, ledger.items),
        count=fact.count,
        of=fact.of,
        days=None if served.cutoff is None else fact.days,
        table=members.table.name if len(named) else None,
        keys=[shown_key(members.keys[position]) for position in named.tolist()],
    )
