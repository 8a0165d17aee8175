"""Batches, duplicates and outliers from the Python client and the commands."""

import json

import pyarrow.parquet as pq
import pytest

from benchmarks import dirty
from kinwise import Client
from kinwise.client import similar_calls
from tests.helpers import commands
from tests.helpers.records import records_model


@pytest.fixture(scope="module")
def model(make_site):
    """40 rows. 40 is a copy of 1 with another `x0`, and 2 has a wild `x3`."""
    rows = dirty.measurements(39)
    rows = [*rows, rows[0] | {"x0": rows[0]["x0"] + 0.01}]
    rows[1]["x3"] = 9000
    with make_site() as site:
        yield records_model(site, "m", [{"id": n} | row for n, row in enumerate(rows, 1)])


def run(model, line, status=0):
    result = commands.run(*line.split(), KINWISE_URL=str(model.client.base_url))
    assert result.exit_code == status, result.output
    return " ".join(result.output.split())


def test_the_client_gives_frames(model, monkeypatch):
    monkeypatch.setattr(similar_calls, "MOST_KEYS", 7)
    with Client(str(model.client.base_url), frames="arrow") as client:
        batch, exported = client.similar("m", keys=range(1, 41), k=2), client.neighbors("m", k=2)
        liked = client.similar("m", like=[1, 5], unlike=2, k=3)
        pairs, top, ranked = client.duplicates("m"), client.outliers("m", limit=3), client.outliers("m", limit=None)

    assert batch.select(["_query", "id"]).columns == exported.select(["id", "_neighbor_id"]).columns
    assert liked.select(["id", "_closest"]).to_pylist() == [
        {"id": each["key"], "_closest": each["closest"]} for each in model.similar(like=[1, 5], unlike=[2], k=3)
    ]
    assert pairs.select(["a_id", "b_id", "_differences"]).to_pylist() == [{"a_id": 1, "b_id": 40, "_differences": "x0"}]
    assert (top.to_pylist(), top["id"][0].as_py(), len(ranked)) == (ranked.to_pylist()[:3], 2, 40)


def test_the_commands_show_and_write_the_lists(model, tmp_path):
    assert run(model, "similar m 1 2 --limit 1").count("Most like t ") == 2
    assert "Most like t 1 and 5, unlike 2 t similarity closest to" in run(
        model, "similar m --like 1 --like 5 --unlike 2"
    )
    assert "X3 9000" in run(model, "similar m 2 --explain")
    assert f"~ 40 {model.example(40)['x0']} = =" in run(model, "duplicates m")
    assert "No two rows" in run(model, "duplicates m --where id=7")
    assert "X3 is 9,000 (typical: " in run(model, "outliers m --limit 1")
    assert json.loads(run(model, "outliers m --limit 2 --json"))["items"] == model.items("outliers", limit=2)
    for command, count in (("similar m --limit 3", 120), ("duplicates m", 1), ("outliers m", 40)):
        run(model, f"{command} --output {tmp_path / 'all.parquet'}")
        assert len(pq.read_table(tmp_path / "all.parquet")) == count
    for misuse in ("similar m 1 --like 2", "similar m 1 --unlike 2", "outliers m --output all.txt"):
        run(model, misuse, status=2)
