import json

import pytest
from typer.testing import CliRunner

from benchmarks import accuracy, held_out, peer
from benchmarks.__main__ import app
from benchmarks.accuracy import AVERAGED, HEADINGS, SETS, Result
from benchmarks.errors import BenchmarkError
from benchmarks.report import DOCS
from benchmarks.scoring import Score, require_same_rows, score
from benchmarks.server import Server
from benchmarks.sets import DataSet

KEYS = range(1, 61)


def guess(actual, yes, repeat=0, key="1"):
    return {"key": key, "repeat": repeat, "fold": 0, "actual": actual, "probabilities": {"yes": yes, "no": 1 - yes}}


def estimate(actual, prediction, interval=None):
    return {"repeat": 0, "actual": actual, "prediction": prediction, "interval": interval}


def write_set(folder, targets, task="classification", test=None):
    """Sales whose amount is their key. Without `test`, they have two repeats of two folds."""
    folder.mkdir()
    model = {"root": "sale", "target": "outcome", "task": task}
    (folder / "task.json").write_text(json.dumps({"model": model} | ({"test": test} if test else {})))
    (folder / "schema.json").write_text(json.dumps({"tables": {"sale": {"primary_key": ["id"]}}}))
    rows = [f"{key},{key}.5,{target}\n" for key, target in zip(KEYS, targets, strict=True)]
    (folder / "sale.csv").write_text("id,amount,outcome\n" + "".join(rows))
    if not test:
        (folder / "folds.txt").write_text("id,r0,r1\n" + "".join(f"{key},{key % 2},{key // 2 % 2}\n" for key in KEYS))
    return DataSet.read(folder)


@pytest.fixture(scope="module")
def server(module_client):
    return Server(module_client, 0)


def test_repeats_are_scored_apart_and_then_averaged():
    # Three of four pairs are in order, then all four. With under ten rows, each row is a bin.
    first = [guess("no", 0.1), guess("no", 0.4), guess("yes", 0.35), guess("yes", 0.8)]
    second = [guess("no", 0.0, 1), guess("no", 0.1, 1), guess("yes", 0.2, 1), guess("yes", 0.3, 1)]

    found = score(first + second)

    assert found.value == pytest.approx((75 + 100) / 2)
    assert found.calibration_error == pytest.approx((0.1 + 0.4 + 0.65 + 0.2 + 0 + 0.1 + 0.8 + 0.7) / 8)


def test_numbers_have_a_squared_error_and_with_intervals_a_coverage():
    records = [estimate(1, 2, [1, 3]), estimate(5, 2, [1, 3])]

    assert score(records) == Score(5, coverage=0.5)
    assert score([estimate(1, 2), estimate(5, 2)]) == Score(5)


@pytest.mark.parametrize("theirs", [[], [guess("no", 0) | {"fold": 1}], [guess("no", 0)] * 2])
def test_sides_that_held_out_different_rows_are_not_compared(theirs):
    with pytest.raises(BenchmarkError, match="holding out 1 in fold 0"):
        require_same_rows("shop", [guess("no", 0)], theirs)


@pytest.mark.parametrize(
    ("name", "ours", "theirs", "cells"),
    [
        ("voting", 99.04, 98.86, ["99.0", "98.9", "0.1 ahead", "99.3 (SVM)", "0.3 behind"]),
        ("voting", 99.26, 99.34, ["99.3", "99.3", "level", "99.3 (SVM)", "level"]),
        ("servo", 0.3, 0.375, ["0.300", "0.375", "0.075 ahead", "0.288 (getML)", "0.012 behind"]),
    ],
)
def test_a_row_says_who_is_ahead(name, ours, theirs, cells):
    row = Result(SETS[name], Score(ours), Score(theirs), 1).row()

    assert (row[2:7], len(row)) == (cells, len(HEADINGS))


def test_the_mean_needs_all_seven_sets_and_covers_no_other():
    results = {
        name: Result(entry, Score(90 + place, place / 100), Score(94, 0.05), place)
        for place, (name, entry) in enumerate(SETS.items())
    }

    mean = accuracy.rows(results)[len(AVERAGED)]
    del results["musk2"]

    assert mean[2:] == [
        "93.0",
        "94.0",
        "1.0 behind",
        "92.7 (each set's best)",
        "0.3 ahead",
        "0.030",
        "0.050",
        "",
        "3.0",
    ]
    assert [row[0] for row in accuracy.rows(results)] == [SETS[name].title for name in results]


def test_an_evaluation_holds_out_the_given_folds(server, tmp_path, monkeypatch):
    monkeypatch.setattr(held_out, "PAGE_ROWS", 50)
    data = write_set(tmp_path / "shop", [2 * key for key in KEYS], "regression")

    records, _ = held_out.predict(server, data)

    expected = [(str(key), repeat, key // (repeat + 1) % 2, 2 * key) for key in KEYS for repeat in (0, 1)]
    assert sorted((r["key"], r["repeat"], r["fold"], r["actual"]) for r in records) == sorted(expected)
    assert server.call("GET", "evaluations")["items"] == []


@pytest.mark.thorough
def test_a_test_split_is_not_learnt_from(tmp_path, monkeypatch):
    # The tested rows break the rule that all others follow, so an honest model ranks them backwards.
    targets = ["yes" if (key > 35) != (key % 10 == 0) else "no" for key in KEYS]
    write_set(tmp_path / "flights", targets, test="id divisible by 10")
    theirs = [guess(targets[key - 1], 0.5, key=str(key)) for key in KEYS[9::10]]
    monkeypatch.setattr(peer, "out_of_fold", lambda data, threads: theirs)

    done = CliRunner().invoke(app, ["accuracy", f"--data={tmp_path}", "--only=flights", "--threads=1"])

    row = "Flights | AUC × 100 | 0.0 | 50.0 | 50.0 behind |  |  |"
    assert done.stderr.startswith(row), done.exception
    assert done.stdout.splitlines()[2].startswith(f"| {row}")


def test_a_set_with_no_way_to_hold_rows_out_is_refused(server, folder):
    (folder / "folds.txt").unlink()

    with pytest.raises(BenchmarkError, match=r"needs a folds\.txt"):
        held_out.predict(server, DataSet.read(folder))


def test_an_unknown_set_is_refused(tmp_path):
    with pytest.raises(BenchmarkError, match=r"no set 'musk'.*musk1"):
        accuracy.run(tmp_path, 1, ["musk"], print)


def test_only_a_whole_table_goes_into_the_docs(tmp_path):
    done = CliRunner().invoke(app, ["accuracy", f"--data={tmp_path}", "--only=servo", "--write"])

    assert done.exit_code == 2
    assert (DOCS / "accuracy.md").read_text(encoding="utf-8").count("<!-- accuracy -->") == 2
