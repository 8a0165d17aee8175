"""A model's report: what it says of each kind of model, and what it keeps back."""

import html
import re
from html.parser import HTMLParser

import numpy as np
import pytest

import kinwise
from tests.helpers import baskets, future, runs
from tests.helpers.commands import run
from tests.helpers.datasets import Shop, accepted, refused
from tests.helpers.models import Model, condition, csv, keyed, link

LOANS, AT = range(80), "2023-10-01"
MARKUP = "<img src=x onerror=alert(1)>"
# Every value that belongs to one row, or to a few, has one of these in it.
PLANTED = re.compile(r"secret|777\d\d\d|777,\d\d\d", re.IGNORECASE)


@pytest.fixture(scope="module")
def site(make_site):
    """Four loans in a rare town are far larger than the rest. One agent made a fifth of all, and the worst."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=len(LOANS))
    y = 3 * x + rng.normal(size=len(LOANS)) + 3 * (np.array(LOANS) % 5 == 0)
    loans = [
        (
            f"secret-loan-{n}",
            f"secret-agent-{n % 5 and n % 13 + 1}",
            "secret-town" if n < 4 else ("Lyon", MARKUP, "Nice", "Nice")[n % 4],
            777_000 + n if n < 4 else 100 + n % 7,
            round(x[n], 3),
            "bad" if y[n] > 2.5 else "good",
            round(y[n], 3),
            "secret-grade" if n == 0 else "abc"[np.digitize(y[n], [0, 1.5])],
        )
        for n in LOANS
    ]
    agents = [(f"secret-agent-{n}", "secret-team" if n == 0 else ("north", "south")[n % 2]) for n in range(14)]
    holders = [(f"secret-holder-{n}", f"secret-loan-{n}", "owner", "fm"[n % 2]) for n in LOANS]
    holders += [(f"secret-other-{n}", f"secret-loan-{n // 2}", "secret-role", "f") for n in range(4)]
    with make_site(threads=1) as http:
        Shop(http, "bank").create(
            keyed(
                "loan", "agent", "holder", links=[link("loan", "agent_id", "agent"), link("holder", "loan_id", "loan")]
            ),
            loan=csv("id,agent_id,town,amount,x,status,loss,grade", loans),
            agent=csv("id,team", agents),
            holder=csv("id,loan_id,role,sex", holders),
        )
        yield http


def trained(site, name, target=None, **fields):
    ignore = [f"loan.{each}" for each in ("status", "loss", "grade") if each != target]
    model = Model(site, name, dataset="bank", root="loan", target=target, ignore=ignore, **{"max_depth": 0} | fields)
    model.train()
    return model


@pytest.fixture(scope="module")
def models(site):
    return {name: trained(site, name, name) for name in ("status", "loss", "grade")} | {
        "segments": trained(site, "segments", task="clustering", params={"segments": 6}, max_depth=1),
        "alike": trained(site, "alike"),
    }


def page(model, **params):
    reply = model.get("report", **params)
    assert reply.status_code == 200, reply.text
    return reply.text


def words(markup, section=None):
    if section:
        markup = re.search(rf'<section id="{section}".*?</section>', markup, re.DOTALL)[0]
    return " ".join(html.unescape(re.sub(r"(?s)<(style|svg).*?</\1>|<.*?>", " ", markup)).split())


def cases(markup):
    return re.findall(r'<p class="role">(.*?)</p>\s*<h3>(.*?)</h3>', markup)


def test_its_figures_are_those_of_the_queries(models):
    model = models["status"]
    about, report = model.describe(), page(model, by="town")

    for name in ("auc", "accuracy"):
        ours, rule, guess = (
            each[name] for each in (about["metrics"], about["baselines"][0]["metrics"], about["baseline"])
        )
        assert f"This model {ours:.1%} The best single rule {rule:.1%} A plain guess {guess:.1%}" in words(report)
    nice = next(each for each in model.items("groups", by="town") if each["value"] == "Nice")
    assert f"{nice['rows']} {nice['mean_score']:.0%} {nice['outcome_rate']:.0%} {nice['error']:.0%}" in words(report)
    assert model.items("importances")[0]["name"] in words(report, "drivers")
    assert 'How likely is each loan\'s status to be "bad"?' in words(report)


def test_the_cases_span_the_chances_and_their_reasons_point_at_the_class_of_interest(models):
    model, report = models["status"], page(models["status"], by="town")
    chances = {f"Loan {each['key']}": each["probability"] for each in model.items("predictions", limit=200)}

    high, middle, low = (chances[row] for _, row in cases(report))
    assert (high, low) == (max(chances.values()), min(chances.values()))
    assert low < middle < high
    (lowest,) = model.predict(keys=[cases(report)[2][1].removeprefix("Loan ")], explain=True)
    first = lowest["explanation"]["reasons"][0]
    assert lowest["explanation"]["for"] == "good"
    assert f"{'Lowers' if first['effect'] > 0 else 'Raises'} it {first['text']}" in words(report, "cases")


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize(
    ("name", "by"),
    [
        ("status", ["agent.team", "agent_id", "amount", "grade"]),
        ("loss", ["town"]),
        ("grade", ["town"]),
        ("segments", []),
        ("alike", []),
    ],
)
def test_real_rows_are_shown_and_announced_or_else_nowhere(models, name, by):
    full, bare = page(models[name], by=by[:1]), page(models[name], rows=False, by=by)

    assert len({row for _, row in cases(full)}) == 3
    assert PLANTED.search(full)
    assert "holds real rows" in full
    assert PLANTED.findall(bare) == []
    assert "holds no rows" in bare


def test_a_hidden_group_cannot_be_had_by_subtraction(models):
    """The rare town has 4 loans, so the next smallest goes with it."""
    shown = words(page(models["status"], rows=False, by="town"), "groups")

    assert "Nice" in shown
    assert ("Lyon" in shown) != (MARKUP in shown)
    assert "lest they single someone out: 2" in shown


def test_a_question_that_names_rows_is_kept_back(site):
    some = trained(site, "some", where=condition("id", "!=", "secret-loan-9"))

    assert "Only loans whose id is not secret-loan-9: 79 of 80" in words(page(some))
    assert PLANTED.findall(page(some, rows=False)) == []


def test_it_is_one_file_in_which_text_stays_text(models):
    reply, tags = models["status"].get("report", by="town"), []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.extend([tag, *dict(attributes)])
    parser.feed(reply.text)

    assert MARKUP in words(reply.text)
    assert "svg" in tags
    assert not {"script", "img", "link", "iframe", "src", "href", "onerror"} & set(tags)
    assert not re.search(r"url\(|@import", reply.text)
    assert reply.headers["content-disposition"] == 'attachment; filename="status-report.html"'


def test_columns_for_groups_are_chosen_picked_from_a_set_or_refused(models):
    assert "By town" in words(page(models["status"]))
    assert "By holder sex, where holder role is owner" in words(page(models["status"], by="holder.sex"))
    refused(models["status"].get("report", by="twon"), "unknown_column")
    refused(models["segments"].get("report", by="town"), "no_target", 409)


def test_the_future_has_a_track_record_and_a_row_at_many_cutoffs_is_still_one_row(site):
    tables = future.history()
    early = [row for row in tables["invoice"] if row[2] < AT]
    lines = [row for row in tables["line"] if row[1] in {each[0] for each in early}]
    calls = [row for row in tables["call"] if row[2] < AT]
    shop = future.open_history(site, tables | {"invoice": early, "line": lines, "call": calls})
    model = future.future_model(
        site, "future", cutoffs=None, target=future.BUYS | {"where": condition("id", "!=", 777_001)}
    )
    model.train()
    runs.run(model, at=AT)
    waiting = page(model)
    accepted(shop.put_table("invoice", csv(future.HEADERS["invoice"], tables["invoice"])))
    (judged,), bare = model.items("track-record"), page(model, rows=False, by="agent_id")

    assert "The chance of an invoice with id other than 777001 in the next 60 days, for each customer" in words(waiting)
    assert "It has none yet" in words(waiting, "record")
    assert f"{AT} 1 24 {judged['promised']['auc']:.1%} {judged['realised']['auc']:.1%}" in words(bare, "record")
    assert "The data has changed" in words(bare, "warnings")
    assert PLANTED.findall(bare) == []
    # Each band of ages has under ten customers, with a case at every cut-off.
    assert max(each["rows"] for each in model.items("groups", by="age")) >= 10
    assert "Tested" not in words(page(model, rows=False, by="age"), "groups")


def test_a_recommender_shows_three_lists(site):
    baskets.open_baskets(site, baskets.tables(customers=12, days=100), "baskets")
    model = baskets.recommender(site, "next", dataset="baskets")
    about, full, bare = model.train(), page(model), page(model, rows=False)

    assert f"This model {about['metrics']['map']:.1%}" in words(full)
    assert [role for role, _ in cases(full)] == ["A strong list", "A middling list", "A weak list"]
    assert re.search(r"Product p\d\d", full)
    assert not re.search(r"\bp\d\d\b", bare)


@pytest.mark.parametrize(("name", "section"), [("status", "quality"), ("segments", "segments")])
def test_an_imported_model_reports_what_it_holds(site, models, name, section):
    file = {"file": ("m.kinwise", models[name].get("export").content)}
    accepted(site.post("/v1/model-imports", data={"name": f"{name}2"}, files=file))
    report = page(Model(site, f"{name}2"))

    assert words(report, section) == words(page(models[name]), section)
    assert "without its data" in words(report, "warnings")
    assert "cannot be read here" in words(report, "cases")


def test_the_command_and_the_client_write_the_same_file(site, models, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    url, expected = str(site.base_url), page(models["status"], rows=False, by="town")
    done = run("report", "status", "--no-rows", "--by", "town", "--version", 1, "--url", url)
    with kinwise.Client(url) as client:
        returned = client.report("status", "own.html", rows=False, by="town")

    assert "It holds no rows" in done.output
    assert {(tmp_path / name).read_text("utf-8") for name in ("status-report.html", "own.html")} == {returned, expected}
    assert returned == expected
    assert run("report", "status", "--version", 7, "--output", "none.html", "--url", url).exit_code != 0
    assert not (tmp_path / "none.html").exists()
