"""What every command does alike: its option groups, its settings, its signals and how it fails."""

import inspect
import signal
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import wraps
from typing import Any

import typer
from pydantic import ValidationError

from kinwise.cli.text import advice
from kinwise.errors import InvalidInput, KinwiseError
from kinwise.logs import log_to_stderr
from kinwise.settings import Settings


def read_settings(**options: Any) -> Settings:
    """The settings from the environment and these options, which outrank it."""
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


def as_command(command: Callable[..., None], **wider: type) -> Callable[..., None]:
    """Wrap a function for Typer. A refusal is printed as one sentence, and SIGTERM stops as cleanly as Ctrl-C.

    Typer shares no options among commands, so here a parameter that is a dataclass stands for its fields.
    `wider` gives such a parameter a subclass with more.
    """
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {name: one.annotation for name, one in own.items() if is_dataclass(one.annotation)}
    groups |= wider
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}
    flat = [member for name, one in own.items() for member in members.get(name, {name: one}).values()]

    @wraps(command)
    def run(**given: Any) -> None:
        made = {name: group(**{field: given.pop(field) for field in members[name]}) for name, group in groups.items()}
        log_to_stderr("warning", as_json=False)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            command(**given, **made)
        except KinwiseError as error:
            typer.echo(advice(error.detail), err=True)
            raise typer.Exit(2 if isinstance(error, Misuse) else 1) from error

    run.__annotations__ = {one.name: one.annotation for one in flat}
    vars(run)["__signature__"] = inspect.Signature([one.replace(kind=one.KEYWORD_ONLY) for one in flat])
    return run
