"""Pages that say things as people do, outlive a change to their data, and have a control for what they advise."""

import json
import re
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.web.shop import button, choose, confirm, fits, upload


def file_of(name, text, encoding="utf-8"):
    return {"name": name, "mimeType": "text/csv", "buffer": text.encode(encoding)}


def train(site, **request):
    return site.post("/v1/models?wait=60", json={"algorithm": "knn", **request}).raise_for_status().json()


def test_a_question_about_the_future_is_read_filtered_and_cut_short(page, site):
    upload(site, "ahead")
    target = {"path": ["order"], "within": "30d", "below": 1}
    train(site, name="lapse", dataset="ahead", root="customer", target=target, ignore=["customer.outcome"])
    page.goto("/#/models/lapse/predictions")
    rows, chance = page.get_by_role("table", name="Predictions"), "Chance of no order in the next 30 days"
    expect(rows.get_by_role("columnheader", name=chance)).to_have_attribute("aria-sort", "descending")
    expect(rows).not_to_contain_text(re.compile("true|false"))

    items = site.get("/v1/models/lapse/predictions").json()["items"]
    likely = sum(item["probabilities"]["true"] > 0.305 for item in items)
    assert 2 < likely < len(items)
    choose(page, "Column", "_probability_true")
    choose(page, "Operator", ">")
    page.get_by_label("Value").fill("30.5")
    page.keyboard.press("Enter")
    expect(button(page, f"Remove: {chance} > 30.5%")).to_be_visible()
    expect(page.get_by_role("navigation", name="Pages")).to_contain_text(f"of {likely} rows")
    page.get_by_label("Top rows to download").fill("2")
    page.keyboard.press("Tab")
    with page.expect_download() as saved:
        page.keyboard.press("Enter")
    keys = [line.split(",")[0].strip('"') for line in saved.value.path().read_text().splitlines()[1:]]
    assert keys == rows.get_by_role("rowheader").all_inner_texts()[:2]
    assert fits(page)
    rows.get_by_role("link").first.click()
    expect(page.get_by_role("table", name="Reasons")).to_contain_text("chance of no order in the next 30 days")

    page.goto("/#/models/lapse")
    expect(page.locator(".one-rule p")).to_contain_text(re.compile('"(no|an) order"'))

    page.goto("/#/datasets/ahead?table=order")
    button(page, "Replace its rows").click()
    readers = page.get_by_role("region", name="Models that read it")
    expect(readers).to_contain_text(re.compile("lapse: chance of no order.*predictions may change", re.DOTALL))
    page.keyboard.press("Escape")
    button(page, "Delete table").click()
    expect(readers).to_contain_text("It will stop answering")
    confirm(page, "Delete")
    assert site.get("/v1/models/lapse/predictions").json()["code"] == "schema_changed"


def test_a_narrow_target_keeps_its_digits_and_old_links_still_open(page, site):
    cars = "id,wear,paint,built\n" + "\n".join(f"{n},{n % 4 * 9 + n % 13},{n % 3},{2020 + n % 4}" for n in range(1, 41))
    site.post("/v1/datasets", data={"name": "cars"}, files={"files": ("car.csv", cars)}).raise_for_status()
    train(site, name="age", dataset="cars", root="car", target="built", ignore=["car.paint"], params={"k": 7})
    [first] = site.get("/v1/models/age/predictions?sort=wear&limit=1").json()["items"]
    where = quote(json.dumps([{"column": "colour", "op": "=", "value": 1}, {"column": "wear", "op": "<", "value": 30}]))
    page.goto(f"/#/models/age/predictions?sort=-rust&where={where}")
    expect(page.get_by_role("status").filter(has_text="rust")).to_contain_text("no longer a column colour")
    expect(button(page, "Remove: wear < 30")).to_be_visible()
    expect(page.get_by_role("table", name="Predictions")).to_contain_text(re.compile(r"202\d\.\d\d"))
    page.goto(f"/#/models/age/record?key={first['key']}")
    expect(page.locator(".verdict")).to_have_text(
        re.compile(f"^{str(round(first['prediction'], 2)).removesuffix('.0')}$")
    )
    expect(page.locator(".record-top")).not_to_contain_text(re.compile("2,0"))

    page.goto("/#/datasets/cars?table=car&sort=paint")
    pages = page.get_by_role("navigation", name="Pages")
    for shown in ("11–20", "21–30"):
        button(page, "Next").press("Enter")
        expect(pages).to_contain_text(shown)
    few = "id,wear,built\n" + "\n".join(f"{n},{n},202{n % 4}" for n in range(1, 6))
    site.put("/v1/datasets/cars/tables/car?force=true", content=few).raise_for_status()
    page.reload()
    expect(pages).to_contain_text("1–5 of 5 rows")
    page.goto(f"{page.url}&after={site.get('/v1/datasets/cars/tables/car/rows?limit=4').json()['next']}")
    expect(pages).to_contain_text("of 5 rows")
    button(page, "Choose rows to delete").click()
    page.get_by_label("Choose 5").check()
    button(page, "Delete 1 row").click()
    confirm(page, "Delete")
    expect(page.get_by_role("status").filter(has_text="past the end")).to_be_visible()
    expect(pages).to_contain_text("1–4 of 4 rows")


