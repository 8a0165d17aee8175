"""A scheduler beyond loopback needs TLS. The cluster here is on loopback, and has the Compose file's certificates."""

import os
import shlex
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import dask
import pytest
import yaml
from distributed import Client, Security
from typer.testing import CliRunner

from kinwise.cli.main import app
from kinwise.engine.executors import distribute, using_cluster
from kinwise.errors import InvalidInput
from kinwise.services.jobs import cluster
from kinwise.services.service import Service
from kinwise.services.worker import check_address
from kinwise.settings import Settings
from tests.helpers import clusters

ROOT = Path(__file__).parents[2]
COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text(encoding="utf-8"))["services"]


@pytest.fixture
def offline(monkeypatch):
    """Nothing can be looked up or reached, and trying fails the test."""

    def fail(*arguments, **_):
        pytest.fail(f"The network was asked for {arguments}.")

    for name in ("getaddrinfo", "gethostbyname"):
        monkeypatch.setattr(socket, name, fail)
    for name in ("connect", "connect_ex"):
        monkeypatch.setattr(socket.socket, name, fail)
    monkeypatch.setattr("distributed.cli.dask_worker.main", fail)
    monkeypatch.setattr("signal.signal", lambda *_: None)


@pytest.mark.parametrize(
    ("address", "words"),
    [
        ("tcp://scheduler.invalid:8786", "use tls://scheduler.invalid:8786"),
        ("192.0.2.1:8786", "not on loopback"),
        ("ws://[2001:db8::1]:8786", "not on loopback"),
        ("tcp://localhost.invalid:8786", "not on loopback"),
        ("tls://scheduler.invalid:8786", "none are set"),
        ("tcp://scheduler.invalid:port", "not the address"),
    ],
)
def test_neither_the_service_nor_a_worker_starts_without_it(offline, tmp_path, address, words):
    with pytest.raises(InvalidInput, match=words):
        Service(Settings(data_dir=tmp_path, dask_scheduler=address))
    worker = CliRunner().invoke(app, ["worker", address])

    assert worker.exit_code == 1
    assert words in worker.output


def test_certificates_that_cannot_be_read_stop_the_start(offline, tmp_path):
    files = {f"distributed.comm.tls.{name}": str(tmp_path / "absent") for name in ("ca-file", "client.cert")}
    with dask.config.set(files), pytest.raises(InvalidInput, match="cannot be read"):
        cluster.DaskCluster("tls://127.0.0.1:8786")


@pytest.mark.parametrize("address", ["tcp://127.0.0.1:8786", "localhost:8786", "tcp://[::1]:8786"])
def test_loopback_needs_none(offline, address):
    assert check_address(address) is False


def certified(folder):
    """Dask's variables as Compose sets them, for certificates made by its own command."""
    folder.mkdir()
    subprocess.run(COMPOSE["certificates"]["command"], cwd=folder, check=True, capture_output=True)
    variables = COMPOSE["worker"]["environment"]
    return {name: value.replace("/certificates", str(folder)) for name, value in variables.items()}


@pytest.mark.thorough
@pytest.mark.skipif(not shutil.which("openssl"), reason="OpenSSL is not installed.")
def test_the_compose_cluster_works_for_the_holders_of_its_key_alone(tmp_path):
    ours, theirs = certified(tmp_path / "ours"), certified(tmp_path / "theirs")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address = f"tls://127.0.0.1:{port}"
    path = os.pathsep.join([str(ROOT), *sys.path])
    variables = os.environ | ours | {"PYTHONPATH": path, "DASK_TEMPORARY_DIRECTORY": str(tmp_path)}

    def start(name, *options):
        program, *arguments = shlex.split(COMPOSE[name]["command"].replace("tls://scheduler:8786", address))
        command = [Path(sys.executable).with_name(program), *arguments, *options, "--host", "127.0.0.1"]
        process = stack.enter_context(subprocess.Popen(command, env=variables))
        stack.callback(process.kill)
        return process

    with ExitStack() as stack:
        start("scheduler", "--port", str(port))
        worker = start("worker", "--", "--no-nanny", "--nthreads", "1")
        tls = dask.config.collect_env(ours)["distributed"]["comm"]["tls"]
        stack.enter_context(
            dask.config.set({"distributed.comm.tls": dask.config.merge(dask.config.get("distributed.comm.tls"), tls)})
        )
        with Client(address, timeout=90, set_as_default=False) as admin:
            admin.wait_for_workers(1, timeout=90)
        with using_cluster(cluster.DaskCluster(address)):
            found = distribute(clusters.process_id, None, [1, 2], large=True)

        assert found == [worker.pid] * 2
        stranger = Security(
            tls_client_cert=theirs["DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT"],
            tls_client_key=theirs["DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY"],
        )
        with pytest.raises(OSError, match=r"(?i)handshak|closed|timed out"):
            Client(address, timeout=1, set_as_default=False, security=stranger)
