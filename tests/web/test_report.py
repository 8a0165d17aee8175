"""A model's report, from its button to the page that its reader opens."""

from playwright.sync_api import expect

from tests.helpers.models import open_shop, sales_model


def test_a_report_is_downloaded_without_rows_and_fits_a_phone(page, site):
    open_shop(site)
    sales_model(site, "risk").train()
    page.goto("/#/models/risk")
    page.get_by_role("button", name="Report", exact=True).click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("holds real rows")
    dialog.get_by_label("Compare groups by").fill("buyer.town, price")
    dialog.get_by_label("Contents").select_option("figures")
    with page.expect_download() as saved:
        dialog.get_by_role("button", name="Download the report").click()

    page.set_viewport_size({"width": 320, "height": 640})
    page.set_content(saved.value.path().read_text("utf-8"))
    assert saved.value.suggested_filename == "risk-report.html"
    expect(page.locator("header")).to_contain_text("holds no rows")
    expect(page.locator("#groups h3")).to_have_text(["By buyer town", "By price"])
    assert page.evaluate("document.documentElement.scrollWidth") == 320
