"""`kinwise serve`, as a user runs it. Nothing here listens beyond loopback."""

import tempfile

import httpx2
import pytest

from kinwise import __version__
from kinwise.cli.server import require_guarded, running
from kinwise.errors import InvalidInput
from kinwise.settings import Settings
from tests.helpers.commands import run
from tests.helpers.jobs import endless, submit


def refusal(result):
    assert result.exit_code == 1
    (sentence,) = result.stderr.splitlines()
    return sentence


def test_version(kinwise):
    assert kinwise("--version").stdout == f"kinwise {__version__}\n"


@pytest.mark.thorough
def test_a_server_keeps_its_port_and_directory_and_stops_cleanly(make_server, tmp_path):
    with make_server(tmp_path / "new" / "data") as server:
        assert server.get("/healthz").json()["status"] == "ok"
        same_port = run("serve", "--port", server.base_url.port, "--data-dir", tmp_path / "other")
        same_directory = run("serve", "--port", 0, "--data-dir", tmp_path / "new" / "data")
        assert server.get("/v1/jobs").json()["total"] == 0

    assert "already in use" in refusal(same_port)
    assert not (tmp_path / "other").exists()
    assert "Another Kinwise is using the data directory" in refusal(same_directory)
    assert server.process.returncode == 0


def test_a_bad_setting_is_named_as_it_was_given():
    assert refusal(run("serve", KINWISE_THREADS="many")).startswith("KINWISE_THREADS cannot be 'many'")
    assert refusal(run("serve", "--port", 70000)).startswith("--port cannot be 70000")


def test_a_file_is_no_data_directory(tmp_path):
    (tmp_path / "file").touch()

    assert "cannot be used" in refusal(run("serve", "--port", 0, "--data-dir", tmp_path / "file"))


@pytest.mark.parametrize("address", ["0.0.0.0", "::", "192.0.2.1"])
def test_an_open_host_needs_a_key_or_consent(address):
    for unguarded in (Settings(host=address), Settings(host=address, read_key="read")):
        with pytest.raises(InvalidInput, match="--allow-open"):
            require_guarded(unguarded, address)
    require_guarded(Settings(host=address, api_key="key"), address)
    require_guarded(Settings(host=address, allow_open=True), address)


def test_a_large_upload_waits_in_the_data_directory(tmp_path):
    usual, scratch = tempfile.gettempdir(), tmp_path / "scratch"
    table = "n,text\n" + f"1,{'x' * 1000}\n" * 1100

    with running(Settings(port=0, data_dir=tmp_path)) as server, httpx2.Client(trust_env=False, timeout=60) as http:
        # Only a file that is spooled there can be refused before the form is found to have no name.
        with_scratch = http.post(f"{server.url}/v1/datasets", files={"files": ("t.csv", table)})
        scratch.rename(tmp_path / "elsewhere")
        without = http.post(f"{server.url}/v1/datasets", files={"files": ("t.csv", table)})

    assert (with_scratch.json()["code"], without.status_code) == ("missing_field", 500)
    assert tempfile.gettempdir() == usual


def test_stopping_ends_an_event_stream_with_the_cancelled_job(tmp_path):
    def occupy(service):
        submit(service.jobs, endless)

    with httpx2.Client(trust_env=False, timeout=60) as http:
        with running(Settings(port=0, data_dir=tmp_path), prepare=occupy) as server:
            (job,) = http.get(f"{server.url}/v1/jobs").json()["items"]
            events = http.send(http.build_request("GET", f"{server.url}/v1/jobs/{job['id']}/events"), stream=True)

        assert '"cancelled"' in events.read().decode().strip().splitlines()[-1]
