"""`kinwise refresh`, night after night, and the commands that read what it leaves."""

import json
import os
import sqlite3
from contextlib import closing
from datetime import date, timedelta
from random import Random
from uuid import uuid4

import numpy as np
import psycopg
import pytest
from sklearn import metrics
from sqlalchemy import make_url

import kinwise
from tests.helpers import commands
from tests.helpers.datasets import accepted
from tests.helpers.models import Model
from tests.helpers.runs import file_of

WINDOW = timedelta(days=28)


@pytest.fixture(scope="module")
def site(make_site):
    with make_site(threads=1, kept_versions=2) as site:
        yield site


@pytest.fixture
def say(site):
    def run(*words, code=0, **variables):
        result = commands.run(*words, KINWISE_URL=str(site.base_url), **variables)
        assert result.exit_code == code, result.output
        return result

    return run


@pytest.fixture
def postgres():
    """Its URL, and a connection."""
    if not (cluster := os.environ.get("KINWISE_TEST_POSTGRES")):
        pytest.skip("KINWISE_TEST_POSTGRES names no PostgreSQL. Run the tests through .ci/with-postgres.")
    name = f"s{uuid4().hex}"
    url = make_url(cluster).update_query_dict({"options": f"-csearch_path={name}"}).render_as_string(False)
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {name}")
        yield url, connection
        connection.execute(f"DROP SCHEMA {name} CASCADE")


def day(number):
    return date(2024, 1, 1) + timedelta(days=number)


def test_months_of_a_shop_are_replayed_with_one_refresh_a_night(site, say, postgres):
    url, shop = postgres
    rng = Random(0)
    customers = [(n, day(0 if n < 24 else 12 * (n - 17)), rng.choice(["Ayr", "Bath"])) for n in range(30)]
    visits = [(who, day(n)) for n in range(170) for who, joined, _ in customers if joined <= day(n)]
    sales = [
        (n, *visit, rng.randint(5, 90)) for n, visit in enumerate(visits) if rng.random() < (0.015, 0.08)[visit[0] % 2]
    ]
    shop.execute(
        "CREATE TABLE customer (id integer PRIMARY KEY, joined date, town text);"
        "CREATE TABLE sale (id integer PRIMARY KEY, customer_id integer REFERENCES customer ON DELETE CASCADE, "
        "day date, total integer)"
    )

    def trade(start, stop):
        new = [row for row in customers if day(start) <= row[1] < day(stop)]
        shop.cursor().executemany("INSERT INTO customer VALUES (%s, %s, %s)", new)
        sold = [row for row in sales if day(start) <= row[2] < day(stop) and (row[1] != 7 or start < 130)]
        shop.cursor().executemany("INSERT INTO sale VALUES (%s, %s, %s, %s)", sold)

    def night():
        result = say("refresh", "buys", "--json", KINWISE_REFRESH_FROM=url, KINWISE_REFRESH_TO=url)
        assert make_url(url).password not in result.output
        found = shop.execute("SELECT * FROM buys_predictions ORDER BY id")
        return json.loads(result.stdout), [
            dict(zip([c.name for c in found.description], r, strict=True)) for r in found
        ]

    trade(0, 90)
    say("sync", "replayed", url)
    target = {"path": ["sale"], "within": "28d", "above": 0}
    (model := Model(site, "buys", dataset="replayed", root="customer", target=target)).train()
    delivered = {}
    for start in range(90, 170, 20):
        trade(start, start + 20)
        if start == 130:
            shop.execute("DELETE FROM customer WHERE id = 7")
        summary, written = night()
        assert (summary["status"], summary["changed"], summary["new_run"]) == ("ok", True, True)
        assert written == file_of(model, "predictions", explain=True).to_pylist()
        assert [row["id"] for row in written] == [n for (n,) in shop.execute("SELECT id FROM customer ORDER BY id")]
        delivered[written[0]["_at"].date()] = written

    again, rewritten = night()
    assert (again["changed"], again["run"], rewritten) == (False, summary["run"], written)
    record = model.items("track-record")[::-1]
    assert [each["at"] for each in record] == list(map(str, delivered))
    assert len({each["version"] for each in record}) > 1
    assert [each["status"] for each in record] == ["complete"] * 2 + ["pending"] * 2
    assert again["track_record"] == record[1]
    for tracked, (at, rows) in zip(record[:2], delivered.items(), strict=False):
        query = "SELECT customer_id FROM sale WHERE day >= %s AND day < %s"
        buyers, rows = {n for (n,) in shop.execute(query, [at, at + WINDOW])}, [row for row in rows if row["id"] != 7]
        bought, said = [row["id"] in buyers for row in rows], [row["_probability"] for row in rows]
        promised = accepted(site.get(f"{model.url}/runs/{tracked['id']}"))["promised"]
        assert (tracked["version"], tracked["promised"]) == (rows[0]["_version"], promised)
        assert tracked["realised"]["auc"] == pytest.approx(metrics.roc_auc_score(bought, said))
        assert tracked["realised"]["brier"] == pytest.approx(metrics.brier_score_loss(bought, said))
        assert (tracked["predicted_rate"], tracked["actual_rate"]) == pytest.approx((np.mean(said), np.mean(bought)))
        assert [row["key"] for row in model.items(f"runs/{tracked['id']}/predictions")] == [row["id"] for row in rows]