@pytest.mark.thorough
def test_each_remedy_has_a_control_and_no_refusal_is_lost(page, site):
    sizes = [*range(100, 139), "unknown"]
    text = "id;town;size\n" + "\n".join(f"{2**53 + n};Plzeň;{size}" for n, size in enumerate(sizes))
    page.goto("/")
    page.locator("input[type=file]").set_input_files(file_of("town.csv", text, "cp1250"))
    button(page, "Preview").click()
    button(page, "Say how to read town").press("Enter")
    page.keyboard.type("cp1250")
    page.keyboard.press("Enter")
    rows, dialog = page.get_by_role("region", name="Rows"), page.get_by_role("dialog")
    expect(rows).to_contain_text("Plzeň")
    button(page, "Correct the column size").press("Enter")
    page.get_by_label("Missing values").fill("unknown")
    choose(dialog, "Kind", "numeric")
    confirm(page)
    expect(page.get_by_role("list", name="Warnings")).to_have_count(0)

    held = []
    page.route("**/tables/town/rows", lambda route: held.append(route))
    button(page, "Add rows").click()
    choose(dialog, "From", "typed")
    dialog.get_by_label("id", exact=True).fill("7")
    dialog.get_by_label("size").fill("vast")
    with page.expect_request("**/tables/town/rows"):
        page.keyboard.press("Enter")
    page.keyboard.press("Escape")
    expect(dialog).to_have_count(0)
    held.pop().continue_()
    expect(dialog.get_by_role("alert")).to_contain_text("vast")
    page.unroute("**/tables/town/rows")
    button(dialog, "Correct the column size").click()
    page.get_by_label("Missing values").fill("unknown\nvast")
    button(page, "Save").click()
    expect(dialog).to_have_count(1)
    confirm(page, "Add")
    expect(page.get_by_role("status")).to_contain_text("1 added. The table has 41 rows.")

    button(page, "Choose rows to delete").click()
    page.get_by_label(f"Choose {2**53 + 1}").press("Space")
    button(page, "Delete 1 row").click()
    confirm(page, "Delete")
    left = site.get("/v1/datasets/town/tables/town/rows?limit=2").json()["items"]
    assert [int(row["id"]) - 2**53 for row in left] == [0, 2]

    button(page, "Add a table").click()
    page.get_by_label("File").set_input_files(file_of("shop.csv", "1~Ayr\n2~Bath"))
    choose(dialog, "Delimiter", "other")
    page.get_by_label("Its character").fill("~")
    page.get_by_label("Header row").fill("0")
    confirm(page, "Add")
    shop = site.get("/v1/datasets/town").json()["tables"]["shop"]
    assert (shop["rows"], len(shop["columns"])) == (2, 2)
    button(page, "They are not linked").click()
    confirm(page)
    expect(page.get_by_role("list", name="Warnings")).to_have_count(0)

    page.route("**/schema", lambda route: held.append(route))
    button(page, "Change how it is read").click()
    page.get_by_label("Encoding").fill("klingon")
    with page.expect_request("**/schema"):
        button(dialog, "Save").click()
    page.goto("/#/models")
    expect(dialog).to_have_count(0)
    held.pop().continue_()
    expect(page.get_by_role("dialog", name="Not done")).to_contain_text("klingon")


def test_the_read_key_is_offered_no_change_to_a_dataset(page, make_site):
    with make_site(api_key="the-full-key", read_key="the-read-key") as locked:
        locked.headers["Authorization"] = "Bearer the-full-key"
        upload(locked, "shut")
        page.goto(str(locked.base_url))
        page.get_by_label("API key").fill("the-read-key")
        page.keyboard.press("Enter")
        expect(page.get_by_role("link", name="shut")).to_have_count(1)
        expect(button(page, "Choose files")).to_have_count(0)
        page.get_by_role("link", name="shut").press("Enter")
        expect(page.get_by_role("region", name="Rows")).to_be_visible()
        changes = re.compile("^(Add(?! condition)|Change|Choose|Correct|Delete|Link|Remove|Replace|Send|They|Train)")
        expect(page.get_by_role("button", name=changes).or_(page.get_by_role("link", name=changes))).to_have_count(0)
