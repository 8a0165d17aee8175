"""The list of predictions and a record's page, in a browser."""

import re
from csv import DictReader

import pytest
from playwright.sync_api import expect

from tests.helpers.datasets import Shop
from tests.helpers.future import future_model, open_history
from tests.helpers.models import Model, csv, keyed, link, one_table
from tests.web.shop import button

NOTES = ("=1+1", "<b>x</b>", "<img src=x onerror=alert(1)>")
WIDE = [f"f{n}" for n in range(12)]


@pytest.fixture(scope="module")
def loans(site):
    """36 loans with two payments each. Every third is `<i>bad</i>`, and larger. The last six are not trained on."""
    rows = [
        (n, n + (100 if n % 3 == 0 else 0), NOTES[n // 3 % 3], "<i>bad</i>" if n % 3 == 0 else "good")
        for n in range(1, 37)
    ]
    payments = [(n, n // 2, NOTES[n % 3], *(n * (k + 2) % 7 for k in range(len(WIDE)))) for n in range(2, 74)]
    Shop(site, "bank").create(
        keyed("loan", "payment", links=[link("payment", "loan_id", "loan")]),
        loan=csv("id,amount,<u>note</u>,status", rows),
        payment=csv(",".join(["id,loan_id,memo", *WIDE]), payments),
    )
    weights = [{"table": "loan", "column": "amount", "weight": 50}]
    model = Model(site, "loans", dataset="bank", root="loan", target="status", weights=weights)
    model.train(train_keys=list(range(1, 31)))
    return model


def listed_keys(page):
    return page.get_by_role("table").get_by_role("link")


def keys_of(items):
    return [str(item["key"]) for item in items]


def assert_text_stays_text_and_fits(page):
    assert page.locator("main :is(img, u), main b:text-is('x'), main i:text-is('bad')").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.thorough
def test_the_list_is_ranked_paged_sorted_and_filtered_and_its_url_remembers(page, loans):
    ranked = keys_of(loans.items("predictions", sort="-_probability"))
    page.goto("/#/models/loans/predictions")
    expect(listed_keys(page)).to_have_text(ranked[:25])
    for note in NOTES:
        expect(page.get_by_role("cell", name=note, exact=True).first).to_be_visible()
    assert_text_stays_text_and_fits(page)

    button(page, "Next").click()
    expect(listed_keys(page)).to_have_text(ranked[25:])
    button(page, "amount").click()
    page.get_by_label("Only rows not trained on").click()
    expect(listed_keys(page)).to_have_text(["36", "33", "35", "34", "32", "31"])

    page.get_by_label("Column", exact=True).select_option("amount")
    page.get_by_label("Operator").select_option("<")
    page.get_by_label("Value").fill("34")
    page.get_by_label("Value").press("Enter")
    expect(listed_keys(page)).to_have_text(["32", "31"])
    page.reload()
    expect(listed_keys(page)).to_have_text(["32", "31"])
    with page.expect_download() as saved:
        button(page, "Download CSV").click()
    plain = list(DictReader(saved.value.path().read_text().splitlines()))
    assert [(row["id"], "_reason_1" in row) for row in plain] == [("32", False), ("31", False)]

    page.get_by_role("combobox", name="Predicted").select_option("<i>bad</i>")
    expect(page.get_by_text("No rows match")).to_be_visible()
    button(page, "Remove: amount < 34").click()
    expect(listed_keys(page)).to_have_text(["36", "33"])

    page.get_by_label("With reasons").click()
    first = loans.predict(keys=[36], explain=True)[0]["explanation"]["reasons"][0]
    said = rf"{100 * first['effect']:.1f}\s*{re.escape(first['text'])}"
    reason = page.get_by_role("table").get_by_role("listitem").first
    expect(reason).to_have_text(re.compile(rf"\+{said}"))
    assert_text_stays_text_and_fits(page)
    with page.expect_download() as saved:
        button(page, "Download CSV").click()
    assert next(DictReader(saved.value.path().read_text().splitlines()))["_reason_1"] == first["text"]
    page.goto(f"{page.url}&of=good")
    expect(reason).to_have_text(re.compile(f"−{said}"))

    page.get_by_label("Go to id").fill("nine")
    button(page, "Open").click()
    expect(page.get_by_text("There is no loan nine")).to_be_visible()


def test_a_record_shows_its_reasons_precedents_and_matching_rows(page, loans):
    explanation = loans.predict(keys=[9], explain=True)[0]["explanation"]
    named, first = [*explanation["precedents"], explanation["rival"]], explanation["reasons"][0]
    page.goto("/#/models/loans/record?key=9")

    reasons = page.get_by_role("table", name="Reasons").get_by_role("row")
    expect(reasons).to_have_count(len(explanation["reasons"]) + 4)
    expect(reasons.nth(1)).to_contain_text(f"{explanation['base']:.1%}")
    expect(reasons.nth(2)).to_have_text(re.compile(rf"Amount is 109 \(typical: .*\+{100 * first['effect']:.1f}"))
    expect(page.get_by_role("region", name="Evidence").get_by_role("listitem")).to_have_text(
        [f"{label} {count}" for label, count in explanation["evidence"]["classes"].items()]
    )
    beside = page.get_by_role("table", name="Side by side")
    expect(beside.get_by_role("link")).to_have_text([f"loan {each['key']}" for each in named])
    expect(beside.get_by_role("row", name="Similarity").get_by_role("cell")).to_have_text(
        ["", *(f"{each['similarity']:.1%}" for each in named)]
    )
    expect(beside.get_by_role("row", name="Alike in").get_by_role("listitem")).to_have_text(
        [alike["text"] for each in named for alike in each["alike"]]
    )
    expect(beside.get_by_role("row", name=re.compile("^<u>note")).first).to_contain_text("=1+1")

    rival = named[-1]["key"]
    button(page, f"Compare rows with {rival}").click()
    pairs = page.get_by_role("group", name="Pairs of payment")
    expect(pairs.get_by_role("rowheader").nth(1)).to_have_text(f"loan {rival}")
    expect(pairs.get_by_role("columnheader")).to_have_count(2 + 8)
    page.get_by_role("button", name=re.compile(r"Show all \d+ columns")).click()
    expect(pairs.get_by_role("columnheader", name=re.compile(r"^f\d+$"))).to_have_text(WIDE)
    expect(pairs).to_contain_text("<b>x</b>")
    assert_text_stays_text_and_fits(page)

    beside.get_by_role("link").last.click()
    expect(page.get_by_role("heading", name=f"loan {rival}", exact=True)).to_be_visible()


def test_a_record_shows_the_row_and_the_words_behind_reasons_and_evidence_that_disagrees(page, site):
    """Only four of 40 machines fail, so most of the 25 nearest to one of them cannot agree."""
    notes = ("it runs well", "<b>x</b> it Rattles loudly")
    machines = [(n, notes[n <= 4], "fails" if n <= 4 else "fine") for n in range(1, 41)]
    readings = [(n, n // 2, 95 if n in (2, 4, 6, 8) else 60 + n % 3) for n in range(2, 82)]
    schema = keyed("machine", "reading", links=[link("reading", "machine_id", "machine")])
    schema["tables"]["machine"]["columns"] = {"note": {"kind": "text"}}
    Shop(site, "plant").create(
        schema, machine=csv("id,note,state", machines), reading=csv("id,machine_id,heat", readings)
    )
    model = Model(site, "plant", dataset="plant", root="machine", target="state", params={"k": 3})
    model.train()
    explanation = model.predict(keys=[1], explain=True)[0]["explanation"]
    reasons = {reason["column"]: reason for reason in reversed(explanation["reasons"])}
    page.goto("/#/models/plant/record?key=1")

    rows = page.get_by_role("table", name="Reasons").get_by_role("row")
    expect(rows.filter(has_text=reasons["heat"]["text"])).to_contain_text("reading 2 heat 95")
    noted = rows.filter(has_text=reasons["note"]["text"])
    expect(noted).to_contain_text(notes[1])
    assert {each.lower() for each in noted.locator("mark").all_inner_texts()} == set(reasons["note"]["words"]) != set()
    failed = explanation["evidence"]["classes"]["fails"]
    expect(page.get_by_role("note")).to_contain_text(re.compile(f"disagrees.*only {failed} of the 25 nearest"))
    assert_text_stays_text_and_fits(page)

    page.goto("/#/models/plant/record?key=20")
    expect(page.get_by_role("region", name="Evidence")).to_contain_text("fine 25")
    expect(page.get_by_role("note")).to_have_count(0)


def test_what_if_shows_the_changed_prediction_beside_the_original_until_reset(page, loans):
    changed = loans.predict(keys=[9], set={"amount": 10})[0]
    assert changed["prediction"] == "good"
    page.goto("/#/models/loans/record?key=9")
    amount, after = page.get_by_role("textbox", name="amount"), page.get_by_role("region", name="With the changes")

    amount.fill("much")
    amount.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("much")
    amount.fill("10")
    amount.press("Enter")
    expect(after.get_by_role("heading")).to_contain_text("good")
    expect(after.get_by_role("row").last).to_contain_text(f"{changed['probabilities']['<i>bad</i>']:.1%}")
    expect(page.get_by_role("region", name="As it is").get_by_role("heading")).to_contain_text("<i>bad</i>")
    assert_text_stays_text_and_fits(page)

    button(page, "Reset").click()
    expect(after).to_be_hidden()
    expect(amount).to_have_value("109")


def test_a_regression_with_a_composite_key_shows_its_range_and_no_deleted_precedent(page, site):
    rows = [(f"a/b&{n % 2}", f"00{n // 2}", n, 2 * n) for n in range(20)]
    one_table(site, csv("shop,code,x,y", rows), key=("shop", "code"), name="pairs").train()
    Shop(site, "pairs").delete_rows("t", [["a/b&0", "007"]])
    page.goto("/#/models/pairs/predictions")
    page.get_by_role("link", name="a/b&1 · 007").click()

    expect(page.get_by_role("heading", name="t a/b&1 · 007")).to_be_visible()
    expect(page.get_by_text("Likely range")).to_be_visible()
    expect(page.get_by_role("region", name="Evidence")).to_contain_text("Range 0 to 38")
    expect(page.get_by_role("table", name="Side by side").get_by_role("link")).to_have_count(3)
    expect(page.get_by_text("a/b&0 · 007")).to_have_count(0)


def test_a_keyless_table_with_no_target_lists_its_rows_and_their_similar_ones(page, site):
    model = one_table(site, csv("x,z", [(n * n % 17, n % 3) for n in range(12)]), key=(), name="plain", target=None)
    model.train()
    page.goto("/#/models/plain/predictions")
    page.get_by_role("link", name="3", exact=True).click()

    expect(page.get_by_role("heading", name="Similar rows")).to_be_visible()
    expect(listed_keys(page)).to_have_text([f"t {key}" for key in keys_of(model.similar(key=3, k=4))])


@pytest.mark.thorough
def test_a_question_about_the_future_keeps_its_time_from_the_list_to_the_precedents(page, site):
    open_history(site)
    model, at = future_model(site), "2023-07-01"
    name = model.train()["name"]
    precedent = model.predict(keys=[1], at=at, explain=True)[0]["explanation"]["precedents"][0]
    page.goto(f"/#/models/{name}/predictions")
    page.get_by_label("Asked at").fill(at)
    button(page, "Ask").click()
    expect(page.get_by_text(f"from {at}")).to_be_visible()
    page.get_by_role("link", name="1", exact=True).click()

    first = page.get_by_role("table", name="Side by side").get_by_role("link").first
    expect(first).to_have_attribute("href", f"#/models/{name}/record?key={precedent['key']}&at={precedent['at']}")
