"""The commands that learn and ask, in this process, against one small server."""

import csv
import json
import re
import socket
from concurrent.futures import Future

import pyarrow.parquet as pq
import pytest
from typer.main import get_command

from kinwise.cli import syntax
from kinwise.cli.files import write_rows
from kinwise.cli.main import app
from kinwise.cli.server import running
from kinwise.client.connection import Connection, connect
from kinwise.errors import DiskFull
from kinwise.settings import Settings
from tests.helpers import commands

ODD = "=[red]\x1b[2J:smile:"
KNN = ["--algorithm", "knn", "--param", "k=3"]


def invoke(*arguments, code=0, stdin=None, **variables):
    result = commands.run(*arguments, stdin=stdin, **variables)
    assert result.exit_code == code, result.output
    assert "\x1b" not in result.output
    return result


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Every third customer leaves, and has the small sales. Shelves have a composite key."""
    folder = tmp_path_factory.mktemp("shop")
    customers = [f"{n},{20 + n},{ODD if n % 3 == 0 else 'stays'}" for n in range(1, 46)] + ["46,30,"]
    sales = [
        f"{n * 12 + month},{n},2024-{month:02}-10,{(90 if n % 3 else 5) + month}"
        for n in range(1, 47)
        for month in range(1, 13)
        if (n + month) % 4 == 0
    ]
    shelves = [f"{aisle},{side},{aisle * 2.5},{aisle % 4}" for aisle in range(1, 11) for side in "ab"]
    (folder / "customer.csv").write_text("\n".join(["customer_id,age,outcome", *customers]))
    (folder / "sale.csv").write_text("\n".join(["sale_id,customer_id,day,amount", *sales]))
    (folder / "shelf.csv").write_text("\n".join(["aisle,side,width,age", *shelves]))
    tables = {"shelf": {"primary_key": ["aisle", "side"]}, "sale": {"time_column": "day"}}
    (folder / "schema.json").write_text(json.dumps({"tables": tables}))
    return folder


@pytest.fixture(scope="module")
def url(tmp_path_factory, folder):
    with running(Settings(port=0, data_dir=tmp_path_factory.mktemp("data"))) as server:
        invoke("load", "shop", folder, "--url", server.url)
        invoke("train", "churn", "--target", "outcome", *KNN, "--url", server.url)
        yield server.url


@pytest.fixture
def run(url):
    return lambda *arguments, **more: invoke(*arguments, KINWISE_URL=url, **more)


@pytest.fixture
def reply(run):
    return lambda *arguments, **more: json.loads(run(*arguments, "--json", **more).stdout)


@pytest.fixture
def no_default_server(monkeypatch):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        monkeypatch.setattr("kinwise.cli.session.DEFAULT_URL", f"http://127.0.0.1:{reserved.getsockname()[1]}")
        yield


def test_three_commands_lead_from_a_folder_to_explanations_with_no_server(folder, tmp_path, no_default_server):
    data = tmp_path / "my data"
    invoke("load", "shop", folder, "--data-dir", data)
    trained = invoke("train", "churn", "--target", "customer.outcome", *KNN, "--data-dir", data).stdout
    explained = invoke("predict", "churn", "--explain", KINWISE_DATA_DIR=str(data)).stdout

    for words in ("baseline", "AUC", "amount", f"kinwise predict churn --explain --data-dir '{data}'"):
        assert words in trained
    assert re.search(r"baseline +one rule.*The best rule on one attribute: If .+ is .*; otherwise", trained, re.DOTALL)
    assert explained.count("precedent") / 3 == explained.count("alike in") == explained.count("A typical example") == 3
    assert explained.count("Evidence, from the 25 nearest training examples: ") == 3
    assert re.search(r"amount.* \(typical: [\d.]+\) +\+[\d.]+%.*\n +see sale \d+: amount \d+, ", explained)
    assert "=[red]\\x1b[2J:smile:" in explained


def test_with_no_server_both_ways_out_are_named_and_no_directory_is_made(no_default_server, tmp_path):
    message = invoke("ls", code=1).stderr

    assert "kinwise serve" in message
    assert "--data-dir" in message
    assert "not a data directory" in invoke("ls", "--data-dir", tmp_path / "typo", code=1).stderr
    assert not (tmp_path / "typo").exists()


def test_a_server_at_the_default_address_outranks_the_environments_directory(url, monkeypatch, tmp_path):
    monkeypatch.setattr("kinwise.cli.session.DEFAULT_URL", url)

    assert "churn" in invoke("ls", KINWISE_DATA_DIR=str(tmp_path)).stdout


def test_options_become_the_request(run, reply, tmp_path):
    (tmp_path / "base.json").write_text(json.dumps({"train_keys": list(range(1, 31)), "seed": 1}))
    options = ["--target", "outcome", *KNN, "--request", tmp_path / "base.json", "--seed", 0, "--positive", "stays"]
    options += ["--threshold", 0.4, "--ignore", "customer.age", "--weight", "/sale.amount=2", "--max-depth", 1]

    assert "--replace" in run("train", "churn", *options, code=1).stderr
    model = reply("train", "other", *options, "--replace")

    assert (model["examples"], model["positive"], model["threshold"], model["params"]["k"]) == (30, "stays", 0.4, 3)
    assert (model["request"]["seed"], model["request"]["weights"][0]["path"]) == (0, ["sale"])
    assert "age" not in [one["column"] for one in model["inputs"]]
    run("rm", "model", "other")
    run("ls", "other", code=1)


def test_a_question_about_the_future_is_planned_trained_and_asked(run, reply):
    question = ["--root", "customer", "--events", "sale", "--within", "2mo", "--event-where", "amount>1", "--above", 0]
    question += ["--every", "2mo", "--first-cutoff", "2024-03-01", "--ignore", "customer.outcome", *KNN]

    assert "2024-05-01" in run("train", "again", *question, "--plan").stdout
    run("ls", "again", code=1)
    assert "chance of a sale with amount over 1 in the next 2 months" in run("train", "again", *question).stdout
    listed = run("predict", "again", "--at", "2024-07-01", "--where", "_probability<=100%").stdout
    assert "at 2024-07-01" in listed
    assert "such" in listed
    assert "true" not in listed.partition("\n")[2]
    assert reply("evaluate", "again", "--folds", 2)["request"]["cv"]["by"] == "time"


def test_an_evaluation_is_shown_found_by_the_start_of_its_id_and_deleted(run, reply):
    evaluation = reply("evaluate", "churn", "--folds", 3, "--repeats", 2)
    short = evaluation["id"][:8]

    assert [fold["params"]["k"] for fold in evaluation["folds"]] == [3] * 6
    assert short in run("ls").stdout
    assert "predicted stays" in run("ls", short).stdout
    assert "ready" in run("ls", "job", evaluation["job"][:8]).stdout
    run("rm", "evaluation", short)
    assert short not in run("ls", "evaluations").stdout


def test_rows_are_ranked_and_filtered(reply):
    ranked = [item["probability"] for item in reply("predict", "churn", "--limit", 46)["items"]]
    oldest = reply("predict", "churn", "--where", "age in 21,22,23", "--sort", "-age")["items"]
    unknown = reply("predict", "churn", "--where", "outcome is null", "--explain")["predictions"]

    assert ranked == sorted(ranked, reverse=True)
    assert [item["key"] for item in oldest] == [3, 2, 1]
    assert [item["key"] for item in unknown] == [46]
    assert reply("predict", "churn", "--where", "age>500", "--explain")["predictions"] == []


def test_examples_come_as_json_or_csv_and_leave_as_files(run, reply, tmp_path):
    as_json = reply("predict", "churn", "--examples", "-", stdin='{"customer_id": 3, "age": 23}')
    (tmp_path / "new.csv").write_text("customer_id,age\n3,23\n4,\n", encoding="utf-8-sig")
    run("predict", "churn", "--examples", tmp_path / "new.csv", "--explain", "--output", tmp_path / "out.csv")
    run("predict", "churn", "--where", "age>21", "--output", tmp_path / "all.parquet")
    run("predict", "churn", "--limit", 2, "--output", tmp_path / "top.parquet")
    run("held-out", "churn", "--limit", 3, "--output", tmp_path / "worst.parquet")

    assert pq.read_table(tmp_path / "worst.parquet").num_rows == 3
    first, second = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert as_json["predictions"][0]["prediction"] == ODD
    assert (first["_prediction"], second["_prediction"], second["age"]) == (f"'{ODD}", "stays", "")
    assert "amount" in first["_reason_1"]
    everyone, top = pq.read_table(tmp_path / "all.parquet"), pq.read_table(tmp_path / "top.parquet")
    assert (everyone.num_rows, top["_prediction"].to_pylist()) == (45, [ODD, ODD])
    assert set(top.column_names) == set(everyone.column_names)


def test_every_way_to_a_file_gives_the_same_reasons(run, tmp_path):
    def written(*arguments):
        run("predict", "churn", *arguments, "--explain", "--output", tmp_path / "why.parquet")
        return pq.read_table(tmp_path / "why.parquet").to_pylist()

    everyone, top = written(), written("--limit", 4)
    (one,) = written(everyone[0]["customer_id"])

    assert (len(everyone), len(top), set(top[0])) == (46, 4, set(everyone[0]))
    reasons = {name: value for name, value in everyone[0].items() if name.startswith("_reason_")}
    assert len(reasons) == 6
    for row in (top[0], one):
        assert {name: row[name] for name in reasons} == pytest.approx(reasons, abs=1e-5)


def test_related_rows_are_tried_otherwise(run, reply):
    larger = ["--change", "sale[37]:amount=95", "--remove", "sale[41]", "--remove", "sale[45]"]
    larger += ["--add", "sale:amount=96,day=2024-05-10", "--add", 'sale:{"amount": 99, "day": "2024-09-10"}']

    assert reply("predict", "churn", 3, *larger)["predictions"][0]["prediction"] == "stays"
    assert re.search(r"without the changes.* stays .*smile:, P", run("predict", "churn", 3, *larger).stdout, re.DOTALL)
    assert "Without the changes: =[red]" in run("predict", "churn", 3, *larger, "--explain").stdout
    assert "PATH[KEY]" in run("predict", "churn", 3, "--remove", "sale", code=2).stderr


def test_a_file_guards_against_formulas_as_the_service_does(tmp_path):
    write_rows([{"=name": text, "n": -1} for text in (" =1+1", "-5", "-a", None)], tmp_path / "out.csv")

    rows = list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))
    assert rows == [["'=name", "n"], ["' =1+1", "-1"], ["-5", "-1"], ["'-a", "-1"], ["", "-1"]]


def test_composite_keys_are_typed_as_they_are_shown(run, reply):
    run("train", "wide", "--target", "width", *KNN)

    assert [one["key"] for one in reply("predict", "wide", "7,a", "1,b")["predictions"]] == [[7, "a"], [1, "b"]]
    assert "shelf 7,a: " in run("predict", "wide", "7,a", "--explain").stdout
    assert "7,b" in run("similar", "wide", "7,a").stdout
    top = ["predict", "wide", "--where", "aisle=4", "--limit", 1]
    assert reply(*top, "--set", "age=3")["predictions"][0]["prediction"] != reply(*top)["items"][0]["prediction"]


def test_neighbours_prototypes_and_segments(run, reply):
    near = reply("similar", "churn", 3, "--where", "outcome=stays", "--limit", 2)["neighbors"]
    explained = run("similar", "churn", 3, "--explain").stdout
    run("train", "kinds", "--root", "customer", "--segments", 2)

    assert [one["row"]["outcome"] for one in near] == ["stays", "stays"]
    assert explained.count("differs most in") == explained.count("paired sale") == 3
    assert "purity" in run("prototypes", "churn").stdout
    assert "(others " in run("prototypes", "kinds").stdout
    label = reply("predict", "kinds", 3)["predictions"][0]["prediction"]
    run("rename-segment", "kinds", label, "Regulars")
    assert f"{label} (Regulars)" in run("predict", "kinds", 3).stdout
    assert f"segment {label} (Regulars)" in run("predict", "kinds", 3, "--explain").stdout


def test_a_narrow_terminal_drops_columns_and_says_so(run):
    narrow = run("ls", "models", COLUMNS="60").stdout

    assert max(map(len, narrow.splitlines())) <= 60
    assert "in a wider terminal" in narrow
    assert "amount" in run("predict", "churn", 3, "--explain", COLUMNS="40").stdout
    assert "created" in run("ls", "models", COLUMNS="200").stdout


@pytest.mark.parametrize("moment", ["POST", "GET"])
def test_an_interrupt_cancels_the_job_and_exits_with_130(run, reply, monkeypatch, moment):
    real_call, real_result, calls = Connection.call, Future.result, []

    def call(self, method, path, **request):
        calls.append(path)
        if moment == "GET" and path.startswith("jobs/") and method == "GET":
            raise KeyboardInterrupt
        return real_call(self, method, path, **request)

    def result(self, *arguments):
        value = real_result(self, *arguments)
        if moment == "POST" and calls[-1:] == ["evaluations"] and isinstance(value, dict) and "job" in value:
            monkeypatch.setattr(Future, "result", real_result)
            raise KeyboardInterrupt
        return value

    monkeypatch.setattr(Connection, "call", call)
    monkeypatch.setattr(Future, "result", result)
    run("evaluate", "churn", "--folds", 10, "--repeats", 100, code=130)
    monkeypatch.undo()

    assert reply("ls", "job", calls[-1].split("/")[1])["status"] == "cancelled"


def test_a_job_that_another_cancels_exits_with_1(run, url, monkeypatch):
    def start(connection, path, **request):
        queued = connection.call("POST", path, **request)
        with connect(url) as other:
            other.call("POST", f"jobs/{queued['job']}/cancel")
        return queued

    monkeypatch.setattr("kinwise.client.routes.start_job", start)
    result = run("evaluate", "churn", "--folds", 10, "--repeats", 100, "--json", code=1)

    assert (result.stdout, "cancelled" in result.stderr) == ("", True)


def test_a_failed_job_gives_its_error_and_exits_with_1(run, monkeypatch):
    def fail(*_, **__):
        raise DiskFull("The disk is full.", code="disk_full")

    monkeypatch.setattr("kinwise.services.jobs.live_job.LiveJob.report", fail)

    assert run("train", "doomed", "--target", "outcome", *KNN, code=1).stderr == "The disk is full.\n"
    assert "Status: failed. The disk is full." in run("ls", "doomed").stdout


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("train m", 2, "--target"),
        ("train m --target age", 2, "customer.age or shelf.age"),
        ("train m --target outcme", 2, "Did you mean 'outcome'?"),
        ("train m --root customer --events sale", 2, "--within"),
        ("train m --target outcome --window 3y", 2, "6mo"),
        ("train m --target outcome --param k", 2, "NAME=VALUE"),
        ("train m --target outcome --algorithm forest", 1, "knn"),
        ("evaluate churn --by-time --repeats 2", 2, "--repeats"),
        ("predict chrun", 1, "'churn'"),
        ("predict churn/map", 1, "not a name"),
        ("predict churn 999", 1, "999"),
        ("predict churn 1 --limit 2", 2, "only one"),
        ("predict churn --where age", 2, "not a test"),
        ("predict churn --output out.xlsx", 2, ".parquet"),
        ("predict churn --examples -", 2, "no example"),
        ("similar churn", 2, "a key"),
        ("ls shpo", 1, "'shop'"),
        ("rm shop churn", 2, "kind"),
        ("rm dataset shop", 1, "--cascade"),
    ],
)
def test_a_mistake_is_one_sentence_with_the_right_exit_code(run, line, code, words):
    result = run(*line.split(), code=code)

    (sentence,) = result.stderr.splitlines()
    assert words in sentence
    assert result.stdout == ""


@pytest.mark.parametrize(
    ("text", "parsed"),
    [
        ("a b >= -1", ("a b", ">=", "-1")),
        ("note=x in y<z", ("note", "=", "x in y<z")),
        ("days in arrears>3", ("days in arrears", ">", "3")),
        ('town in a, "b,c"', ("town", "in", ["a", "b,c"])),
        ("days in arrears is not null", ("days in arrears", "is_null", False)),
    ],
)
def test_conditions(text, parsed):
    assert tuple(syntax.conditions([text])[0].values()) == parsed


def test_every_command_has_an_example():
    assert [name for name, one in get_command(app).commands.items() if f"  kinwise {name}" not in one.help] == []
