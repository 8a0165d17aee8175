"""Typing the manual's commands, with the test's own servers in place of the addresses that they name."""

import json
import shlex
import shutil
import subprocess

import pytest

from kinwise.client import DEFAULT_URL
from tests.helpers import commands


class Terminal:
    """`site` stands for `localhost:8000`, and `other` for `other:8000`."""

    def __init__(self, site, other=None):
        self.site, self.other = site, other or site

    def run(self, command):
        """What a `kinwise` command prints, or the JSON that `curl` gets. A command that fails fails the test."""
        program, *arguments = shlex.split(command, comments=True)
        assert program in ("curl", "kinwise"), f"Run {command!r}, or list it among the commands that cannot be run."
        return self._curl(arguments) if program == "curl" else self._kinwise(arguments)

    def _kinwise(self, arguments):
        assert [each for each in arguments if "://" in each and each != DEFAULT_URL] == []
        url = str(self.site.base_url)
        arguments = [url if each == DEFAULT_URL else each for each in arguments]
        result = commands.run(*arguments, KINWISE_URL=url)
        assert result.exit_code == 0, f"kinwise {shlex.join(arguments)}\n{result.output}"
        return " ".join(result.output.split())

    def _curl(self, arguments):
        if not shutil.which("curl"):
            pytest.skip("The manual's examples need curl on the PATH.")
        # The last rule takes every other address, so that no example can reach another machine.
        routes = [f"other:8000:127.0.0.1:{self.other.base_url.port}", f"::127.0.0.1:{self.site.base_url.port}"]
        options = ["--disable", "--silent", "--show-error", "--fail-with-body", "--noproxy", "*"]
        options += [word for route in routes for word in ("--connect-to", route)]
        result = subprocess.run(["curl", *options, *arguments], capture_output=True, text=True, timeout=600)
        assert result.returncode == 0, f"curl {shlex.join(arguments)}\n{result.stderr}{result.stdout}"
        reply = json.loads(result.stdout or "null")
        # Work that outlasts `?wait=` answers 202, and may yet fail.
        assert "wait=" not in shlex.join(arguments) or reply["status"] not in ("queued", "running", "training"), reply
        return reply
