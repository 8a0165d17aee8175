"""Choosing whom a model is about, and narrowing its list by related rows."""

import pytest
from playwright.sync_api import expect

from tests.helpers.future import open_history
from tests.web.shop import button, choose


@pytest.mark.thorough
def test_the_form_asks_among_recent_buyers(page, site):
    open_history(site)
    page.goto('/#/datasets/shop/train?root=customer&goal=future&path=["invoice"]&algorithm=knn&depth=1&name=m')
    among = page.get_by_role("group", name="Only among")

    choose(among, "Column", "invoice rows…")
    among.get_by_label("In the last days").fill("45")
    among.get_by_text("Count only some invoice rows").click()
    inner = among.get_by_role("group", name="Conditions on invoice")
    choose(inner, "Column", "total")
    choose(inner, "Operator", ">")
    inner.get_by_label("Value").fill("5")
    page.get_by_label("Model name").click()
    about = page.get_by_text("with at least one invoice row (whose total is over 5) in the last 45 days")
    expect(about).to_contain_text("of 24 on 2023-")
    button(page, "Train").click()
    page.wait_for_url("**/models/m")
    expect(about).to_be_visible()

    page.get_by_role("link", name="Predictions", exact=True).click()
    choose(page, "Column", "agent → grade")
    page.get_by_label("Value").fill("8")
    with page.expect_response(lambda reply: "/predictions?" in reply.url and "grade" in reply.url) as narrowed:
        button(page, "Add condition").click()
    assert {item["row"]["agent_id"] for item in narrowed.value.json()["items"]} == {3}
