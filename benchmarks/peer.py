"""Calling the peers, which run as a subprocess in their own virtualenv."""

import hashlib
import json
import os
import re
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.cores import confined
from benchmarks.errors import BenchmarkError
from benchmarks.memory import family_rss
from benchmarks.sets import DataSet

NAME = "featuretools + LightGBM"
HERE = Path(__file__).resolve().parent
PYTHON = HERE.parent / ".venv-peers" / "bin" / "python"
CACHE = HERE / ".cache"
LOCK = HERE / "peers" / "requirements.lock"
# What computes the cached predictions. scikit-learn only lends LightGBM its base classes.
_CACHED_PINS = re.compile(r"^(?:featuretools|lightgbm|numpy|pandas|scipy|woodwork)==\S+", re.MULTILINE)
_SAMPLE_SECONDS = 0.05


def out_of_fold(data: DataSet, threads: int = 1) -> list[dict[str, Any]]:
    """`key`, `repeat`, `fold`, `actual`, `prediction` and `probabilities` of each held-out row in each repeat.

    They are computed once, and again when the set's files or the versions that compute them change.
    """
    path, inputs = CACHE / f"{data.name}.json", fingerprint(data)
    cached = json.loads(path.read_bytes()) if path.exists() else {}
    if cached.get("fingerprint") != inputs:
        cached = {"fingerprint": inputs} | run("folds", data.folder, threads)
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


def run(mode: str, folder: Path, threads: int, cores: int | None = None) -> dict[str, Any]:
    """What a mode of `benchmarks.peers` finds. Its `peak_bytes` include its child processes, which are sampled."""
    if not PYTHON.exists():
        raise BenchmarkError("The peers are not installed. Run `make peers`.")
    limits = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "KHIOPS_PROC_NUMBER"), str(threads))
    with TemporaryDirectory(prefix="kinwise-peer-") as directory:
        output, log = Path(directory) / "result.json", Path(directory) / "peer.log"
        command = [str(PYTHON), "-m", "benchmarks.peers", mode, str(folder), str(output), f"--threads={threads}"]
        # Left to look for a network, Open MPI sleeps for a second at each start of Khiops.
        mpi = {"OMPI_MCA_btl": "self" if threads <= 2 else "self,sm", "OMPI_MCA_pml": "ob1"}
        paths = {"PATH": f"{PYTHON.parent}{os.pathsep}{os.environ['PATH']}", "KHIOPS_LAST_RUN_DIR": directory}
        with log.open("w") as errors, confined(cores):
            process = subprocess.Popen(
                command, cwd=HERE.parent, env=os.environ | limits | mpi | paths, stdout=errors, stderr=errors
            )
        peak = 0
        while process.poll() is None:
            peak = max(peak, family_rss(process.pid))
            time.sleep(_SAMPLE_SECONDS)
        if process.returncode:
            raise BenchmarkError(f"The peer `{mode}` failed on {folder.name}:\n{log.read_text()[-2000:]}")
        found: dict[str, Any] = json.loads(output.read_bytes())
        return found | {"peak_bytes": max(peak, found["peak_bytes"])}
