"""docs/reference/commands.md, from what `--help` knows."""

import inspect
import re
from collections import Counter
from itertools import groupby
from typing import Any

from typer.main import get_command

from kinwise.cli.main import app
from tools.reference.markdown import document, link, listed, sentences, table

INTRODUCTION = """\
Every command and option, as `kinwise COMMAND --help` gives them. [The command line](../cli.md) has what they share:
where they work, their exit codes, and how keys, tests, places and spans are written."""
# An option of this many commands is described once.
SHARED_BY = 5

Line = tuple[str, str]


def page() -> str:
    group: Any = get_command(app)
    commands = list(group.commands.values())
    uses = Counter(_line(each) for command in commands for each in command.params if _is_option(each))
    shared = [line for line, count in uses.items() if count >= SHARED_BY]
    index = [
        (each.rich_help_panel, link(f"`kinwise {each.name}`"), inspect.cleandoc(each.help).split("\n\n")[0])
        for each in commands
    ]
    blocks = [INTRODUCTION, table(["to", "command", "does"], index), "`kinwise --version` prints the version."]
    blocks += ["## Shared options", "Many commands take these."]
    blocks.append(table(["option", "meaning"], shared))
    shown: dict[tuple[Line, ...], str] = {}
    for panel, members in groupby(commands, lambda command: command.rich_help_panel):
        blocks += [f"## {panel}", *(block for command in members for block in _command(command, shared, shown))]
    return document("Commands", *blocks)


def _command(command: Any, shared: list[Line], shown: dict[tuple[Line, ...], str]) -> list[str]:
    """`shown` has the panels of earlier commands, and gets this one's."""
    title = f"`kinwise {command.name}`"
    said, *examples = re.split(r"\n\nExamples?:\n", inspect.cleandoc(command.help))
    usage = [_argument(each) for each in command.params if not _is_option(each)]
    panels: dict[str | None, list[Line]] = {None: []}
    for each in sorted(command.params, key=_is_option):
        if _line(each) not in shared:
            panels.setdefault(each.rich_help_panel, []).append(_line(each))
    lines = [" ".join(["kinwise", command.name, *usage, "[OPTIONS]"])]
    lines += [line.strip() for block in examples for line in ["", *block.splitlines()]]
    blocks = [f"### {title}", said, "\n".join(["```text", *lines, "```"])]
    earlier: dict[str, list[str]] = {}
    for panel, rows in panels.items():
        if panel and (first := shown.setdefault(tuple(rows), title)) != title:
            earlier.setdefault(first, []).append(f"*{panel}*")
        else:
            blocks.append(table([panel or "argument or option", "meaning"], rows))
    blocks += [f"It has the options of {link(first)} under {listed(names, 'and')}." for first, names in earlier.items()]
    if common := [f"`{each.opts[0]}`" for each in command.params if _line(each) in shared]:
        blocks.append(f"It also takes {listed(common, 'and')}.")
    return blocks


def _is_option(parameter: Any) -> bool:
    return bool(parameter.param_type_name == "option")


def _argument(parameter: Any) -> str:
    word = (parameter.metavar or parameter.name.upper()) + "..." * (parameter.nargs != 1)
    return word if parameter.required else f"[{word}]"


def _line(parameter: Any) -> Line:
    if not _is_option(parameter):
        return f"`{_argument(parameter).strip('[]')}`", parameter.help
    value = "" if parameter.is_flag else parameter.metavar or parameter.opts[0].rpartition("-")[2].upper()
    spelt = sentences(" / ".join([*parameter.opts, *parameter.secondary_opts]), value)
    default = parameter.show_default if isinstance(parameter.show_default, str) else parameter.default
    defaults = [f"`{each}`" for each in (parameter.envvar, default) if each and each is not True]
    said = f"By default {', or else '.join(defaults)}." if defaults else ""
    return f"`{spelt}`", sentences("Required." * parameter.required, parameter.help, said)
