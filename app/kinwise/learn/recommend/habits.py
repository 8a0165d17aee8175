"""What the events say of each row, each item, and each pair of them that has met."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from kinwise.engine.arrays import Floats, Indices, offsets_of
from kinwise.engine.sparse import Sparse, filled
from kinwise.learn.recommend.past import Pace, Past

Columns = dict[str, Floats]

_VISITS_IN_A_UNIT = 30  # A row's events within such a part of the unit are one visit, as the lines of a basket are.
_HALF_LIVES = {"short": 1 / 3, "medium": 1.5, "long": 6.0}  # In units.
_SPANS = {"quarter": 0.25, "unit": 1.0, "three units": 3.0}
_NOW = 0.25  # The half-life, in units, by which an item is selling now.
_YEAR = 365.0
_DOUBT = 5  # A rate is shrunk as if this many more rows had been counted.


def ratio(above: ArrayLike, below: ArrayLike) -> Floats:
    """NaN where `below` is 0."""
    return np.asarray(above) / np.where(np.equal(below, 0), np.nan, below)


class Habits:
    """`had` has an entry for each pair, with its number of events. Arrays of pairs are in the order of its entries."""

    def __init__(self, past: Past, pace: Pace) -> None:
        self.past, self.pace = past, pace
        begins = np.diff(past.who * len(past.items) + past.what, prepend=-1) != 0
        self._pair, self._firsts = np.cumsum(begins) - 1, np.flatnonzero(begins)
        self.who, self.what = past.who[self._firsts], past.what[self._firsts]
        self.events = np.bincount(self._pair)
        self._lasts = self._firsts + self.events - 1
        self.since_first, self.since_last = past.ages[self._firsts], past.ages[self._lasts]
        offsets = offsets_of(np.bincount(self.who, minlength=len(past.rows)))
        self.had = csr_array((self.events.astype(np.float32), self.what, offsets), (len(past.rows), len(past.items)))

    def weighted(self, weights: ArrayLike) -> Sparse:
        return filled(self.had, weights)

    def by_row(self, weights: ArrayLike = 1.0) -> Floats:
        return _sums(self.who, weights, len(self.past.rows))

    def by_item(self, weights: ArrayLike = 1.0) -> Floats:
        return _sums(self.what, weights, len(self.past.items))

    def by_pair(self, weights: ArrayLike) -> Floats:
        """Sums of the events' weights."""
        return _sums(self._pair, weights, len(self.who))

    def freshness(self, units: float) -> Floats:
        """For each pair: 1 if it met just now, 1/2 if so many units ago, and never 0."""
        return 1 / (1 + self.since_last / (units * self.pace.unit))

    @cached_property
    def takers(self) -> Floats:
        """The rows that ever had each item."""
        return self.by_item()

    @cached_property
    def recent_takers(self) -> Floats:
        """Those that had it in the last window."""
        return self.by_item(self.since_last <= self.pace.window)

    @cached_property
    def popularity(self) -> Floats:
        """Positive for every item, and the larger the more rows had it lately."""
        return self.by_item(self.freshness(1) ** 3) + 1e-9

    @cached_property
    def _visits(self) -> tuple[Indices, Indices]:
        """Each event's visit, and where each row's visits start. They are numbered by row, and then by time."""
        slots = (self.past.ages * (_VISITS_IN_A_UNIT / self.pace.unit)).astype(np.int64)
        span = int(slots.max(initial=0)) + 1
        found, visits = np.unique(self.past.who * span + (span - 1 - slots), return_inverse=True)
        return visits, offsets_of(np.bincount(found // span, minlength=len(self.past.rows)))

    @cached_property
    def _anew(self) -> Floats:
        """1 for the first event of a pair in a visit, else 0."""
        return ((np.diff(self._visits[0], prepend=-1) != 0) | (np.diff(self._pair, prepend=-1) != 0)).astype(float)

    @cached_property
    def _a_year_ago(self) -> Floats:
        """Whether each pair met in the coming window of the year before; NaN if the events began after that."""
        ages = self.past.ages
        if ages.max(initial=0) < _YEAR:
            return np.full(len(self.who), np.nan)
        return np.sign(self.by_pair((ages <= _YEAR) & (ages > _YEAR - self.pace.window)))

    @cached_property
    def of_pairs(self) -> Columns:
        (visit, starts), ages = self._visits, self.past.ages / self.pace.unit
        visits, ends = self.by_pair(self._anew), starts[self.who + 1]
        interval = ratio(self.since_first - self.since_last, visits - 1)
        decayed = {name: self.by_pair(self._anew * 0.5 ** (ages / half)) for name, half in _HALF_LIVES.items()}
        visit_ages = np.zeros(starts[-1])
        visit_ages[visit] = ages
        owners = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        all_decayed = _sums(owners, 0.5 ** (visit_ages / _HALF_LIVES["medium"]), len(self.past.rows))
        columns = {
            "events": self.events,
            "visits": visits,
            "since last": self.since_last,
            "since first": self.since_first,
            "interval": interval,
            "overdue": ratio(self.since_last + self.pace.window / 2, interval),
            "share of visits": visits / (np.diff(starts)[self.who] + 1),
            "share of visits since first": visits / (ends - visit[self._firsts] + 1),
            "share of recent visits": decayed["medium"] / (all_decayed[self.who] + 0.5),
            "visits since last": ends - visit[self._lasts] - 1,
            "a year ago": self._a_year_ago,
        }
        for name, values in decayed.items():
            best = -_least(self.who, -values, len(self.past.rows))[self.who]
            columns |= {f"{name} memory": values, f"{name} memory beside the best": ratio(values, best)}
        # An old habit counts for little if the item's season is over.
        now, then = (self.by_item(self.by_pair(0.5 ** (ages / half))) / half for half in (_NOW, _HALF_LIVES["long"]))
        columns["habit by trend"] = columns["share of recent visits"] * np.sqrt((now + 0.1) / (then + 0.1))[self.what]
        for name, values in self.past.numbers.items():
            columns[f"mean {name}"] = mean = _means(self._pair, values, len(self.who))
            columns[f"relative {name}"] = ratio(mean, _means(self.who, mean, len(self.past.rows))[self.who])
        return columns

    @cached_property
    def of_rows(self) -> Columns:
        past, count, unit = self.past, len(self.past.rows), self.pace.unit
        visits, items = np.diff(self._visits[1]), self.by_row()
        since_last, since_first = _least(self.who, self.since_last, count), -_least(self.who, -self.since_first, count)
        interval, chosen = ratio(since_first - since_last, visits - 1), _sums(past.who, self._anew, count)
        lately = self.by_row(self.since_last <= self.pace.window)
        columns = {
            "events": self.by_row(self.events),
            "recent events": _sums(past.who, past.ages <= self.pace.window, count),
            "visits": visits,
            "items": items,
            "recent items": lately,
            "fresh items": self.by_row(0.5 ** (self.since_last / (_HALF_LIVES["medium"] * unit))),
            "since last": since_last,
            "since first": since_first,
            "interval": interval,
            "overdue": ratio(since_last + self.pace.window / 2, interval),
            "items in a visit": ratio(chosen, visits),
            "repeats": 1 - ratio(items, chosen),
            "recent repeats": 1 - ratio(self.by_row(self.since_first <= self.pace.window), lately),
            "mainstream": ratio(self.by_row(self.takers[self.what]), items * np.count_nonzero(items)),
        }
        columns |= {f"mean {name}": _means(past.who, values, count) for name, values in past.numbers.items()}
        return columns | {f"column {name}": values for name, values in past.rows.numbers.items()}

    @cached_property
    def of_items(self) -> Columns:
        """Popularity is a share of the rows that were active, so that it means the same as a business grows."""
        past, count, unit = self.past, len(self.past.items), self.pace.unit

        def share(met: ArrayLike) -> Floats:
            return self.by_item(met) / (np.count_nonzero(self.by_row(met)) + _DOUBT)

        columns = {f"share in a {name}": share(self.since_last <= span * unit) for name, span in _SPANS.items()}
        quarter, whole, three = columns.values()
        floor = 1 / (np.count_nonzero(self.by_row()) + _DOUBT)
        then = (past.ages > _YEAR) & (past.ages <= _YEAR + unit)
        columns |= {
            "share ever": share(1.0),
            "short trend": (quarter + floor) / (whole + floor),
            "long trend": (whole + floor) / (three + floor),
            "share of first takers": share(self.since_first <= unit),
            "share a year ago": share(self._a_year_ago),
            "rise a year ago": (share(self._a_year_ago) + floor) / (share(self.by_pair(then) > 0) + floor),
            "repeats": self.by_item(self.of_pairs["visits"] > 1) / (self.takers + _DOUBT),
            "recent repeats": self.by_item((self.since_last <= unit) & (self.since_first > unit))
            / (self.by_item(self.since_first > unit) + _DOUBT),
            "interval": _means(self.what, self.of_pairs["interval"], count),
            "since last": _least(self.what, self.since_last, count),
            "since first": -_least(self.what, -self.since_first, count),
        }
        columns |= {f"mean {name}": _means(past.what, values, count) for name, values in past.numbers.items()}
        return columns | {f"column {name}": values for name, values in past.items.numbers.items()}

    @cached_property
    def usual_numbers(self) -> Columns:
        """For each of the items' numbers, its mean over each row's items."""
        numbers, count = self.past.items.numbers, len(self.past.rows)
        return {name: _means(self.who, values[self.what], count) for name, values in numbers.items()}


def _sums(groups: Indices, weights: ArrayLike, count: int) -> Floats:
    return np.bincount(groups, np.broadcast_to(np.asarray(weights, float), len(groups)), count).astype(float)


def _means(groups: Indices, values: Floats, count: int) -> Floats:
    there = np.isfinite(values)
    return ratio(_sums(groups[there], values[there], count), _sums(groups[there], 1.0, count))


def _least(groups: Indices, values: Floats, count: int) -> Floats:
    least = np.full(count, np.inf)
    np.minimum.at(least, groups, values)
    return np.where(np.isinf(least), np.nan, least)
