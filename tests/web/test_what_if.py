"""What-if on looked-up values and child rows, in a browser."""

import pytest
from playwright.sync_api import expect

from tests.helpers.models import open_shop, sales_model
from tests.web.shop import button


@pytest.mark.thorough
def test_related_rows_are_changed_added_and_removed_and_the_url_remembers(page, site):
    open_shop(site)
    model = sales_model(site, max_depth=2)
    model.train()
    page.goto("/#/models/m/record?key=9")
    after, form = page.get_by_role("region", name="With the changes"), page.get_by_role("dialog")

    button(page, "Change related rows").click()
    page.get_by_role("textbox", name="buyer.age").fill("27")
    button(page, "Predict again").click()
    page.get_by_label("Related rows").select_option("buyer.visit")
    button(page, "Remove visit 3").click()
    for opener, pages in (("Change visit 9", "1"), ("Add a row", "10")):
        button(page, opener).click()
        form.get_by_role("textbox", name="pages").fill(pages)
        button(form, "Predict again").click()
    expect(page.get_by_role("group", name="Changed rows").get_by_role("button")).to_have_count(3)
    with page.expect_response(lambda reply: "edits" in (reply.request.post_data or "")) as answered:
        page.reload()

    path, sent = ["buyer", "visit"], answered.value.request.post_data_json
    assert sent["set"] == {"buyer.age": 27}
    assert sent["edits"] == [
        {"path": path, "key": 3, "remove": True},
        {"path": path, "key": 9, "set": {"pages": 1}},
        {"path": path, "add": {"pages": 10}},
    ]
    expect(after.get_by_role("heading")).to_contain_text(model.predict(**sent)[0]["prediction"])
    expect(page.get_by_role("textbox", name="buyer.age")).to_have_value("27")
    button(page, "Undo: Remove buyer.visit 3").click()
    expect(button(page, "Remove visit 3")).to_be_visible()
    button(page, "Reset").click()
    expect(after).to_be_hidden()
