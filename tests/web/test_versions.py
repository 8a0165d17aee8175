"""From a retraining that is held back to its promotion, a rollback and a deletion."""

from playwright.sync_api import expect

from tests.helpers.datasets import accepted
from tests.services.models.test_versions import listed, rows, trained
from tests.web.shop import button, fits


def test_a_version_is_held_back_compared_promoted_and_deleted(page, site):
    model, shop = trained(site)
    accepted(shop.upsert("t", rows(range(300), range(150))))
    page.goto("/#/models/shop")

    def confirm(name):
        button(page, name).click()
        page.get_by_role("dialog").get_by_role("button", name=name.split()[0]).first.click()

    confirm("Retrain")
    expect(page.get_by_role("list", name="Jobs")).to_contain_text(
        "held back Version 2 is kept, and version 1 stays live"
    )
    page.get_by_role("link", name="See why").click()
    expect(page.get_by_role("heading", name="Held back: version 2")).to_be_visible()
    expect(page.get_by_role("table", name="Decision")).to_contain_text("Predicted rate")
    accepted(shop.upsert("t", rows(range(300, 340))))
    button(page, "Compare").click()
    expect(page.get_by_text("version 1 has the best log loss")).to_be_visible()
    assert fits(page)

    confirm("Promote version 2")
    confirm("Roll back to version 1")
    confirm("Delete version 2")
    expect(page.get_by_role("table", name="Versions").get_by_role("rowheader")).to_have_text(["1"])
    assert listed(model) == {1: True}
