"""From the training form to a row's list, and on to an item's."""

import pytest
from playwright.sync_api import expect

from tests.helpers import baskets
from tests.web.shop import button, choose, fits


@pytest.mark.thorough
def test_a_recommender_is_trained_judged_and_asked(page, site):
    baskets.open_baskets(site, baskets.tables(customers=30, days=130))
    model = baskets.recommender(site, "next")
    page.goto("/#/datasets/shop/train?goal=future&root=customer&within=30d&name=next")

    choose(page, "Ask", "Which items: recommendations")
    choose(page, "Items", "order → line → product")
    expect(page.get_by_text("For each customer: which product will it have in the next 30 days?")).to_be_visible()
    button(page, "Train").click()
    expect(page.get_by_role("table", name="Scores")).to_contain_text("Own most chosen")
    expect(page.get_by_role("group", name="MAP at 10")).to_contain_text(f"{model.describe()['metrics']['map']:.1%}")
    assert fits(page)

    page.get_by_role("link", name="See the recommendations").click()
    page.get_by_label("Only new ones").check()
    listed = baskets.keys_in(model.lists([1], new_only=True)[0])
    links = page.get_by_role("table", name="List").get_by_role("rowheader").get_by_role("link")
    expect(links).to_have_text(listed)
    with page.expect_download() as saved:
        button(page, "CSV").click()
    assert saved.value.path().read_text().count(",false") == 300
    assert fits(page)

    links.first.click()
    expect(links).to_have_text(list(map(str, baskets.keys_in(model.audience(listed[0])))))
