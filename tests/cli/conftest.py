import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import commands


@pytest.fixture
def kinwise(tmp_path):
    """Runs the installed command to its end, in an empty directory. Keywords are environment variables."""

    def run(*arguments, **variables):
        command = [Path(sys.executable).with_name("kinwise"), *map(str, arguments)]
        environment = os.environ | variables
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=600)

    return run


@pytest.fixture
def load(tmp_path):
    """Runs `kinwise load` in this process, which is quicker. With no `--url` it works on `tmp_path / "data"`."""

    def run(*arguments, **variables):
        target = [] if "--url" in arguments or "KINWISE_URL" in variables else ["--data-dir", tmp_path / "data"]
        return commands.run("load", *arguments, *target, **variables)

    return run
