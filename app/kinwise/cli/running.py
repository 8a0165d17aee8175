"""What every command does alike: its settings, its signals and how it fails."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import typer
from pydantic import ValidationError

from kinwise.cli.text import advice
from kinwise.errors import InvalidInput, KinwiseError
from kinwise.logs import log_to_stderr
from kinwise.settings import Settings


def read_settings(**options: Any) -> Settings:
    """An option that is given outranks the environment."""
    given = {name: value for name, value in options.items() if value is not None}
    try:
        return Settings(**given)
    except ValidationError as error:
        fault = error.errors()[0]
        name = str(fault["loc"][0])
        spelt = f"--{name.replace('_', '-')}" if name in given else f"KINWISE_{name.upper()}"
        reason = fault["msg"].replace("Input", "it", 1)
        raise InvalidInput(f"{spelt} cannot be {fault['input']!r}: {reason}.", code="bad_setting") from error


class Misuse(InvalidInput):
    """A mistake in the arguments, which exits with 2."""

    def __init__(self, detail: str) -> None:
        super().__init__(detail, code="usage")


@contextmanager
def as_a_command() -> Iterator[None]:
    """SIGTERM stops as cleanly as Ctrl-C, and a user's mistake is one sentence, with no traceback."""
    log_to_stderr("warning", as_json=False)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except KinwiseError as error:
        typer.echo(advice(error.detail), err=True)
        raise typer.Exit(2 if isinstance(error, Misuse) else 1) from error
