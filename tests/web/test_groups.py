"""A model's page of groups and worst mistakes."""

from playwright.sync_api import expect

from tests.helpers.datasets import Shop
from tests.helpers.models import Model, condition, csv, keyed, link


def test_groups_lead_through_a_set_and_mistakes_to_a_file(page, site):
    loans = [(n, n % 3 * 9 + n % 17, "good" if n % 3 else "bad") for n in range(48)]
    holders = [(n, n % 48, "owner" if n < 48 else "guarantor", ("<b>f</b>", "m")[n % 4 == 0]) for n in range(60)]
    schema = keyed("loan", "holder", links=[link("holder", "loan_id", "loan")])
    Shop(site).create(schema, loan=csv("id,amount,status", loans), holder=csv("id,loan_id,role,sex", holders))
    model = Model(site, root="loan", target="status", ignore=["holder"])
    model.train()
    groups = page.get_by_role("table", name="Groups").get_by_role("rowheader")

    page.goto("/#/models/m/groups")
    page.get_by_label("Cut at").fill("10, 20")
    page.get_by_role("button", name="Cut", exact=True).click()
    expect(groups).to_have_text(["All rows", "under 10", "10 to under 20", "20 or more"])
    page.get_by_label("Group by").select_option("holder.sex")
    page.get_by_role("button", name="Use holder.role = owner").click()
    expect(groups).to_have_text(["All rows", "<b>f</b>", "m"])

    worst = model.items("held-out", condition("_correct", "=", False), sort="-_error")[0]
    expect(page.get_by_role("table", name="Worst mistakes").get_by_role("link").first).to_have_text(
        f"loan {worst['key']}"
    )
    with page.expect_download() as saved:
        page.get_by_role("button", name="Download CSV").click()
    assert saved.value.path().read_bytes() == model.get("held-out", format="csv", sort="-_error").content
    assert page.evaluate("document.documentElement.scrollWidth") <= 1024