@pytest.fixture
def churn(site, say, tmp_path):
    """A SQLite database's URL and connection, with a model `churn` of it. The last ten customers have no outcome."""
    with closing(sqlite3.connect(tmp_path / "shop.db", isolation_level=None)) as shop:
        shop.execute("CREATE TABLE customer (id INTEGER PRIMARY KEY, age INTEGER, gone TEXT)")
        rows = [(n, 20 + n * 7 % 30, None if n >= 30 else "yes" if n * 7 % 30 < 10 else "no") for n in range(40)]
        shop.executemany("INSERT INTO customer VALUES (?, ?, ?)", rows)
        say("sync", "shop", url := f"sqlite:///{tmp_path}/shop.db")
        Model(site, "churn", root="customer", target="gone").train()
        yield url, shop
    site.delete("/v1/datasets/shop?cascade=true").raise_for_status()


def test_the_live_version_delivers_when_retraining_fails_or_is_held_back(say, churn):
    url, shop = churn
    both = "refresh", "churn", "--from", url, "--to", url, "--json"

    shop.execute("UPDATE customer SET gone = 'no' WHERE id = 31")
    held = say(*both, "--promote", "never")
    shop.execute("UPDATE customer SET gone = 'no'")
    shop.execute("DELETE FROM customer WHERE id = 2")
    failed = say(*both, code=3)

    assert "Version 2 is held back" in held.stderr
    assert "Retraining failed" in failed.stderr
    summaries = [json.loads(each.stdout) for each in (held, failed)]
    assert [(each["status"], each["retrain"]["outcome"], each["version"]) for each in summaries] == [
        ("ok", "held_back", 1),
        ("retraining_failed", "failed", 1),
    ]
    written = shop.execute("SELECT count(*), max(_version), max(_reason_1) LIKE 'Age is%' FROM churn_predictions")
    assert written.fetchall() == [(39, 1, True)]


def test_a_bad_destination_is_found_before_any_work_and_a_bad_source_leaves_the_table(site, say, churn):
    url, shop = churn
    say("refresh", "churn", "--to", url, "--no-retrain", "--no-explain")
    shop.execute("DELETE FROM customer")

    taken = json.loads(
        say("refresh", "churn", "--from", url, "--to", url, "--table", "customer", "--json", code=1).stdout
    )
    emptied = json.loads(say("refresh", "churn", "--from", url, "--to", url, "--json", code=1).stdout)
    secret = say("refresh", "churn", "--to", "oracle://me:hunter2@/x", "--json", code=1)

    assert (taken["failed_step"], taken["error"]["code"], taken["sync"]) == ("check", "table_exists", None)
    assert (emptied["status"], emptied["failed_step"], emptied["error"]["code"]) == ("failed", "sync", "table_emptied")
    assert "hunter2" not in secret.output
    assert shop.execute("SELECT count(*) FROM churn_predictions").fetchall() == [(40,)]
    assert accepted(site.get("/v1/models/churn/runs"))["total"] == 1
    say("refresh", "churn", "--table", "t", code=2)
    say("refresh", "churn", "--to", "", code=2)


def test_the_commands_and_the_client_show_the_runs(site, say, churn, tmp_path):
    url, shop = churn
    assert "no run yet" in say("track-record", "churn").stdout
    assert "40 rows" in say("run", "churn").stdout
    shop.execute("UPDATE customer SET gone = CASE WHEN age < 30 THEN 'yes' ELSE 'no' END WHERE id < 36")

    with kinwise.Client(str(site.base_url), frames="arrow") as client:
        summary = client.refresh("churn", url, url, table="scores", promote="always")
        latest, first = client.runs("churn")
        assert (summary.run, summary.written.rows, summary.track_record.outcomes) == (latest, 40, 6)
        assert client.track_record("churn")["realised_accuracy"].to_pylist() == [None, 1.0]
        assert client.run_predictions("churn") == client.predict_all("churn", explain=True)

    assert "6 of 10" in say("track-record", "churn").stdout
    assert "nothing has changed since run" in say("refresh", "churn", "--from", url).stdout
    assert "Age is" in say("runs", "churn", "latest", "--where", "_prediction=yes").stdout
    say("runs", "churn", first.id[:8], "--output", tmp_path / "first.csv")
    assert len((tmp_path / "first.csv").read_text().splitlines()) == 41
    say("runs", "churn", first.id[:8], "--delete")
    assert "1 run of churn" in say("runs", "churn").stdout
