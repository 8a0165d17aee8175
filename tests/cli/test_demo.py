"""`kinwise demo` and `kinwise serve --demo`."""

import json
import re
import shlex

import pytest

from kinwise.cli.demo import load_demo
from kinwise.cli.demo_data import CUSTOMERS, MODEL
from tests.helpers.datasets import accepted


def test_the_demo_finds_the_planted_signal_and_leaves_nothing_behind(kinwise, tmp_path):
    result = kinwise("demo", KINWISE_API_KEY="unused", TMPDIR=str(tmp_path))

    assert (result.returncode, result.stderr) == (0, "")
    for algorithm in ("lfw-rnpc", "snn"):
        accuracy, baseline = re.search(rf"{algorithm} +([\d.]+)% +([\d.]+)%", result.stdout).groups()
        assert float(accuracy) > float(baseline) + 15
    assert [
        title for title in ("Why customer", "Evidence", "Neighbours", "Prototypes") if title not in result.stdout
    ] == []
    assert float(re.search(r"On later quarters, AUC is (0\.\d+)", result.stdout)[1]) > 0.75
    assert list(tmp_path.iterdir()) == []


@pytest.mark.thorough
def test_the_commands_that_serve_prints_work_on_every_start(make_client, make_server, tmp_path):
    with make_server(tmp_path, "--demo") as server:
        # The name is taken, as it is when the commands are run again.
        accepted(server.post("/v1/models?wait=120", json=MODEL | {"name": "churn", "algorithm": "knn"}))
        _, *commands = (shlex.split(server.process.stdout.readline()) for _ in range(3))
        trained, predicted = (server.post(url, content=body) for _, url, _, body in commands)

    assert trained.status_code == 201, trained.text
    assert [found["key"] for found in predicted.json()["predictions"]] == json.loads(commands[1][-1])["keys"]
    with make_client(tmp_path) as later:
        load_demo(later.app.state.service)
        assert later.get("/v1/datasets/demo").json()["tables"]["customer"]["rows"] == CUSTOMERS
