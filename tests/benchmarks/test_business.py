import gzip
import json
import os
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest
from typer.testing import CliRunner

from benchmarks import __main__ as commands
from benchmarks import peer
from benchmarks.business import comparison, scaling, sides
from benchmarks.business.sides import Ours, Theirs
from benchmarks.business.splits import blanked
from benchmarks.errors import BenchmarkError
from benchmarks.server import Server
from benchmarks.sets import DataSet

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Memory and cores are read from Linux.")

# Importing numpy is nearly all of its cost.
PEER = """
import sys
import numpy as np
if __name__ == "__main__":
    print("done")
    np.savez(sys.argv[2], keys=["1", "{last}", "4"], y=[1, 0, 1], test=[1, 2], p=[[0.5, 0.5], [0.5, 0.5]])
"""


def write_set(directory, name, target, task="classification", held=range(0, 40, 5)):
    folder = directory / name
    folder.mkdir()
    rows = "".join(f'{n},{n // 10},"a, b",{target(n // 10)}\n' for n in range(40))
    (folder / "sale.csv.gz").write_bytes(gzip.compress(f"id,x,note,y\n{rows}".encode()))
    (folder / "shop.csv").write_text("id\n1\n")
    (folder / "split.txt").write_text(
        "id,part\n" + "".join(f"{n},{'test' if n in held else 'train'}\n" for n in range(40))
    )
    (folder / "schema.json").write_text(json.dumps({"tables": {"sale": {"primary_key": ["id"]}}}))
    model = {"root": "sale", "target": "y", "task": task, "algorithm": "knn", "params": {"k": 3}}
    (folder / "task.json").write_text(json.dumps({"model": model}))
    return DataSet.read(folder)


@pytest.fixture
def server(emptied_client, monkeypatch):
    """The application in this process, in place of each fresh server."""
    server = Server(emptied_client, os.getpid())
    monkeypatch.setattr(sides, "fresh_server", lambda: nullcontext(server))
    return server


def test_only_the_test_rows_targets_are_blanked(tmp_path):
    data = write_set(tmp_path, "shop", lambda x: f"0{x}", held=[1, 39])
    (tmp_path / "copy").mkdir()
    hidden, truth = blanked(data, tmp_path / "copy")

    assert truth == {"1": "00", "39": "03"}
    assert (hidden.name, list(hidden.files)) == ("shop", ["sale", "shop"])
    assert hidden.files["sale"].read_text().splitlines()[1:4] == ['0,0,"a, b",00', '1,0,"a, b",', '2,0,"a, b",00']


@pytest.mark.parametrize(
    ("target", "task", "measure"),
    [
        (lambda x: int(x > 1), "classification", "AUC"),
        (lambda x: "ABCD"[x], "classification", "accuracy"),
        (lambda x: 2.5 * x, "regression", "R²"),
    ],
)
def test_kinwise_learns_from_the_training_rows_and_is_scored_on_the_others(server, tmp_path, target, task, measure):
    ours = sides.run_ours(write_set(tmp_path, "shop", target, task))

    assert (ours.measure, ours.figure) == (measure, pytest.approx(100, abs=1))
    assert server.call("GET", "models/shop")["examples"] == 32
    assert min(ours.seconds, ours.other_seconds, ours.peak_bytes) > 0


def test_the_peer_is_timed_without_its_imports_and_must_predict_the_test_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(peer, "PYTHON", Path(sys.executable))
    data, script = write_set(tmp_path, "shop", str, held=[3, 4]), tmp_path / "peer.py"

    script.write_text(PEER.format(last=3))
    theirs = sides.run_theirs(data, script)
    assert (theirs.measure, theirs.figure) == ("AUC", 50)
    assert 0 < theirs.seconds < 0.02
    script.write_text(PEER.format(last=2))
    with pytest.raises(BenchmarkError, match="other rows"):
        sides.run_theirs(data, script)
    script.write_text("raise SystemExit('out of luck')")
    with pytest.raises(BenchmarkError, match="out of luck"):
        sides.run_theirs(data, script)


def test_scaling_trains_on_few_and_on_many_tables(server, monkeypatch):
    for name, value in (("ITEMS", 12), ("EVENTS", 2), ("TABLES", (1, 3))):
        monkeypatch.setattr(scaling, name, value)
    train = Server.train
    monkeypatch.setattr(Server, "train", lambda self, request: train(self, request | {"algorithm": "knn"}))

    assert "s with 3: " in scaling.run()
    assert len({tuple(each["path"]) for each in server.call("GET", "models/tables3")["inputs"]}) == 4


def test_the_table_tells_losses_as_plainly_as_wins_and_keeps_the_encoder_out_of_the_mean(tmp_path, monkeypatch):
    def ours(data, params=None):
        return Ours("AUC", 99 if params else {"cora": 79.5, "banking77": 82.54}[data.name], 3, 0.5, 2e8)

    monkeypatch.setattr(comparison, "SETS", ("cora", "banking77"))
    monkeypatch.setattr(comparison, "run_ours", ours)
    monkeypatch.setattr(comparison, "run_theirs", lambda *_: Theirs("AUC", 80, 2))
    monkeypatch.setattr(scaling, "run", lambda: "It scales.")
    monkeypatch.setattr(commands, "DOCS", tmp_path)
    for name in comparison.SETS:
        write_set(tmp_path, name, str)
    page = tmp_path / "accuracy.md"
    page.write_text("<!-- business -->\n" * 2 + "<!-- hardware -->\n" * 2)
    asked = ["business", "--data", str(tmp_path), "--peer", __file__, "--write"]

    assert CliRunner().invoke(commands.app, [*asked, "--only", "cora"]).exit_code == 2
    assert CliRunner().invoke(commands.app, asked).exit_code == 0
    lines = page.read_text().splitlines()
    assert lines[3] == "| cora | AUC | 79.5 | 80.0 | 0.5 behind | 3.0 s | 2.0 s | 1.50× | 0.5 s | 200 MB |"
    assert lines[5].endswith("| 81.0 | 80.0 | 1.0 ahead | 6.0 s | 4.0 s | 1.50× | 1.0 s | 200 MB |")
    assert "`text_encoder`, outside the mean | AUC | 99.0 | 80.0 | 19.0 ahead" in lines[6]
    assert lines[7:10] == ["", "It scales.", "<!-- business -->"]
    assert comparison.run(tmp_path, page, ["scaling"]) == "It scales."
    with pytest.raises(BenchmarkError, match="no part 'nope'"):
        comparison.run(tmp_path, page, ["nope"])
