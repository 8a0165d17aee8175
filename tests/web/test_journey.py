"""From files to an explained prediction, in a browser."""

import re

import httpx2
import pytest
from playwright.sync_api import expect

from kinwise.cli.server import running
from kinwise.settings import Settings
from tests.helpers.jobs import endless, submit
from tests.web.shop import FILES, IMAGE, NOTE, button, choose, confirm, fits, upload

DRAGGED = """files => {
    const dragged = new DataTransfer();
    for (const [name, text] of Object.entries(files)) dragged.items.add(new File([text], name));
    return dragged;
}"""


def test_files_become_an_explained_prediction(page, site):
    page.goto("/")
    expect(page.get_by_text("Kinwise learns from related tables")).to_be_visible()
    dragged = page.evaluate_handle(DRAGGED, FILES)
    page.get_by_role("group", name="Drop zone").dispatch_event("drop", {"dataTransfer": dragged})
    expect(page.get_by_label("Dataset name")).to_have_value("customer")
    page.get_by_label("Dataset name").fill("shop")
    button(page, "Preview").click()
    expect(page.get_by_role("region", name="Preview")).to_contain_text("3 tables · 282 rows · 1 foreign key")
    assert site.get("/v1/datasets/shop").status_code == 404
    button(page, "Create dataset").click()

    diagram = page.get_by_role("group", name="Diagram")
    expect(diagram.get_by_role("link", name="<i>store")).to_contain_text("2 rows")
    diagram.get_by_role("link", name=re.compile("^customer")).press("Enter")
    expect(page.get_by_role("cell", name=IMAGE).first).to_be_visible()
    expect(page.get_by_role("rowheader", name=NOTE)).to_be_visible()
    button(page, "Correct tier").click()
    choose(page, "Kind", "ordinal")
    expect(page.get_by_label("Levels")).to_have_value("high\nlow\nmid")
    page.get_by_label("Levels").fill("low\nmid\nhigh")
    confirm(page)
    expect(page.get_by_role("row", name="Correct tier")).to_contain_text("low < mid < high")
    button(page, "Add a foreign key").click()
    choose(page, "Each row belongs to", "<i>store")
    choose(page, "Column that holds", "favourite")
    confirm(page, "Add")
    expect(diagram).to_contain_text("favourite")
    assert fits(page)

    page.get_by_role("link", name="Train a model").click()
    choose(page, "Column to predict", "outcome")
    expect(page.get_by_role("combobox", name="As of")).to_have_value("joined")
    choose(page, "As of", "")
    choose(page, "Algorithm", "knn")
    choose(page, "to leave out", f"customer.{NOTE}")
    page.reload()
    expect(page.get_by_role("row", name="leaves")).to_contain_text("25.0%")
    reached = page.get_by_role("table", name="Tables reached")
    expect(reached).to_contain_text("with <i>store")
    expect(reached.get_by_role("row", name="order").first).to_contain_text("6 (6–6)")
    assert fits(page)
    button(page, "Train").click()

    expect(page.get_by_role("heading", name="customer-outcome", exact=True)).to_be_visible()
    model = site.get("/v1/models/customer-outcome").json()
    assert (model["status"], model["algorithm"]) == ("ready", "knn")
    kinds = {each["attribute"]: each["kind"] for each in model["inputs"]}
    assert kinds["tier"] == "ordinal"
    assert NOTE not in kinds
    page.get_by_role("navigation", name="This model").get_by_role("link", name="Predictions").click()
    page.get_by_role("table").get_by_role("link").first.click()
    expect(page.get_by_role("table", name="Reasons")).to_be_visible()
    expect(page.get_by_role("table", name="Side by side")).to_be_visible()


