"""A real `kinwise serve` in its own process, and the requests that benchmarks make of it."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx2
import psutil

from benchmarks.cores import confined
from benchmarks.errors import BenchmarkError
from benchmarks.memory import peak_rss
from benchmarks.sets import DataSet
from kinwise.cli import demo_data
from kinwise.services.warm_up import compile_all

WAIT_SECONDS = 3600


@dataclass(frozen=True)
class Server:
    http: httpx2.Client
    pid: int

    def call(self, method: str, path: str, **request: Any) -> Any:
        """The JSON reply of a route under `/v1`. A refusal stops the benchmark."""
        reply = self.http.request(method, f"/v1/{path}", **request)
        if reply.is_error:
            raise BenchmarkError(f"{method} /v1/{path} answered {reply.status_code}: {reply.text}")
        return reply.json() if reply.content else None

    def upload(self, data: DataSet, *, declared: bool = True) -> Any:
        """Store a set as the dataset of its name, with its schema or with none. Returns the description."""
        form = {"name": data.name} | ({"schema": json.dumps(data.schema)} if declared else {})
        with ExitStack() as stack:
            files = [("files", (path.name, stack.enter_context(path.open("rb")))) for path in data.files.values()]
            return self.call("POST", "datasets", data=form, files=files)

    def train(self, request: dict[str, Any]) -> dict[str, Any]:
        """The model once it is ready. It replaces any other of its name."""
        model: dict[str, Any] = self.call("POST", f"models?wait={WAIT_SECONDS}&replace=true", json=request)
        if model["status"] != "ready":
            raise BenchmarkError(f"The model {request['name']!r} is {model['status']} after {WAIT_SECONDS} s.")
        return model

    def warm_up(self, algorithm: str) -> None:
        """Load the code that uploading and training need, on the demo's small data, and leave nothing stored."""
        form = {"name": demo_data.NAME, "schema": json.dumps(demo_data.SCHEMA)}
        self.call("POST", "datasets", data=form, files=[("files", file) for file in demo_data.files().items()])
        self.train(demo_data.MODEL | {"name": "warm-up", "algorithm": algorithm})
        self.call("DELETE", f"datasets/{demo_data.NAME}?cascade=true")

    def peak_rss(self) -> int:
        return peak_rss(self.pid)

    def cpu_seconds(self) -> float:
        times = psutil.Process(self.pid).cpu_times()
        return times.user + times.system


def program(name: str) -> str:
    """A command that is installed beside this Python."""
    return str(Path(sys.executable).with_name(name))


def environment_for(threads: int) -> dict[str, str]:
    """This process's variables, without its user's own settings of Kinwise."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("KINWISE_")}
    return environment | {"KINWISE_THREADS": str(threads)}


@contextmanager
def serving(
    threads: int,
    *,
    data_dir: Path | None = None,
    compiled: Path | None = None,
    cores: int | None = None,
    settings: Mapping[str, str] | None = None,
) -> Iterator[Server]:
    """A service on a free loopback port, with default settings, until the block is left.

    It is empty unless it has a `data_dir`. With `compiled`, that folder is numba's cache. With `cores`, it keeps
    to that many. `settings` are environment variables for it.
    """
    if compiled is None:
        # Or compilers would work beside what is measured.
        compile_all()
    environment = environment_for(threads) | dict(settings or {})
    for name, folder in (("KINWISE_DATA_DIR", data_dir), ("NUMBA_CACHE_DIR", compiled)):
        if folder:
            environment[name] = str(folder)
    with TemporaryDirectory(prefix="kinwise-benchmark-") as directory:
        log = Path(directory) / "server.log"
        command = [program("kinwise"), "serve", "--host=127.0.0.1", "--port=0"]
        with log.open("w") as errors, confined(cores):
            process = subprocess.Popen(
                command, cwd=directory, env=environment, stdout=subprocess.PIPE, stderr=errors, text=True
            )
        with process:
            try:
                assert process.stdout is not None
                with connected(process.pid, process.stdout.readline(), log) as server:
                    yield server
            finally:
                process.terminate()


@contextmanager
def connected(pid: int, greeting: str, log: Path) -> Iterator[Server]:
    """The server that has printed this first line, once it answers."""
    if (url := re.search(r"http://127\.0\.0\.1:\d+", greeting)) is None:
        raise BenchmarkError(f"`kinwise serve` did not start:\n{log.read_text()}")
    with httpx2.Client(base_url=url[0], timeout=None, trust_env=False) as http:
        http.get("/healthz").raise_for_status()
        yield Server(http, pid)
