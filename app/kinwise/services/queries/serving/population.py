"""Who is in a ready model's population, found without reading a single input."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from kinwise.engine.arrays import Indices
from kinwise.examples.conditions.population import numbers_in, population_of
from kinwise.examples.fetch.roots import keys_in
from kinwise.services.queries.serving.reader import population_roots
from kinwise.services.queries.serving.served_model import ServedModel
from kinwise.services.queries.serving.served_recommender import ServedRecommender
from kinwise.tables.filters import parted
from kinwise.tables.keys import Key
from kinwise.tables.rows import numbers_passing
from kinwise_schemas.common import Condition


def population_at(served: ServedModel | ServedRecommender, at: str | None = None) -> list[Key]:
    """Return the keys of the rows that a model is about at a time: those that `predictions` or `recommendations` lists.

    By default the time is the data's end. Under `as_of`, each row is judged at its own, and there is no `at`.
    """
    served = served.at(at)
    if isinstance(served, ServedRecommender):
        return [served.ledger.rows.keys[row] for row in np.flatnonzero(served.ledger.rows_at(served.cutoff))]
    return keys_in(served.root, population_roots(served))


def listed_numbers(served: ServedModel, where: Sequence[Condition]) -> Indices | None:
    """Return the numbers of the population's rows that pass `where`, or None if nothing narrows the table."""
    plan, (own, related) = served.model.plan, parted(where)
    sieves = [population_of(plan)] * bool(plan.where) + ([served.sieve(related)] if related else [])
    found = [numbers_in(served.tables, sieve, served.cutoff if plan.future else None) for sieve in sieves]
    found += [numbers_passing(served.snapshot, served.root, own)] if own else []
    return reduce(np.intersect1d, found) if found else None
