import subprocess
import sys

import psutil
import pytest
from scipy.spatial.distance import cdist

from benchmarks import kernel
from benchmarks.errors import BenchmarkError
from benchmarks.memory import peak_rss
from benchmarks.server import serving
from benchmarks.sets import DataSet
from kinwise.engine.measures.distance import distances


def test_the_kernel_and_cdist_are_given_the_same_problem():
    numbers, encoder, side = kernel.sample(30, 20)
    means = distances(encoder, side, side, encoder.weights())

    assert kernel.agreement(means, cdist(numbers, numbers, "cityblock"), 20) < 1e-6
    with pytest.raises(BenchmarkError, match="differs from cdist"):
        kernel.agreement(means, cdist(numbers, numbers, "euclidean"), 20)


@pytest.mark.skipif(sys.platform != "linux", reason="Peak memory is read from /proc.")
def test_peak_memory_counts_what_was_freed():
    script = "block = b'x' * 100_000_000; del block; print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        peak = peak_rss(child.pid)
        child.communicate(b"\n")

    assert 100e6 < peak < 150e6


@pytest.mark.thorough
def test_a_real_server_trains_on_a_set_and_is_stopped(folder, monkeypatch):
    monkeypatch.setenv("KINWISE_API_KEY", "not for the benchmark's server")
    data = DataSet.read(folder)

    with serving(threads=1) as server:
        server.upload(data)
        model = server.train(data.model | {"name": "sizes", "dataset": data.name, "algorithm": "knn"})
        with pytest.raises(BenchmarkError, match="answered 404"):
            server.call("GET", "models/unknown")

    assert sorted(model["classes"]) == ["large", "small"]
    assert not psutil.pid_exists(server.pid)
