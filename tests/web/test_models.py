"""The list of models, and a model's own pages."""

import re

import pytest
from playwright.sync_api import expect

from tests.helpers.datasets import Shop, accepted
from tests.helpers.models import Model, csv, keyed, link

BOLD, IMAGE = "<b>x</b>", "<img src=x onerror=alert(1)>"
CLASSES = (BOLD, IMAGE, "plain")
LONG = "wide" * 40


def sales(first=0, shift=0):
    """The class follows from the second column."""
    rows = [(f"s/{n}", 10 * (n % 3) + n % 4 + shift, n % 5, CLASSES[n % 3]) for n in range(first, first + 45)]
    return csv(f"id,<i>price</i>,{LONG},kind", rows)


def train(site, name, **fields):
    model = Model(site, name, **{"root": "sale", "target": "kind"} | fields)
    model.train()
    return model


@pytest.fixture(scope="module")
def kinds(site):
    items = csv("id,sale_id,weight", [(n, f"s/{n % 45}", n % 7) for n in range(90)])
    Shop(site).create(keyed("sale", "item", links=[link("item", "sale_id", "sale")]), sale=sales(), item=items)
    return train(site, "kinds")


def assert_tidy(page):
    expect(page.get_by_role("alert")).to_have_count(0)
    expect(page.locator("main img")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") <= 1024


def confirm(page, verb):
    page.get_by_role("button", name=verb, exact=True).click()
    page.get_by_role("button", name=f"{verb} the model").click()


def test_the_list_leads_to_scores_importances_and_each_class_s_curves(page, kinds):
    auc = f"{kinds.describe()['metrics']['auc']:.3f}"
    page.goto("/#/models")
    expect(page.get_by_role("row", name="kinds")).to_contain_text(re.compile(f"kind of each sale.*{auc} AUC.*0.500"))
    page.get_by_role("link", name="kinds").press("Enter")
    expect(page.get_by_role("group", name="Ranking (AUC)")).to_contain_text(f"{auc}Baseline 0.500 beaten")
    (rule,) = kinds.describe()["baselines"]
    assert IMAGE in rule["rule"]
    expect(page.get_by_text(rule["rule"])).to_be_visible()
    beside = page.get_by_role("table", name="The rule beside the model").get_by_role("row", name="Ranking (AUC)")
    expect(beside.get_by_role("cell")).to_have_text([f"{rule['metrics']['auc']:.3f}", auc, re.compile("equal|reach")])
    importances = page.get_by_role("list", name="Importances").get_by_role("listitem")
    expect(importances.first).to_contain_text("<i>price</i>")
    expect(importances.filter(has_text="item").first).to_contain_text(re.compile("weight|rows"))
    page.get_by_label("Class", exact=True).select_option(IMAGE)
    page.reload()
    expect(page.get_by_text(f"For “{IMAGE}” against the rest")).to_be_visible()
    expect(page.get_by_role("img", name="ROC")).to_contain_text("False alarms")
    page.get_by_role("button", name="curl command: Curves").click()
    expect(page.get_by_role("dialog")).to_contain_text("/v1/models/kinds/curves?class=%3Cimg")
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="curl command: Curves")).to_be_focused()
    assert_tidy(page)


def test_a_prototype_leads_to_its_members_and_to_the_map(page, kinds):
    prototypes = [each for each in kinds.items("prototypes") if each["label"] == BOLD]
    key, size = prototypes[0]["key"], prototypes[0]["size"]
    page.goto("/#/models/kinds/prototypes")
    expect(page.get_by_role("heading", name="Weights shared by all")).to_be_visible()
    page.get_by_label("Class", exact=True).select_option(BOLD)
    expect(page.get_by_role("article")).to_have_count(len(prototypes))
    expect(page.get_by_role("article").first).to_contain_text(f"sale {key}{BOLD}{size} member")
    assert_tidy(page)
    page.get_by_role("link", name="Members and details").first.press("Enter")
    expect(page.get_by_role("table", name="Members").get_by_role("link")).to_have_count(size)
    page.get_by_role("link", name="See it on the map").click()
    expect(page.get_by_role("list", name="Members").get_by_role("link")).to_have_count(size)
    expect(page.get_by_role("list", name="Legend")).to_contain_text(f"{IMAGE}15")
    assert_tidy(page)
    page.get_by_role("button", name="Reset the zoom").click()
    expect(page.get_by_role("list", name="Members")).to_have_count(0)
    page.get_by_role("img", name="Map of 45 examples").locator("path[stroke='#0f172a']").last.click(force=True)
    expect(page).to_have_url(re.compile(r"#/models/kinds/record\?key=s%2F\d+$"))


