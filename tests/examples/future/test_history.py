"""Which times are strays."""

import numpy as np
import pytest

from kinwise.examples.fetch.hours import Hours, usual_hours
from kinwise.tables.times import DAY

START = 19_000


def strays(days):
    """Of rows dated on these days since 1970, the days that are passed over."""
    distinct, rows = np.unique(days, return_counts=True)
    return distinct[~usual_hours(Hours(distinct * DAY, (distinct + 1) * DAY, rows), 30 * DAY)].tolist()


def record(seed):
    """Steady, growing or seasonal events, from a few dozen to many."""
    rng = np.random.default_rng(seed)
    count, span = rng.choice([40, 300, 20_000]), rng.choice([60, 365, 1100])
    days = (span * rng.random(count) ** rng.choice([1, 0.7])).astype(np.int64)
    return START + (days + days // 90 * 200 if seed % 3 == 0 and span > 90 else days)


@pytest.mark.parametrize("seed", range(40))
def test_exactly_the_planted_strays_are_found(seed):
    days, rng = record(seed), np.random.default_rng([seed, 1])
    late, early = days.max() + rng.integers(3650, 9000, seed % 4), days.min() - rng.integers(3650, 9000, seed // 4 % 3)

    assert strays(days) == []
    assert strays(np.concatenate([days, late, early])) == sorted({*late, *early})


@pytest.mark.parametrize("text", ["9999-12-31", "2999-12-31", "2099-12-31", "1970-01-01", "1900-01-01", "0001-01-01"])
@pytest.mark.parametrize("rows", [1, 100, 5000])
def test_a_placeholder_is_a_stray_however_many_rows_hold_it(text, rows):
    placeholder = np.datetime64(text).astype(np.int64)

    assert strays(np.append(START + np.arange(1000) % 365, [placeholder] * rows)) == [placeholder]


@pytest.mark.parametrize(
    "days",
    [
        pytest.param([0], id="one row"),
        pytest.param([0, 365, 731, 1096, 1461], id="yearly"),
        pytest.param([*range(365), 385], id="a short pause"),
        pytest.param([*range(365), *range(700, 730)], id="events that resume"),
    ],
)
def test_these_are_no_strays(days):
    assert strays(START + np.array(days)) == []
