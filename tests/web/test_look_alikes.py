"""Duplicates, outliers and look-alikes, in a browser."""

from csv import DictReader

import pytest
from playwright.sync_api import expect

from benchmarks import dirty
from tests.helpers.records import records_model
from tests.web.shop import IMAGE, button, fits


@pytest.fixture(scope="module")
def model(site):
    """30 rows. 30 is a copy of 1 with another note, and 2 has a wild `x3`."""
    rows = [row | {"note": "plain"} for row in dirty.measurements(29)]
    rows = [*rows, rows[0] | {"note": IMAGE}]
    rows[1]["x3"] = 9000
    return records_model(site, "m", [{"id": n} | row for n, row in enumerate(rows, 1)])


def downloaded(page):
    with page.expect_download() as saved:
        button(page, "Download CSV").click()
    return list(DictReader(saved.value.path().read_text().splitlines()))


def test_duplicates_are_marked_and_outliers_are_told(page, model):
    page.goto("/#/models/m/duplicates")
    expect(page.get_by_role("table").get_by_role("link")).to_have_text(["1", "30"])
    expect(page.locator("mark")).to_have_text(["plain", IMAGE])
    assert [line["b_id"] for line in downloaded(page)] == ["30"]
    assert fits(page)

    page.get_by_role("link", name="Outliers").click()
    expect(page.get_by_role("row").nth(1)).to_contain_text("X3 is 9,000")
    button(page, "Next").click()
    keys = [str(item["key"]) for item in model.items("outliers")]
    expect(page.get_by_role("table").get_by_role("link")).to_have_text(keys[20:])


def test_more_like_these_is_refined_and_every_rows_neighbours_are_saved(page, model):
    page.goto("/#/models/m/look-alikes")
    page.get_by_role("textbox", name="A row's id").fill("1")
    button(page, "Like").click()
    button(page, "Unlike 30").click()

    found = [str(each["key"]) for each in model.similar(like=[1], unlike=[30], k=20)]
    expect(page.get_by_role("table").get_by_role("link")).to_have_text(found)
    assert len(downloaded(page)) == 300
    assert fits(page)
