"""Each side's score and cost on one set, held to one core."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import peer
from benchmarks.business.splits import blanked, held_keys, scored
from benchmarks.cores import confined
from benchmarks.errors import BenchmarkError
from benchmarks.server import Server, serving
from benchmarks.sets import DataSet
from benchmarks.training import scratch


@dataclass(frozen=True)
class Ours:
    """`seconds` are of CPU for training, and `other_seconds` for the upload and the predictions."""

    measure: str
    figure: float
    seconds: float
    other_seconds: float
    peak_bytes: int


@dataclass(frozen=True)
class Theirs:
    measure: str
    figure: float
    seconds: float


@contextmanager
def fresh_server() -> Iterator[Server]:
    with serving(1, cores=1) as server:
        server.warm_up("auto")
        yield server


def timed_training(server: Server, data: DataSet, **fields: Any) -> tuple[dict[str, Any], float]:
    """The model of a stored set's task, and the server's CPU seconds for it."""
    started = server.cpu_seconds()
    model = server.train(data.model | {"name": data.name, "dataset": data.name} | fields)
    return model, server.cpu_seconds() - started


def run_ours(data: DataSet, **fields: Any) -> Ours:
    """Train with the task's fields and these, on a server that never gets the test rows' targets."""
    with scratch() as directory:
        hidden, truth = blanked(data, directory)
        with fresh_server() as server:
            started = server.cpu_seconds()
            server.upload(hidden)
            model, seconds = timed_training(server, data, **fields)
            found = server.call("POST", f"models/{data.name}/predict", json={"keys": list(truth)})["predictions"]
            other_seconds, peak_bytes = server.cpu_seconds() - started - seconds, server.peak_rss()
    if classes := model["classes"]:
        places = {label.lower(): place for place, label in enumerate(classes)}
        # A class that training lacks is never predicted. Of two, it is likelier a spelling that the server changed.
        actual = np.array([places.get(label.lower(), -1) for label in truth.values()])
        if len(classes) == 2 and actual.min() < 0:
            raise BenchmarkError(f"The test rows of {data.name} have a class that is not one of {classes}.")
        said = [[each["probabilities"][label] for label in classes] for each in found]
    else:
        actual, said = np.array(list(truth.values()), float), [each["prediction"] for each in found]
    return Ours(*scored(actual, np.array(said)), seconds, other_seconds, peak_bytes)


def run_theirs(data: DataSet, script: Path) -> Theirs:
    """Run the script where it lies, with the peers' Python, and score the predictions that it saves."""
    if not peer.PYTHON.exists():
        raise BenchmarkError("The peers are not installed. Run `make peers`.")
    limits = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    with scratch() as directory, confined(1):
        output = directory / "predictions.npz"
        command = [
            str(peer.PYTHON),
            "-m",
            "benchmarks.peers.script",
            *map(str, (script.resolve(), data.folder, output)),
        ]
        done = subprocess.run(command, cwd=peer.HERE.parent, env=os.environ | limits, capture_output=True, text=True)
        if done.returncode or not output.exists():
            raise BenchmarkError(f"{script.name} saved no predictions for {data.name}:\n{done.stderr[-2000:]}")
        with np.load(output) as saved:
            keys, actual, said = saved["keys"][saved["test"]], saved["y"][saved["test"]], saved["p"]
    if sorted(keys.tolist()) != sorted(held_keys(data)):
        raise BenchmarkError(f"On {data.name}, {script.name} predicted other rows than the test rows of split.txt.")
    return Theirs(*scored(actual, said), float(done.stdout.split()[-1]))