@pytest.mark.thorough
def test_a_question_about_the_future_is_read_back_planned_and_trained(page, site):
    upload(site, "ahead")
    page.goto("/#/datasets/ahead/train")
    expect(page.get_by_role("heading", name="Ask a question")).to_be_visible()
    page.get_by_role("radio", name="Predict the future").check()
    choose(page, "For each row of", "customer")
    choose(page, "Events", "order")
    page.get_by_role("spinbutton", name="In the next").fill("900")
    expect(page.get_by_role("alert")).to_contain_text("900d")
    page.get_by_role("spinbutton", name="In the next").fill("2")
    choose(page, "Unit: In the next", "months")
    choose(page, "Measure", "sum")
    page.get_by_label("This value").fill("60")
    page.get_by_text("Count only some events").click()
    conditions = page.get_by_role("group", name="Conditions")
    choose(conditions, "Column", "amount")
    choose(conditions, "Operator", ">")
    conditions.get_by_label("Value").fill("9")
    conditions.get_by_label("Value").press("Enter")
    choose(page, "Algorithm", "knn")
    sentence = "will the total amount of its order rows where amount > 9 in the next 2 months be above 60?"
    expect(page.get_by_text(sentence)).to_be_visible()
    expect(page.get_by_role("img", name="Examples at each cut-off")).to_contain_text("2023-")
    page.get_by_label("Model name").fill("spends")
    page.get_by_label("Model name").press("Enter")

    expect(page.get_by_role("heading", name="spends", exact=True)).to_be_visible()
    model = site.get("/v1/models/spends").json()
    where = [{"column": "amount", "op": ">", "value": 9}]
    asked = {"path": ["order"], "aggregate": "sum", "column": "amount", "where": where, "within": "2mo", "above": 60}
    assert asked.items() <= model["request"]["target"].items()
    assert model["positive"] == "true"
    page.go_back()
    expect(page.get_by_text(sentence)).to_be_visible()


def test_a_training_can_be_cancelled_and_a_lost_one_frees_the_form(page, tmp_path):
    def occupy_the_worker(service):
        submit(service.jobs, endless)

    with (
        running(Settings(port=0, data_dir=tmp_path, job_workers=1), prepare=occupy_the_worker) as server,
        httpx2.Client(base_url=server.url, timeout=120, trust_env=False) as busy,
    ):
        upload(busy, "slow")
        page.goto(f"{server.url}/#/datasets/slow/train?root=customer&goal=segments&job=gone")
        expect(page.get_by_role("alert")).to_contain_text("gone")
        button(page, "Train").click()
        expect(page.get_by_role("main").get_by_role("progressbar")).to_be_visible()
        page.reload()
        expect(page.get_by_role("main").get_by_text("Waiting for other jobs")).to_be_visible()
        button(page.get_by_role("main"), "Cancel").click()
        expect(page.get_by_text("The training was cancelled")).to_be_visible()
        assert busy.get("/v1/models/customer-segments").json()["status"] == "cancelled"
        expect(button(page, "Train")).to_be_enabled()


def test_the_key_is_asked_for_and_is_never_shown(page, make_site):
    with make_site(api_key="the-full-key", read_key="the-read-key") as locked:
        page.goto(str(locked.base_url))
        expect(page.get_by_label("API key")).to_be_focused()
        page.keyboard.type("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_be_visible()
        expect(page.get_by_label("API key")).to_be_focused()
        page.keyboard.type("the-read-key\n")
        expect(page.get_by_text("read only")).to_be_visible()
        button(page, "Sign out").click()
        page.get_by_label("API key").fill("the-full-key")
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name="No datasets yet")).to_be_visible()
        with page.expect_file_chooser() as chooser:
            button(page, "Choose files").press("Enter")
        chooser.value.set_files({"name": "Mes données.csv", "mimeType": "text/csv", "buffer": b"a,b\n1,2"})
        button(page, "curl command: Create dataset").click()
        command = page.get_by_role("dialog")
        expect(command).to_contain_text(re.compile(r"\$KINWISE_API_KEY.*name=mes-donnees.*@Mes données.csv", re.S))
        expect(command).not_to_contain_text("the-full-key")


def test_the_api_reference_works_offline(page):
    page.goto("/docs")
    expect(page.get_by_text("/v1/model-plans").first).to_be_visible()
