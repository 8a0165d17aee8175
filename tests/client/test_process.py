"""What a client does to the process that it runs in."""

import subprocess
import sys

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from kinwise import Client, KinwiseError

SCRIPT = """
import sys, kinwise
assert not {"numpy", "httpx2", "pydantic"} & set(sys.modules)
import pyarrow
remote = kinwise.Client(frames="arrow")
remote.load("d", {"t": pyarrow.table({"a": [1, 2]})})
assert len(remote.rows("d", "t")) == 2
assert not {"numba", "duckdb", "sklearn", "fastapi"} & set(sys.modules)
assert kinwise.Client(data_dir=sys.argv[1]).datasets() == []
"""


@pytest.mark.thorough
def test_a_remote_client_loads_no_engine_and_an_open_one_lets_python_exit(make_site, monkeypatch, tmp_path):
    monkeypatch.setenv("KINWISE_API_KEY", "a-key-of-this-test")
    with make_site() as server:
        monkeypatch.setenv("KINWISE_URL", str(server.base_url))

        ran = subprocess.run([sys.executable, "-c", SCRIPT, tmp_path], capture_output=True, text=True, timeout=120)

        with Client(api_key="wrong") as client, pytest.raises(KinwiseError) as raised:
            client.datasets()
    assert (ran.returncode, ran.stderr, raised.value.status) == (0, "", 401)


def test_a_closed_client_gives_back_the_threads_of_blas(tmp_path):
    with threadpool_limits(2):
        before = threadpool_info()

        Client(data_dir=tmp_path).close()

        assert threadpool_info() == before
