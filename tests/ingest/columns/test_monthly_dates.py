"""A table by month never shows the order of day and month in any one cell."""

import pytest

from tests.helpers.datasets import Shop
from tests.helpers.models import csv


@pytest.mark.parametrize("pattern", ["{month:02}/01/{year}", "{month}/1/{year}", "01/{month:02}/{year}"])
def test_the_firsts_of_months_are_not_read_as_days_of_january(emptied_client, pattern):
    months = [(year, month) for year in (2022, 2023) for month in range(1, 13)]
    shop = Shop(emptied_client)
    shop.create(t=csv("day,n", [(pattern.format(year=year, month=month), 1) for year, month in months]))

    assert shop.column("t", "day") == [f"{year}-{month:02}-01" for year, month in months]
