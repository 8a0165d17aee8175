"""The dashboard's ways to say how time is read, and that no other correction says it."""

import pytest
from playwright.sync_api import expect

from tests.helpers.datasets import Shop, refused
from tests.helpers.loans import LOANS, payments, schema_of
from tests.helpers.models import Model
from tests.helpers.tickets import HEADER, open_tickets, tickets
from tests.web.shop import button, choose, confirm


@pytest.mark.thorough
def test_times_are_declared_only_where_they_are_chosen(page, site):
    shop, model = Shop(site, "timed"), Model(site, dataset="timed", root="loan", target="y", as_of="opened")
    shop.create(schema_of("loan", "payment"), loan=LOANS, payment=payments("x,z"))
    page.goto("/#/datasets/timed?table=payment")

    button(page, "Correct z").click()
    page.get_by_label("Known in advance").check()
    confirm(page)
    refused(model.request(), "time_column_needed")

    button(page, "Change the time column").click()
    confirm(page)
    assert "time_column" not in shop.describe()["tables"]["payment"].get("reasons", {})

    button(page, "Change the time column").click()
    choose(page.get_by_role("dialog"), "Time column", "x")
    choose(page.get_by_role("dialog"), "Valid until", "z")
    confirm(page)
    expect(page.get_by_text("x, valid until z")).to_be_visible()
    assert shop.describe()["tables"]["payment"]["columns"]["z"]["known_in_advance"] is True

    page.goto("/#/datasets/timed/train?root=loan&target=y&algorithm=knn&name=all")
    choose(page, "As of", "No time: use every row")
    button(page, "Train").click()
    page.wait_for_url("**/models/all")
    assert site.get("/v1/models/all").json()["request"]["as_of"] is False


@pytest.mark.thorough
def test_the_form_says_when_outcomes_are_known_and_how_texts_are_read(page, site):
    rows = [[*row, f"note {row[0]}"] for row in tickets()]
    open_tickets(Shop(site, "desk"), rows, f"{HEADER},note", columns={"note": {"kind": "text"}})
    page.goto("/#/datasets/desk/train?root=ticket&target=y&name=known")
    encoder = page.get_by_label("Read texts with a sentence encoder")

    def planned(**fields):
        return page.expect_request(lambda sent: fields.items() <= (sent.post_data_json or {}).items())

    with planned(known_after="45d", params={"text_encoder": "all-MiniLM-L6-v2"}):
        choose(page, "Earlier outcomes", "After a fixed time")
        page.get_by_label("Known after", exact=True).fill("45")
        encoder.check()

    choose(page, "Earlier outcomes", "Once closed has passed")
    choose(page, "Algorithm", "Nearest neighbours (kNN)")
    expect(encoder).to_be_hidden()
    button(page, "Train").click()
    page.wait_for_url("**/models/known")
    request = site.get("/v1/models/known").json()["request"]
    assert (request["known_after"], request.get("params")) == ("closed", None)
