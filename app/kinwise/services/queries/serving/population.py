"""Who is in a ready model's population, found without reading a single input."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from kinwise.engine.arrays import Indices
from kinwise.examples.conditions.population import numbers_in, population_of
from kinwise.services.queries.serving.served_model import ServedModel
from kinwise.tables.filters import parted
from kinwise.tables.rows import numbers_passing
from kinwise_schemas.common import Condition


def listed_numbers(served: ServedModel, where: Sequence[Condition]) -> Indices | None:
    """Return the numbers of the population's rows that pass `where`, or None if nothing narrows the table."""
    plan, (own, related) = served.model.plan, parted(where)
    sieves = [population_of(plan)] * bool(plan.where) + ([served.sieve(related)] if related else [])
    found = [numbers_in(served.tables, sieve, served.cutoff if plan.future else None) for sieve in sieves]
    found += [numbers_passing(served.snapshot, served.root, own)] if own else []
    return reduce(np.intersect1d, found) if found else None
