"""`kinwise mcp`, through the SDK's own client."""

import os
import re
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from kinwise.cli.assistant import learning, server
from kinwise.cli.assistant.transcript import LONGEST_REPLY, Transcript
from kinwise.client.connection import connect
from tests.helpers import baskets, commands
from tests.helpers.datasets import Shop, accepted
from tests.helpers.models import Model, csv

CUSTOMERS = [(n, ("Lyon", "Nice | Côte")[n % 2], 20 + n, "leaves" if n % 3 == 0 else "stays") for n in range(1, 46)]
SALES = [(n, n % 45 + 1, 10.5 + n % 7 + 40 * ((n % 45 + 1) % 3 == 0)) for n in range(1, 136)]
QUESTION = {"dataset": "town", "root": "customer", "target": "outcome", "algorithm": "knn"}
OLD = [{"column": "age", "op": ">", "value": 35}]


class Assistant:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def call(self, tool, arguments, *, is_error):
        result = self.portal.call(self.client.call_tool, tool, arguments)
        (content,) = result.content
        assert result.is_error == is_error, content.text
        assert len(content.text) <= LONGEST_REPLY
        return content.text

    def ask(self, tool, **arguments):
        return self.call(tool, arguments, is_error=False)

    def refusal(self, tool, **arguments):
        return self.call(tool, arguments, is_error=True)


@contextmanager
def talking(to, **options):
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(to, **options)) as client:
        yield Assistant(portal, client)


@contextmanager
def assistant_of(site, key):
    with connect(str(site.base_url), api_key=key) as connection, talking(server.make_server(connection)) as assistant:
        yield assistant


@pytest.fixture(scope="module")
def site(make_site):
    with make_site(api_key="all", read_key="read", threads=1, job_workers=1) as site:
        site.headers["Authorization"] = "Bearer all"
        Shop(site, "town").create(
            customer=csv("customer_id,town,age,outcome", CUSTOMERS), sale=csv("sale_id,customer_id,price", SALES)
        )
        yield site


@pytest.fixture(scope="module")
def assistant(site):
    with assistant_of(site, "all") as assistant:
        yield assistant


@pytest.fixture(scope="module")
def churn(site, assistant):
    model = Model(site, "churn")
    model.told = assistant.ask("train", name="churn", **QUESTION)
    return model


def first_cells(reply):
    return re.findall(r"^(\d+) \|", reply, re.MULTILINE)


def test_only_train_writes_and_nothing_destroys(assistant):
    tools = assistant.portal.call(assistant.client.list_tools).tools

    assert {"describe", "plan", "train", "predict", "explain", "similar", "recommend"} < {tool.name for tool in tools}
    assert [tool.name for tool in tools if not tool.annotations.read_only_hint] == ["train"]
    assert {tool.annotations.destructive_hint for tool in tools} == {False}
    assert min(len(tool.description) for tool in tools) > 80


def test_it_finds_its_way_to_the_rows(assistant, churn):
    assert re.search(r"churn \| town \| ready \| outcome.* \| AUC", assistant.ask("describe"))
    assert "sale (customer_id) | customer" in assistant.ask("describe", dataset="town")
    assert "price | numeric" in assistant.ask("describe", dataset="town", table="sale")
    assert assistant.ask("rows", dataset="town", table="customer", where=OLD, sort="-age", limit=1).splitlines() == [
        "1 of 30 rows of customer.",
        "",
        "customer_id | town | age | outcome",
        r"45 | Nice \| Côte | 65 | leaves",
    ]


def test_training_tells_the_quality_beside_the_baseline(assistant, churn):
    model = churn.describe()

    assert f"accuracy | {model['metrics']['accuracy']:.1%} | {model['baseline']['accuracy']:.1%}" in churn.told
    assert assistant.ask("describe", model="churn") == churn.told


def test_plan_and_train_pass_on_whom_the_model_is_about(site, assistant):
    assert "of 30 examples" in assistant.ask("plan", where=OLD, **QUESTION)
    assistant.ask("train", name="old", where=OLD, **QUESTION)

    assert Model(site, "old").describe()["examples"] == 30


def test_predictions_are_those_of_the_api(assistant, churn):
    top = churn.items("predictions", OLD, sort="-_probability", limit=4)
    (cheaper,) = churn.predict(keys=[3], edits=(edits := [{"path": "sale", "key": 2, "set": {"price": 1}}]))

    assert first_cells(assistant.ask("predict", model="churn", where=OLD, limit=4)) == [str(one["key"]) for one in top]
    what_if = assistant.ask("predict", model="churn", keys="[3]", edits=edits)
    assert f"3 | {cheaper['prediction']} | {cheaper['probabilities']['leaves']:.1%} | leaves, P(leaves)" in what_if
    assert "#1 | leaves" in assistant.ask("predict", model="churn", examples=[{"sale": [{"price": 54}] * 3}])


