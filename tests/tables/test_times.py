"""Arithmetic on times."""

import numpy as np
import pyarrow as pa
import pytest

from kinwise.tables.times import before, earlier_from


def at(*times):
    return np.array(times, "datetime64[us]").astype(np.int64)


@pytest.mark.parametrize(
    ("time", "duration", "expected"),
    [
        ("2024-03-01T05:00", "6h", "2024-02-29T23:00"),
        ("2024-03-01", "2d", "2024-02-28"),
        ("2024-03-01", "2w", "2024-02-16"),
        ("2024-03-31T08:30", "1mo", "2024-02-29T08:30"),
        ("2023-03-31", "1mo", "2023-02-28"),
        ("2024-01-15", "13mo", "2022-12-15"),
        ("1969-12-31T23:00", "1mo", "1969-11-30T23:00"),
        ("0001-01-01", "12mo", "0000-01-01"),
    ],
)
def test_a_duration_before_a_time(time, duration, expected):
    assert before(at(time), duration) == at(expected)


def test_a_date_is_earlier_only_once_its_day_is_over():
    found = earlier_from(at("2024-03-01", "2024-03-01"), pa.chunked_array([[True, False]]))

    assert found.tolist() == at("2024-03-02", "2024-03-01T00:00:00.000001").tolist()
