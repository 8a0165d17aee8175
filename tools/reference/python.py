"""docs/reference/python.md, from signatures and docstrings."""

import inspect
import re
from collections.abc import Callable
from typing import Any, get_args, get_origin

import kinwise
from kinwise.client.client import Client
from tools.reference.classes import classes
from tools.reference.markdown import document, link, sentences, table

INTRODUCTION = """\
Every call of the package. [Python](../python.md) has examples, what the calls share, and what a frame becomes."""


def page() -> str:
    blocks = [INTRODUCTION, *_class(Client)]
    for group in Client.__mro__[1:-1]:
        if calls := _calls(group):
            title = group.__name__.removesuffix("Calls") + " calls"
            blocks += [f"### {title}", "\n".join(map(_call, calls))]
    others = (getattr(kinwise, name) for name in kinwise.__all__ if name != "Client")
    return document("Python calls", *blocks, *(block for each in others for block in _class(each)))


def replies() -> list[str]:
    """The types of `kinwise_schemas` that a call returns."""
    returned = (call.__annotations__["return"] for group in Client.__mro__ for call in _calls(group))
    return [each.__name__ for each in returned if each in classes().values()]


def _calls(group: type) -> list[Callable[..., Any]]:
    return [each for name, each in vars(group).items() if inspect.isfunction(each) and name[0] != "_"]


def _class(kind: type) -> list[str]:
    """A docstring's sections are in NumPy's form, with a line for each name."""
    said, *sections = re.split(r"\n\n(\w+)\n-+\n", inspect.cleandoc(kind.__doc__ or ""))
    blocks = [f"## {kind.__name__}", f"`kinwise.{_signature(kind)}`", said]
    for title, lines in zip(sections[::2], sections[1::2], strict=True):
        rows = (line.split(" : ") for line in lines.splitlines())
        named = [(", ".join(f"`{name}`" for name in names.split(", ")), meaning) for names, meaning in rows]
        blocks.append(table([title.lower().removesuffix("s"), "meaning"], named))
    return blocks


def _call(function: Callable[..., Any]) -> str:
    signature = inspect.signature(function)
    # To Python a frame is `Any`, since it may be of three libraries.
    returns = "frame" if "-> Frame:" in inspect.getsource(function) else _returned(signature.return_annotation)
    more = f"`options` are the other fields of a {link('Question', 'api.md')}." * ("options" in signature.parameters)
    said = " ".join(sentences(inspect.getdoc(function), more).split())
    return f"- `{_signature(function)}`{f' → {returns}' if returns else ''}<br>\n  {said}"


def _signature(called: Callable[..., Any]) -> str:
    parameters = [each for each in inspect.signature(called).parameters.values() if each.name != "self"]
    return f"{called.__name__}{inspect.Signature([each.replace(annotation=each.empty) for each in parameters])}"


def _returned(annotation: Any) -> str:
    if get_origin(annotation) is list:
        return f"list of {_returned(get_args(annotation)[0])}"
    if annotation in classes().values():
        return link(annotation.__name__, "api.md")
    name = getattr(annotation, "__name__", "")
    return link(name) if name in kinwise.__all__ else ""
