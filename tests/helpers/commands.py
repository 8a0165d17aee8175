"""The command line, run in this process, which is far quicker than starting one."""

from unittest.mock import patch

from typer.testing import CliRunner

from kinwise.cli.main import app


def run(*arguments, stdin=None, **variables):
    """Other keywords are environment variables."""
    # The command's handler of SIGTERM must not outlive it.
    with patch("signal.signal"):
        return CliRunner().invoke(app, list(map(str, arguments)), stdin, variables, catch_exceptions=False)
