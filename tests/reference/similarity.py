"""SNN's similarity."""

from itertools import combinations
from math import log
from statistics import fmean

from tests.reference.distance import Distance


class Similarity:
    def __init__(self, data, request):
        self.distance = Distance(data, request)
        self.means = []
        for term in self.distance.terms[None]:
            partials = [self._partial(term, a, b) for a, b in combinations(self.distance.training, 2)]
            present = [partial for partial in partials if partial is not None]
            if present and fmean(present) > 1e-12:
                self.means.append((term, fmean(present)))

    def matrix(self, rows):
        examples = [self.distance.trees.example(row) for row in rows]
        return [[self.between(a, b) for b in examples] for a in examples]

    def between(self, a, b):
        partials = [(self._partial(term, a, b), mean) for term, mean in self.means]
        return fmean(0.5 if partial is None else squash(partial / mean) for partial, mean in partials)

    def _partial(self, term, a, b):
        """None if a value is missing."""
        if term[0].kind == "set":
            return 1 - fmean(self.distance.of(k, x[k], y[k]) for k in term for x, y in [(a, b), (b, a)])
        (column,) = term
        return None if a[column] is None or b[column] is None else self._of_values(column, a[column], b[column])

    def _of_values(self, column, x, y):
        expert, seen = column.spec.get("similarity", {}), self.distance.seen[column]
        if expert.get("overlap"):
            return float(x == y)
        if "pairs" in expert:
            if column.kind == "ordinal":
                x, y = column.spec["levels"][x], column.spec["levels"][y]
            return 1.0 if x == y else next((s for u, v, s in expert["pairs"] if {u, v} == {x, y}), 0.0)
        if column.kind in ("nominal", "boolean"):
            return 1 - seen.count(x) / len(seen) if x == y and x in seen else 0.0
        if column.kind == "ordinal":
            return lin([seen.count(rank) or 0.5 for rank in range(len(column.spec["levels"]))], x, y)
        z = around(x, y, expert["period"]) if "period" in expert else self.distance.of(column, x, y)
        return (1 - z ** expert.get("beta", 1)) ** expert.get("alpha", 1)


def squash(x):
    return x**2 / (x**2 + 1)


def lin(counts, x, y):
    total = sum(counts)
    between = sum(counts[min(x, y) : max(x, y) + 1])
    return 2 * log(between / total) / (log(counts[x] / total) + log(counts[y] / total))


def around(x, y, period):
    gap = abs(x - y) % period
    return min(gap, period - gap) / (period / 2)
