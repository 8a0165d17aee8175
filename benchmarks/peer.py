"""Calling the peers, which run as a subprocess in their own virtualenv."""

import hashlib
import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.errors import BenchmarkError
from benchmarks.sets import DataSet

NAME = "featuretools + LightGBM"
HERE = Path(__file__).resolve().parent
PYTHON = HERE.parent / ".venv-peers" / "bin" / "python"
CACHE = HERE / ".cache"
LOCK = HERE / "peers" / "requirements.lock"
# What computes the cached predictions. scikit-learn only lends LightGBM its base classes.
_CACHED_PINS = re.compile(r"^(?:featuretools|lightgbm|numpy|pandas|scipy|woodwork)==\S+", re.MULTILINE)


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int


def time_one_fit(data: DataSet, threads: int) -> Cost:
    """From files to a model of all rows. Never cached."""
    return Cost(**_run("fit", data, threads))


def out_of_fold(data: DataSet, threads: int = 1) -> list[dict[str, Any]]:
    """`key`, `repeat`, `fold`, `actual`, `prediction` and `probabilities` of each held-out row in each repeat.

    They are computed once, and again when the set's files or the versions that compute them change.
    """
    path, inputs = CACHE / f"{data.name}.json", fingerprint(data)
    cached = json.loads(path.read_bytes()) if path.exists() else {}
    if cached.get("fingerprint") != inputs:
        cached = {"fingerprint": inputs} | _run("folds", data, threads)
        CACHE.mkdir(exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}")
        draft.write_text(json.dumps(cached), encoding="utf-8")
        draft.replace(path)
    return list(cached["predictions"])


def fingerprint(data: DataSet) -> str:
    pins = _CACHED_PINS.findall(LOCK.read_text(encoding="utf-8"))
    digest = hashlib.sha256(json.dumps([data.schema, data.task, data.folds(), pins]).encode())
    for path in data.files.values():
        digest.update(path.read_bytes())
    return digest.hexdigest()


def _run(mode: str, data: DataSet, threads: int) -> dict[str, Any]:
    if not PYTHON.exists():
        raise BenchmarkError(f"{NAME} are not installed. Run `make peers`.")
    limits = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(threads))
    with TemporaryDirectory(prefix="kinwise-peer-") as directory:
        output = Path(directory) / "result.json"
        command = [str(PYTHON), "-m", "benchmarks.peers", mode, str(data.folder), str(output), f"--threads={threads}"]
        done = subprocess.run(command, cwd=HERE.parent, env=os.environ | limits, capture_output=True, text=True)
        if done.returncode:
            raise BenchmarkError(f"{NAME} failed on {data.name}:\n{done.stderr[-2000:]}")
        return dict(json.loads(output.read_bytes()))
