"""docs/reference/settings.md, from the fields of `Settings`."""

import inspect
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from kinwise.cli.commands.servers import serve
from kinwise.settings import Settings
from tools.reference.json_types import literal
from tools.reference.markdown import document, listed, sentences, table

INTRODUCTION = """\
Each is an environment variable of the service. An option of `kinwise serve` outranks its variable, and an empty
variable is unset. Give sizes as numbers of bytes. A request past a limit changes nothing, and is refused with the
`code` in brackets. [Operations](../operations.md) says how to run a service."""


def page() -> str:
    options = inspect.signature(serve).parameters
    rows = [
        (
            f"`KINWISE_{name.upper()}`" + f", `--{name.replace('_', '-')}`" * (name in options),
            _default(name, field),
            sentences(field.description, _choices(field.annotation)),
        )
        for name, field in Settings.model_fields.items()
    ]
    return document("Settings", INTRODUCTION, table(["variable", "default", "meaning"], rows))


def _default(name: str, field: FieldInfo) -> str:
    """One that is computed depends on the machine, and its description says how."""
    if field.default_factory or (value := field.default) in (None, []):
        return ""
    if name.endswith("_bytes"):
        return f"{value >> 30} GiB" if value >> 30 else f"{value >> 20} MiB"
    return literal(value if isinstance(value, int | float) else str(value))


def _choices(annotation: Any) -> str:
    return f"{listed(map(literal, get_args(annotation)), 'or')}." if get_origin(annotation) is Literal else ""
