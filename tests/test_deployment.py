"""The files that ship the service."""

import json
import os
import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest

from kinwise.settings import Settings

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def services():
    """`services(*options)`: the Compose file's services, as Compose validates and reads them."""
    for command in (["docker-compose"], ["docker", "compose"]):
        if shutil.which(command[0]) and subprocess.run([*command, "version"], capture_output=True).returncode == 0:
            break
    else:
        pytest.skip("Docker Compose is not installed.")

    def read(*options):
        asked = [*command, "--env-file", os.devnull, *options, "config", "--format", "json"]
        return json.loads(subprocess.check_output(asked, cwd=ROOT))["services"]

    return read


def pins(name):
    return dict(re.findall(r"^([\w.-]+)==(\S+)", (ROOT / name).read_text(encoding="utf-8"), re.MULTILINE))


def test_the_image_gets_the_tested_versions_and_no_development_tool():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    runtime = pins("requirements-runtime.lock")

    assert runtime.items() <= pins("requirements.lock").items(), "Run `make lock`."
    assert {re.match(r"[\w.-]+", wanted)[0] for wanted in project["dependencies"]} <= set(runtime), "Run `make lock`."
    assert not {"pytest", "mypy", "ruff"} & set(runtime)


def test_compose_runs_the_service_alone_on_loopback(services):
    (service,) = services().values()

    assert [(port["host_ip"], port["target"]) for port in service["ports"]] == [("127.0.0.1", 8000)]
    assert [volume["target"] for volume in service["volumes"]] == ["/data", "/certificates"]
    own = {name for name in service["environment"] if not name.startswith("DASK_")}
    assert own <= {f"KINWISE_{name.upper()}" for name in Settings.model_fields}


def test_the_cluster_profile_adds_dask_and_publishes_none_of_it(services):
    found = services("--profile", "cluster")

    assert {name: "ports" in service for name, service in found.items()} == {
        "kinwise": True,
        "certificates": False,
        "scheduler": False,
        "worker": False,
    }
    assert all("cluster" in service["networks"] for service in found.values())
