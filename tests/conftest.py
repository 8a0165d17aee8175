"""Fixtures that every test may use."""

import gc
import logging
import os
import re
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import httpx2
import pytest
from fastapi.testclient import TestClient
from threadpoolctl import threadpool_limits

from kinwise.api.app import create_app
from kinwise.cli.server import running
from kinwise.settings import Settings
from tests.helpers.datasets import Shop

ROOT = Path(__file__).parents[1]


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """As in `kinwise serve`, what is imported stays, so the garbage collector need not search it again and again."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_addoption(parser):
    parser.addoption("--thorough", action="store_true", help="Also run what the mark `thorough` leaves out.")


def pytest_collection_modifyitems(config, items):
    """Of a `thorough` test, the usual run has `every` so many cases, or none."""
    cases, left_out = Counter(), set()
    for item in () if config.getoption("thorough") else items:
        if mark := item.get_closest_marker("thorough"):
            cases[item.function] += 1
            if "every" not in mark.kwargs or cases[item.function] % mark.kwargs["every"]:
                left_out.add(item)
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


@pytest.fixture(scope="session", autouse=True)
def _default_settings():
    """The settings of whoever runs the tests do not reach them, and BLAS has one thread, as in a service."""
    with pytest.MonkeyPatch.context() as patch, threadpool_limits(1, user_api="blas"):
        for name in Settings.model_fields:
            patch.delenv(f"KINWISE_{name.upper()}", raising=False)
        yield


@pytest.fixture(autouse=True)
def _own_logs():
    """A command that runs in this process sends the logs to a stream that is closed when it ends."""
    handlers, level = logging.root.handlers[:], logging.getLogger("kinwise").level
    yield
    logging.root.handlers[:] = [each for each in logging.root.handlers if each in handlers]
    logging.getLogger("kinwise").setLevel(level)


@pytest.fixture(scope="session")
def make_client(tmp_path_factory):
    """`with make_client(data_dir, threads=2) as client`. With no directory it is a fresh one; reuse one to restart.

    On small tables more threads only cost, and other tests have the other cores. Sites and servers use them all.
    """

    def make(data_dir=None, threads=1, **settings):
        settings = Settings(data_dir=data_dir or tmp_path_factory.mktemp("data"), threads=threads, **settings)
        return TestClient(create_app(settings), "http://localhost")

    return make


@pytest.fixture
def client(make_client):
    """The application on a fresh data directory. Its service is `client.app.state.service`."""
    with make_client() as client:
        yield client


@pytest.fixture(scope="module")
def module_client(make_client):
    """One application for a whole module."""
    with make_client() as client:
        yield client


@pytest.fixture
def emptied_client(module_client):
    """The module's application, with no dataset or model left after each test. Quicker than a fresh one."""
    yield module_client
    for dataset in module_client.get("/v1/datasets").json()["items"]:
        module_client.delete(f"/v1/datasets/{dataset['name']}?cascade=true").raise_for_status()


@pytest.fixture
def shop(emptied_client):
    """A dataset that is yet to be uploaded."""
    return Shop(emptied_client)


@pytest.fixture(scope="session")
def make_server(tmp_path_factory):
    """`with make_server(data_dir, "--demo") as server`: an HTTP client of a real `kinwise serve`, its `.process`."""

    @contextmanager
    def make(data_dir=None, *options):
        directory = data_dir or tmp_path_factory.mktemp("data")
        command = [Path(sys.executable).with_name("kinwise"), "serve", "--port", "0", "--data-dir", directory, *options]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                address = re.search(r"http://[\d.:]+\d", process.stdout.readline())
                assert address, "The server did not start."
                with httpx2.Client(base_url=address[0], timeout=120, trust_env=False) as server:
                    server.process = process
                    yield server
            finally:
                process.terminate()

    return make


@pytest.fixture(scope="session")
def make_site(tmp_path_factory):
    """`with make_site(api_key="k") as http`: a client of a service on a loopback port, which runs in this process."""

    @contextmanager
    def make(data_dir=None, **settings):
        settings = Settings(port=0, data_dir=data_dir or tmp_path_factory.mktemp("site"), **settings)
        with (
            running(settings) as server,
            httpx2.Client(base_url=server.url, timeout=120, trust_env=False) as http,
        ):
            yield http

    return make


@pytest.fixture(scope="session")
def shared_data():
    """The directory of real data sets, which are not part of the repository."""
    path = Path(os.environ.get("KINWISE_TEST_DATA") or ROOT.parent / "shared" / "data")
    if not path.is_dir():
        pytest.skip(f"There are no data sets in {path}. Set KINWISE_TEST_DATA to their directory.")
    return path
