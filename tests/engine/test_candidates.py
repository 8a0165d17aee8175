"""The summaries that `auto` chooses among, against their definitions."""

from datetime import datetime, timedelta

import numpy as np
import pytest

from kinwise.engine.features.candidates import calendar_parts, set_summaries
from kinwise.engine.features.summaries import describe, values_of
from kinwise.engine.kernels.summaries import count_distinct
from tests.helpers.forests import forest

NAN = float("nan")


def described(table, horizon=None):
    rows = np.arange(table.size)
    return {
        describe(table.node, each).name: values_of(table, each, rows) for each in set_summaries(table, 0, rows, horizon)
    }


@pytest.fixture(scope="module")
def history():
    """Each customer's (age, amount, kind) rows, the oldest first, and the summaries of them."""
    rng = np.random.default_rng(0)
    sets = [
        [(age, rng.normal(50, 30), rng.choice(["sale", "gift", "refund"])) for age in -np.sort(-400 * rng.random(size))]
        for size in rng.integers(0, 25, 60)
    ]
    ages, amounts, kinds = zip(*(row for rows in sets for row in rows), strict=True)
    events = forest(("event",), ages=ages, amount=amounts, kind=list(map(str, kinds)))
    return sets, described(forest(sets=[(list(map(len, sets)), events)]), horizon=45)


def amounts(rows, days=np.inf, kind=None):
    return np.array([amount for age, amount, own in rows if age <= days and kind in (None, own)])


def slope(rows):
    return np.polyfit([-age for age, *_ in rows], amounts(rows), 1)[0] if len(rows) > 1 else NAN


DEFINITIONS = {
    "event.count(last 45d)": lambda rows: len(amounts(rows, 45)),
    "event.sum(amount, last 180d)": lambda rows: amounts(rows, 180).sum(),
    "event.max(amount, last 3 rows)": lambda rows: max(amounts(rows)[-3:], default=NAN),
    "event.distinct(kind, last 90d)": lambda rows: len({kind for age, _, kind in rows if age <= 90}),
    "event.sum(amount where kind=gift, last 90d)": lambda rows: amounts(rows, 90, "gift").sum(),
    "event.days_since(kind=refund)": lambda rows: min((age for age, _, k in rows if k == "refund"), default=NAN),
    "event.days_since(amount below zero)": lambda rows: min((age for age, x, _ in rows if x < 0), default=NAN),
    "event.share_below_zero(amount)": lambda rows: np.sum(amounts(rows) < 0) / max(len(rows), 1),
    "event.trend(amount)": slope,
    "event.count(last 45d) / count(last 90d)": lambda rows: len(amounts(rows, 45)) / (len(amounts(rows, 90)) or NAN),
}


@pytest.mark.parametrize("name", DEFINITIONS)
def test_a_summary_is_what_its_name_says(history, name):
    sets, found = history

    np.testing.assert_allclose(found[name], list(map(DEFINITIONS[name], sets)), atol=1e-6)


def test_rows_below_zero_are_counted_only_where_they_are_few():
    found = described(forest(sets=[([4, 8, 0], forest(("sale",), gain=[-1, *range(1, 12)], swing=[-1, 1] * 6))]))

    assert found["sale.share_below_zero(gain)"].tolist() == [0.25, 0, 0]
    assert "sale.share_below_zero(swing)" not in found


@pytest.mark.parametrize("seed", range(5))
def test_distinct_codes_are_counted_in_ranges_that_slide_jump_or_are_empty(seed):
    rng = np.random.default_rng(seed)
    codes, starts = rng.integers(-1, 9, 200), np.cumsum(rng.integers(-3, 8, 60)).clip(0, 180)
    stops = starts + rng.integers(0, 20, 60)

    expected = [len(set(codes[start:stop]) - {-1}) for start, stop in zip(starts, stops, strict=True)]
    assert count_distinct(codes, starts, stops, 9).tolist() == expected


@pytest.mark.parametrize(
    ("days", "parts"), [(1.5, []), (20, ["hour", "weekday"]), (900, ["hour", "weekday", "day", "month"])]
)
def test_a_time_has_the_calendar_parts_that_come_round(days, parts):
    times = [datetime(1969, 6, 1) + timedelta(hours=round(hours)) for hours in np.linspace(0, 24 * days, 200)]
    table = forest(kinds={"at": "datetime"}, at=[(time - datetime(1970, 1, 1)) / timedelta(1) for time in times])
    rows = np.arange(200)

    found = {each.part: each.values(table, rows).tolist() for each in calendar_parts(table, rows)}

    read = {"weekday": datetime.isoweekday}
    assert found == {part: [read[part](t) if part in read else getattr(t, part) for t in times] for part in parts}