def test_reasons_and_neighbours_are_those_of_the_api(assistant, churn):
    reason = churn.predict(keys=[3], explain=True)[0]["explanation"]["reasons"][0]
    nearest = [str(one["key"]) for one in churn.similar(key=3, k=5)]

    assert f"{reason['text']} | {reason['effect']:+.1%}\n" in assistant.ask("explain", model="churn", keys=[3])
    assert first_cells(assistant.ask("similar", model="churn", key=3)) == nearest


def test_recommendations_come_with_their_reasons(site, assistant):
    baskets.open_baskets(site, baskets.tables(customers=12, days=100))
    assert "MAP" in assistant.ask("train", name="next", dataset="shop", root="customer", target=baskets.NEXT)
    (best, *_) = baskets.recommender(site, "next").lists([1], explain=True)[0]

    reply = assistant.ask("recommend", model="next", keys=[1])
    assert f"\n{best['key']} | {best['score']:.1%}" in reply
    assert best["because"][0]["text"] in reply
    assert len(first_cells(assistant.ask("recommend", model="next", items=[best["key"]], limit=2))) == 2


def test_the_track_record_lists_the_runs(site, assistant, churn):
    assert "kinwise run churn" in assistant.ask("track_record", model="churn")
    run = accepted(site.post("/v1/models/churn/runs?wait=60", json={}))

    assert f"\n{run['at']} | 1 | " in assistant.ask("track_record", model="churn")


def test_no_model_is_replaced(assistant, churn):
    before = churn.describe()

    assert "choose another name" in assistant.refusal("train", name="churn", **QUESTION)
    assert "no field 'replace'" in assistant.refusal("train", name="churn", replace=True, **QUESTION)
    assert churn.describe() == before


@pytest.mark.parametrize(
    ("tool", "arguments", "remedy"),
    [
        ("predict", {"model": "chrun"}, "Did you mean 'churn'?"),
        ("predict", {"model": "churn", "wher": OLD}, "Did you mean 'where'?"),
        ("predict", {"model": "churn", "limit": 5000}, "less than or equal to 50"),
        ("predict", {"model": "churn", "set": {"age": 3}}, "need `keys` or `examples`"),
        ("explain", {"model": "churn"}, "give either `keys` or `examples`"),
        ("plan", QUESTION | {"target": "outcom"}, "Did you mean 'outcome'?"),
        ("rows", {"dataset": "town", "table": "sale", "columns": ["prize"]}, "Did you mean 'price'?"),
        ("explains", {}, "Did you mean 'explain'?"),
    ],
)
def test_an_error_has_its_remedy(assistant, churn, tool, arguments, remedy):
    assert remedy in assistant.refusal(tool, **arguments)


def test_a_read_key_asks_and_cannot_train(site, churn):
    with assistant_of(site, "read") as reader:
        assert first_cells(reader.ask("predict", model="churn", keys=[3])) == ["3"]
        assert "key" in reader.refusal("train", name="other", **QUESTION)
    assert site.get("/v1/models/other").status_code == 404


def test_a_long_training_does_not_hold_the_call(assistant, monkeypatch):
    from kinwise.services.models import training

    go, learn = threading.Event(), training.learn
    monkeypatch.setattr(training, "learn", lambda *arguments: go.wait(60) and learn(*arguments))
    with monkeypatch.context() as briefly:
        briefly.setattr(learning, "WAIT_SECONDS", 0.01)
        early = assistant.ask("train", name="slow", **QUESTION)
    go.set()

    assert "Call `wait`" in early
    assert "accuracy" in assistant.ask("wait", model="slow")


def test_a_call_ends_at_its_deadline(assistant, monkeypatch):
    go = threading.Event()
    monkeypatch.setattr(learning.Describe, "answer", lambda *_: go.wait(60))
    monkeypatch.setattr(server, "DEADLINE_SECONDS", 0.01)

    assert "Ask again" in assistant.refusal("describe")
    go.set()


def test_a_long_reply_is_cut_and_keeps_its_warnings():
    out = Transcript()
    out.table([f"c{n}" for n in range(40)], [["x" * 400] * 40] * 5)
    out.warnings([{"detail": "The target leaks."}])

    assert len(out.text()) <= LONGEST_REPLY
    assert out.text().endswith("Ask for fewer rows, or for one table.\n\nWarning: The target leaks.")


def test_the_command_serves_over_standard_input_and_output(site, churn):
    """With colour forced, as on a terminal, a progress bar would take over standard output."""
    command = StdioServerParameters(
        command=str(Path(sys.executable).with_name("kinwise")),
        args=["mcp", "--url", str(site.base_url)],
        env={**os.environ, "KINWISE_API_KEY": "read", "FORCE_COLOR": "1"},
    )
    strays = []

    async def note(message):
        strays.append(message)

    with talking(command, message_handler=note, read_timeout_seconds=60) as assistant:
        assert "customer 3: leaves" in assistant.ask("explain", model="churn", keys=[3])
    assert strays == []


def test_without_the_extra_it_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    result = commands.run("mcp")

    assert (result.exit_code, result.stdout) == (1, "")
    assert "pip install '.[mcp]'" in result.stderr
