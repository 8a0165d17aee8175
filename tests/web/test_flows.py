"""Forms send what they show, jobs stay in sight, and messages speak of the page."""

import ast
import re
from pathlib import Path

import httpx2
import pytest
from playwright.sync_api import expect

import kinwise
from kinwise.cli.server import running
from kinwise.errors import InvalidInput
from kinwise.examples.parameters import PARAMETERS
from kinwise.settings import Settings
from tests.helpers.jobs import endless, submit
from tests.web.shop import FILES, button, choose, fits, upload

FOR_PROGRAMS = re.compile(r"/v1/|\?\w+=true|(keys|edits)\[\d|`(as_of|ignore|within|train_keys|max_depth|cutoffs)`")


def link(within, name):
    return within.get_by_role("link", name=name, exact=True)


@pytest.mark.thorough
def test_the_form_sends_what_it_shows_and_opens_again_as_it_was_sent(page, site):
    upload(site, "shop")
    page.goto("/#/datasets/shop/train?root=customer&target=outcome&as_of=joined&name=m")
    page.get_by_role("radio", name="Find segments").check()
    expect(page.get_by_label("As of")).to_have_count(0)
    page.get_by_role("radio", name="Predict a column").check()
    choose(page, "As of", "No time: use every row")
    page.get_by_label("Table or column to leave out").focus()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowDown")
    expect(page.get_by_label("Leave out, line 1").locator(":checked")).to_have_text("customer.tier")
    choose(page, "to leave out", "all of order")
    page.get_by_text("Fine tuning").click()
    for algorithm, names in PARAMETERS.items():
        choose(page, "Algorithm", algorithm)
        controls = page.get_by_role("group", name="Parameters").locator("label > span")
        expect(controls).to_have_count(len(shown := set(names) - {"text_encoder"}))
        assert set(controls.all_inner_texts()) == shown
    page.get_by_label("s0", exact=True).fill("0.5")
    choose(page, "Algorithm", "knn")
    page.get_by_label("k", exact=True).fill("3")
    page.get_by_label("Threshold").fill("30")
    choose(page, "to weight", "customer.joined")
    page.get_by_label("Weight of").fill("4")
    among = page.get_by_role("group", name="Only among")
    choose(among, "Operator", ">")
    among.get_by_label("Value").fill("4")
    button(page, "Train").click()

    page.wait_for_url("**/models/m")
    asked = {
        "name": "m",
        "dataset": "shop",
        "root": "customer",
        "target": "outcome",
        "as_of": False,
        "where": [{"column": "customer_id", "op": ">", "value": "4"}],
        "ignore": [{"table": "customer", "column": "tier"}, {"table": "order"}],
        "weights": [{"table": "customer", "column": "joined", "weight": 4}],
        "threshold": 0.3,
        "algorithm": "knn",
        "params": {"k": 3},
    }
    assert site.get("/v1/models/m").json()["request"] == asked
    groups = page.get_by_role("navigation", name="This model").get_by_role("group")
    expect(groups).to_have_count(4)
    assert len({each.bounding_box()["y"] for each in groups.all()}) == 1

    link(page, "Evaluations").click()
    page.get_by_label("Folds").fill("2")
    page.keyboard.press("Enter")
    expect(page.get_by_role("table", name="Folds").get_by_role("rowheader")).to_have_text(["1", "2"])
    (made,) = site.get("/v1/evaluations").json()["items"]
    expect(page.get_by_role("group", name="Ranking (AUC)")).to_contain_text(f"{made['metrics']['auc']:.3f}")
    assert made["request"]["params"] == {"k": 3}
    assert fits(page)

    site.post("/v1/models?wait=60", json=asked | {"name": "seeded", "seed": 7}).raise_for_status()
    page.goto("/#/models/seeded")
    link(page, "Adjust").click()
    expect(page.get_by_role("group", name="Also asked")).to_contain_text("seed: 7")
    button(page, "Train").click()
    button(page, "Replace it").click()
    page.wait_for_url("**/models/seeded")
    again = site.get("/v1/models/seeded").json()
    assert (again["version"], again["request"]) == (2, asked | {"name": "seeded", "seed": 7})

    page.goto('/#/datasets/shop/train?root=customer&goal=future&path=["order"]&within=900d')
    button(page, "Set “In the next”").click()
    expect(page.get_by_role("spinbutton", name="In the next")).to_be_focused()
    page.goto('/#/datasets/shop/train?root=customer&ignore=[{"table":"or')
    expect(page.get_by_role("alert")).to_contain_text("This link is cut short")
    link(page, "Open the page afresh").click()
    expect(page.get_by_role("heading", name="Ask a question")).to_be_visible()


