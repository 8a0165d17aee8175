"""Checking, correcting and deleting a dataset, in a browser."""

import pytest
from playwright.sync_api import expect

from tests.web.shop import button, choose, confirm, upload


def csv_file(name, text):
    return {"name": name, "mimeType": "text/csv", "buffer": text.encode()}


@pytest.mark.thorough
def test_each_correction_keeps_the_earlier_ones_and_the_other_doubts(page, site):
    before = upload(site, "mended")
    page.goto("/#/datasets/mended?table=customer")
    warnings = page.get_by_role("list", name="Warnings")
    button(page, "Correct tier").click()
    choose(page, "Kind", "numeric")
    button(page, "Save").click()
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("tier")
    choose(page, "Kind", "ignore")
    confirm(page)
    assert site.get("/v1/datasets/mended").json()["warnings"] == before["warnings"]
    expect(warnings).to_contain_text("order of day and month")

    button(page, "Correct joined").click()
    page.get_by_label("Date format").fill("%m/%d/%Y")
    confirm(page)
    expect(warnings).not_to_contain_text("order of day and month")
    expect(page.get_by_role("region", name="Rows")).to_contain_text("2022-09-02")
    button(page, "Change the time column").click()
    choose(page.get_by_role("dialog"), "Time column", "None")
    confirm(page)

    page.get_by_role("group", name="Diagram").get_by_role("link", name="order").click()
    button(page, "Remove the key customer_id").click()
    confirm(page, "Remove")
    button(page, "Change the primary key").click()
    page.get_by_role("checkbox", name="order_id").uncheck()
    confirm(page)
    expect(page.get_by_role("columnheader", name="_row")).to_be_visible()

    after = site.get("/v1/datasets/mended").json()
    customer, order = after["tables"]["customer"], after["tables"]["order"]
    assert (customer["columns"]["tier"]["kind"], customer["columns"]["joined"]["format"]) == ("ignore", "%m/%d/%Y")
    assert (customer["primary_key"], customer["time_column"]) == (["customer_id"], None)
    assert (order["primary_key"], order["time_column"], after["foreign_keys"]) == ([], "day", [])


@pytest.mark.thorough
def test_rows_are_paged_and_tables_added_and_replaced(page, site):
    upload(site, "grown")
    page.goto("/#/datasets/grown?table=order")
    button(page, "order_id").click()
    expect(page.get_by_role("columnheader", name="order_id")).to_have_attribute("aria-sort", "ascending")
    button(page, "order_id").click()
    first = page.get_by_role("region", name="Rows").get_by_role("cell").first
    expect(first).to_have_text("240")
    button(page, "Next").click()
    page.reload()
    expect(first).to_have_text("230")
    button(page, "Previous").click()
    expect(first).to_have_text("240")

    button(page, "Replace its rows").click()
    page.get_by_label("File").set_input_files(csv_file("new.csv", "order_id,customer_id\n7,1"))
    confirm(page, "Replace")
    expect(first).to_have_text("7")
    button(page, "Add a table").click()
    staff = "id,manager_id,customer_id,backup_customer_id\n1,,1,2\n2,1,3,4\n3,1,5,6"
    page.get_by_label("File").set_input_files(csv_file("staff.csv", staff))
    confirm(page, "Add")
    diagram = page.get_by_role("group", name="Diagram")
    expect(diagram).to_contain_text("manager_id")
    expect(diagram).to_contain_text("backup_customer_id")


def test_a_dataset_goes_only_with_consent_to_lose_its_models(page, site):
    upload(site, "doomed")
    model = {"name": "twin", "dataset": "doomed", "root": "<i>store", "algorithm": "knn"}
    site.post("/v1/models?wait=60", json=model).raise_for_status()
    page.goto("/#/datasets/doomed")
    expect(page.get_by_role("row", name="twin")).to_contain_text("ready")
    button(page, "Delete").click()
    expect(button(page, "Delete for good")).to_be_disabled()
    page.get_by_label("Also delete its 1 model: twin").check()
    button(page, "Delete for good").click()
    expect(page.get_by_role("heading", name="Your datasets")).to_be_visible()
    assert site.get("/v1/models/twin").status_code == 404
    page.go_back()
    expect(page.get_by_role("alert")).to_contain_text("no dataset 'doomed'")


def test_a_broken_file_is_refused_in_the_services_words(page):
    page.goto("/")
    page.locator("input[type=file]").set_input_files(csv_file("bad.csv", "a,a\n1,2"))
    with page.expect_response(lambda reply: reply.request.method == "POST") as refusal:
        button(page, "Create dataset").click()
    assert refusal.value.json()["code"] == "duplicate_column"
    expect(page.get_by_role("alert")).to_contain_text(refusal.value.json()["detail"])
    button(page, "Remove bad.csv").click()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_conflict_and_a_lost_key_are_shown_and_columns_keep_their_order(page, site):
    files = [("files", ("town.csv", "town_id,name,2024,2023\n1,Ayr,5,4\n2,Bath,7,6")), ("files", ("1999.csv", "n\n1"))]
    site.post("/v1/datasets", data={"name": "years"}, files=files).raise_for_status()
    page.goto("/#/datasets/years")
    names, dialog = ["town_id", "name", "2024", "2023"], page.get_by_role("dialog")
    expect(page.get_by_role("region", name="Rows").get_by_role("columnheader")).to_have_text(names)
    expect(page.get_by_role("table", name="Columns").get_by_role("rowheader")).to_have_text(names)

    other = {"tables": {"town": {"columns": {"name": {"kind": "ignore"}}}}}
    site.patch("/v1/datasets/years/schema", json=other).raise_for_status()
    button(page, "Correct 2024").click()
    button(page, "Save").click()
    expect(dialog.get_by_role("alert")).to_contain_text("nothing was saved")
    confirm(page, "Show the current schema")
    expect(page.get_by_role("row", name="Correct name")).to_contain_text("ignore")

    button(page, "Replace its rows").click()
    page.get_by_label("File").set_input_files(csv_file("new.csv", "name,2025\nAyr,6"))
    button(dialog, "Replace").click()
    expect(dialog.get_by_role("alert")).to_contain_text("'town_id', which is in its primary key")
    expect(dialog.get_by_role("alert")).not_to_contain_text("force=true")
    confirm(page, "Replace anyway")
    expect(page.get_by_role("region", name="Rows").get_by_role("columnheader")).to_have_text(["_row", "name", "2025"])
    button(page, "Delete table").click()
    confirm(page, "Delete")
    assert list(site.get("/v1/datasets/years").json()["tables"]) == ["1999"]
