"""A model's page of runs and their outcomes."""

from playwright.sync_api import expect

from tests.helpers.datasets import Shop, accepted
from tests.helpers.models import csv, one_table


def test_a_run_is_made_judged_plotted_and_deleted(page, site):
    model = one_table(site, csv("id,x,y", [(n, n % 30, ("<b>a</b>", "b")[n > 9] if n < 30 else "") for n in range(45)]))
    model.train()
    runs = page.get_by_role("table", name="Runs")

    page.goto("/#/models/shop/track-record")
    page.get_by_role("button", name="Run now").click()
    expect(runs).to_contain_text("15 awaited")
    accepted(Shop(site).upsert("t", [{"id": 30, "y": "<b>a</b>"}, {"id": 44, "y": "b"}]))
    page.reload()
    expect(runs).to_contain_text("2 of 15")
    expect(page.get_by_role("img", name="Share of “<b>a</b>”, by run")).to_contain_text("Actual")
    with page.expect_download() as saved:
        page.get_by_role("button", name="as CSV").click()
    assert saved.value.path().read_bytes() == model.get("runs/latest/predictions", format="csv").content
    assert page.evaluate("document.documentElement.scrollWidth") <= 1024

    page.get_by_role("button", name="Delete the run at").click()
    page.get_by_role("button", name="Delete the run", exact=True).click()
    expect(page.get_by_text("No run yet")).to_be_visible()
