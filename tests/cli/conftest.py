import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture
def kinwise(tmp_path):
    """Runs the installed command to its end, in an empty directory. Keywords are environment variables."""

    def run(*arguments, **variables):
        command = [Path(sys.executable).with_name("kinwise"), *map(str, arguments)]
        environment = os.environ | variables
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=600)

    return run