@pytest.mark.thorough
def test_a_job_shows_on_every_page_until_its_outcome_is_seen(page, tmp_path):
    def fail(_):
        raise InvalidInput("It cannot be done. GET /v1/jobs says why.", code="impossible")

    services, settings = [], Settings(port=0, data_dir=tmp_path, job_workers=1, api_key="full", read_key="read")
    with (
        running(settings, prepare=services.append) as server,
        httpx2.Client(
            base_url=server.url, timeout=120, trust_env=False, headers={"authorization": "Bearer full"}
        ) as http,
    ):
        upload(http, "shop")
        asked = {"dataset": "shop", "root": "customer", "target": "outcome", "as_of": False, "algorithm": "knn"}
        http.post("/v1/models?wait=60", json=asked | {"name": "m"}).raise_for_status()
        fewer = FILES["order.csv"].rsplit("\n", 9)[0]
        http.put("/v1/datasets/shop/tables/order", files={"file": ("order.csv", fewer)}).raise_for_status()
        queue = services[0].jobs
        blocker = submit(queue, endless)
        page.goto(f"{server.url}/#/models/m")
        page.get_by_label("API key").fill("full")
        page.keyboard.press("Enter")
        jobs = page.get_by_role("list", name="Jobs").get_by_role("listitem")
        training = jobs.filter(has_text="Training m")

        def retrain():
            button(page, "Retrain now").press("Enter")
            choose(page, "goes live", "always")
            button(page, "Retrain the model").press("Enter")
            expect(training).to_contain_text("Waiting for other jobs")

        expect(page.get_by_role("list", name="Warnings")).to_contain_text("The data has changed since")
        retrain()
        button(page, "Retrain").click()
        button(page, "Retrain the model").click()
        expect(page.get_by_role("dialog")).to_contain_text("being trained already")
        page.keyboard.press("Escape")
        button(page, "Retrain").click()
        expect(page.get_by_role("dialog")).not_to_contain_text("already")
        page.keyboard.press("Escape")
        link(page, "Datasets").click()
        button(training, "Cancel").click()
        expect(training).to_contain_text("cancelled")
        page.reload()
        button(training, "Dismiss").click()

        page.go_back()
        retrain()
        link(page, "Predictions").click()
        expect(page.get_by_role("table").get_by_role("link").first).to_be_visible()
        submit(queue, fail)
        with page.expect_response(
            lambda reply: "/predictions" in reply.url and reply.headers["kinwise-version"] == "2"
        ):
            queue.cancel(blocker)
        expect(training).to_contain_text("promoted Version 2 is live")
        expect(page.get_by_role("main")).to_contain_text("· version 2")
        expect(jobs.filter(has_text="failed").get_by_role("alert")).to_have_text("It cannot be done.")
        link(training, "See why").click()
        expect(page.get_by_role("heading", name="Promoted: version 2")).to_be_visible()
        expect(training).to_have_count(0)

        button(page, "Sign out").click()
        page.get_by_label("API key").fill("read")
        page.keyboard.press("Enter")
        writes = page.get_by_role(
            "button", name=re.compile("^(Retrain|Delete|Roll back|Run now|Evaluate|Train|Import)")
        )
        for path, shown in {
            "models/m/versions": "2 versions kept",
            "models/m/track-record": "No run yet",
            "models/m/evaluations": "None yet",
            "models": "outcome of each customer",
            "datasets/shop/train?like=m": "can see the plan",
        }.items():
            page.goto(f"{server.url}/#/{path}")
            expect(page.get_by_text(shown)).to_be_visible()
            expect(writes).to_have_count(0)


def sentences_for_programs():
    """Each text in the service's code that names a route, a URL's parameter or a field that has a control."""
    package = Path(kinwise.__file__).parent
    for folder in ("examples", "ingest", "model", "services", "tables"):
        for file in (package / folder).rglob("*.py"):
            if not FOR_PROGRAMS.search(source := file.read_text()):
                continue
            nodes = list(ast.walk(ast.parse(source)))
            docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
            parts = {part for node in nodes if isinstance(node, ast.JoinedStr) for part in node.values}
            for node in set(nodes) - docstrings - parts:
                pieces = node.values if isinstance(node, ast.JoinedStr) else [node] * isinstance(node, ast.Constant)
                text = "".join(str(each.value) if isinstance(each, ast.Constant) else "0" for each in pieces)
                if FOR_PROGRAMS.search(text):
                    yield text


def test_no_message_of_the_service_reaches_a_page_in_a_program_s_terms(page):
    typed = "keys[0] with `set`, column 'age': no number. Correct it, or in the schema say so. Or `ignore` it."
    details = [*sentences_for_programs(), typed]
    page.goto("/")

    said = page.evaluate("async all => all.map((await import('/static/lib/messages.js')).plain)", details)

    assert len(details) > 50
    assert [text for text in said if FOR_PROGRAMS.search(text)] == []
    assert said[-1] == "Column 'age': no number. Correct it. Or leave it out."


def test_a_dataset_s_warnings_quote_no_json(page, site):
    lines = [f"{n},{n % 12 + 1:02}/{n % 11 + 1:02}/2024,{size}" for n, size in enumerate([*range(100, 139), "tbc}"])]
    files = {"visit.csv": "\n".join(["id,day,size", *lines]), "town.csv": "1,2.5\n2,3.5\n3,4.5"}
    site.post("/v1/datasets", data={"name": "doubts"}, files=[("files", file) for file in files.items()])

    page.goto("/#/datasets/doubts")

    warnings = page.get_by_role("list", name="Warnings")
    expect(warnings).to_contain_text("declare the kind “numeric” with the missing value “tbc}”")
    expect(warnings).to_contain_text("or the date format “%")
    expect(warnings).to_contain_text("the header row 0")
    expect(warnings).not_to_contain_text('{"')