def test_each_prototype_shows_its_own_weights(page, site, kinds):
    prototypes = train(site, "local", algorithm="lfw-rnpc").items("prototypes")
    page.goto("/#/models/local/prototypes")
    expect(page.get_by_role("heading", name="What counts near it")).to_have_count(len(prototypes))
    for card, prototype in zip(page.get_by_role("article").all(), prototypes, strict=True):
        heaviest = prototype["weights"][0]
        first = card.get_by_role("list", name="Weights").get_by_role("listitem").first
        expect(first).to_contain_text(re.compile(f"{re.escape(heaviest['name'])}.*{heaviest['share']:.1%}", re.DOTALL))
        traits = card.get_by_role("list", name="What sets it apart").get_by_role("listitem")
        expect(traits).to_have_text([each["text"] for each in prototype["distinctive"]])
    assert_tidy(page)


def test_each_kind_of_model_shows_what_it_has(page, site, kinds):
    train(site, "price", target="<i>price</i>", task="regression")
    train(site, "groups", target=None, task="clustering", params={"segments": 3})
    train(site, "alike", target=None)
    page.goto("/#/models/price")
    expect(page.get_by_role("img", name="Predicted against actual")).to_contain_text("Actual")
    expect(page.get_by_role("img", name="ROC")).to_have_count(0)
    page.goto("/#/models/groups")
    page.get_by_role("link", name="See the segments").click()
    expect(page.get_by_role("heading", name="What sets it apart")).to_have_count(3)
    page.get_by_role("button", name="Rename segment 2").click()
    page.get_by_role("textbox").fill(IMAGE)
    page.keyboard.press("Enter")
    expect(page.get_by_role("article").nth(1).get_by_role("heading").first).to_have_text(IMAGE)
    assert_tidy(page)
    page.goto("/#/models/alike/prototypes")
    expect(page.get_by_text("so it has no prototypes")).to_be_visible()
    page.get_by_role("link", name="Map", exact=True).click()
    expect(page.get_by_role("img", name="Map of 45 examples").locator("svg")).to_be_visible()
    assert_tidy(page)


def test_a_stale_model_shows_its_drift_and_is_retrained(page, site):
    shop = Shop(site, "moving")
    shop.create(keyed("sale"), sale=sales())
    model = train(site, "old", dataset="moving")
    accepted(shop.put_table("sale", sales(first=45, shift=500)))
    page.goto("/#/models/old/drift")
    expect(page.get_by_text("stale", exact=True)).to_be_visible()
    expect(page.get_by_role("row", name="<i>price</i>")).to_contain_text(re.compile(r"large shift1\d51\d"))
    assert_tidy(page)
    confirm(page, "Retrain")
    expect(page.get_by_text("stale", exact=True)).to_have_count(0)
    assert model.describe()["version"] == 2


def test_a_model_is_exported_imported_and_deleted(page, site, kinds, tmp_path):
    page.goto("/#/models/kinds/drift")
    page.get_by_role("button", name="Export", exact=True).click()
    expect(page.get_by_role("dialog")).to_contain_text("holds real rows")
    with page.expect_download() as saving:
        page.get_by_role("button", name="Export the model").click()
    saving.value.save_as(file := tmp_path / saving.value.suggested_filename.replace(".", " (1)."))
    page.goto("/#/models")
    page.get_by_role("button", name="Import a model").click()
    page.get_by_label("Model file").set_input_files(file)
    expect(page.get_by_role("combobox", name="Dataset")).to_have_value("shop")
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("already a model kinds")
    page.get_by_role("button", name="Replace it").click()
    expect(page.get_by_role("main")).to_contain_text("· version 2")
    page.goto("/#/models?import=1")
    page.get_by_label("Model file").set_input_files(file)
    expect(page.get_by_role("combobox", name="Dataset")).to_have_value("shop")
    page.get_by_role("combobox", name="Dataset").select_option("None")
    page.get_by_role("textbox", name="Name").fill("copy")
    expect(page.get_by_role("button", name="Import", exact=True)).to_be_enabled()
    page.keyboard.press("Enter")
    tabs = page.get_by_role("navigation", name="This model").get_by_role("link")
    expect(tabs).to_have_text(["Overview", "Prototypes", "Map", "Versions"])
    tabs.nth(1).click()
    page.get_by_role("link", name="Members and details").first.click()
    expect(page.get_by_role("table", name="Members")).to_contain_text("sale s/")
    page.keyboard.press("Escape")
    confirm(page, "Delete")
    expect(page.get_by_role("row", name="kinds")).to_be_visible()
    assert site.get("/v1/models/copy").status_code == 404


def test_training_is_followed_until_it_is_cancelled(page, site, kinds):
    page.goto("/#/models/kinds/map")
    slow = Model(site, "slow", root="sale", target="kind", algorithm="lfw-rnpc")
    assert slow.request("", params={"iterations": 100_000}).status_code == 202
    page.get_by_role("navigation", name="Sections").get_by_role("link", name="Models").click()
    expect(page.get_by_role("progressbar", name="Training slow")).to_be_visible()
    page.get_by_role("link", name="slow").click()
    page.get_by_role("main").get_by_role("button", name="Cancel", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("cancelled")
    expect(page.get_by_role("button", name="Retrain")).to_be_visible()
