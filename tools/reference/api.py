"""docs/reference/api.md, from the OpenAPI document. A type stands once, under the first route that has it."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from kinwise.api.openapi import document as openapi
from kinwise_schemas.common import Page, Request
from tools.reference import python
from tools.reference.classes import Class, class_name, classes
from tools.reference.json_types import Schema, in_words, literal, name_of, named_in, paged
from tools.reference.markdown import document, link, listed, sentences, table

INTRODUCTION = """\
Every route, with its parameters, its body and its reply. [The API](../api.md) has what they all follow: keys, lists,
errors and jobs. A running service has the same at `/docs` and `/openapi.json`.

A *value* is a boolean, a number, text or null. A *key* is a number or text, or a list of those if it is composite.
*Integer by name* is an object such as `{"good": 19, "bad": 6}`. A *row* is values by column name, and *figures* are
numbers or nulls by name. A field of a request may be left out unless it is required."""
COMMON_TYPES = ("Page", "Problem", "Notice", "Condition")
# A parameter of this many routes is described once.
SHARED_BY = 3
# A base class with fewer fields is quicker to read in place than to look up.
FEWEST_INHERITED = 3
_JSON = "application/json"

Line = tuple[str, str, str]


def page() -> str:
    described = json.loads(openapi())
    routes = [
        (method.upper(), path, route) for path, each in described["paths"].items() for method, route in each.items()
    ]
    uses = Counter(line for *_, route in routes for line in _parameters(route))
    shared: dict[str, Line] = {}
    for line, count in uses.most_common():
        if count >= SHARED_BY:
            shared.setdefault(line[0], line)
    types = _Types(described["components"]["schemas"])
    tags = list(dict.fromkeys(route["tags"][0].capitalize() for *_, route in routes))
    blocks = [INTRODUCTION, " · ".join(map(link, tags)), "## Shared", "Many routes take these parameters in the URL."]
    blocks += [table(["parameter", "type", "meaning"], sorted(shared.values())), *types.first_seen(list(COMMON_TYPES))]
    for tag in tags:
        blocks.append(f"## {tag}")
        for method, path, route in routes:
            if route["tags"][0].capitalize() == tag:
                blocks += [f"### `{method} {path}`", *_route(route, set(shared.values()), types)]
    blocks += ["## Made by the client", "No route has these. The Python client returns them, and `--json` prints them."]
    return document("Routes", *blocks, *types.first_seen(python.replies()))


def _route(route: dict[str, Any], shared: set[Line], types: "_Types") -> list[str]:
    parameters, body = _parameters(route), route.get("requestBody", {}).get("content", {})
    replies = {status: each.get("content", {}) for status, each in route["responses"].items() if status[0] == "2"}
    form = body.get("multipart/form-data", {}).get("schema", {})
    named = ", ".join(line[0] for line in parameters if line in shared)
    facts = [f"- {_phrase(line)}" for line in parameters if line not in shared]
    facts += [f"- Shared parameters: {named}"] * bool(named) + [f"- Body: {_content(body)}"] * bool(body)
    facts += [f"  - {_phrase(line)}" for line in _fields(form, is_request=True)]
    facts.append(f"- Reply {listed(sorted(replies), 'or')}: {_content(max(replies.values(), key=len)) or 'empty'}")
    return [route["description"], "\n".join(facts), *types.first_seen(named_in([body, replies]))]


def _phrase(line: Line) -> str:
    name, kind, meaning = line
    return f"{name} ({kind})" + f": {meaning}" * bool(meaning)


def _content(content: dict[str, Any]) -> str:
    kinds = [in_words(each["schema"], null=False) if kind == _JSON else f"`{kind}`" for kind, each in content.items()]
    return listed(kinds, "or") if kinds else ""


def _parameters(route: dict[str, Any]) -> list[Line]:
    return [
        _field(_spelt(each), each["schema"], each["required"])
        for each in route.get("parameters", ())
        if each["in"] != "path"
    ]


def _spelt(parameter: dict[str, Any]) -> str:
    return f"{parameter['name'].title()}: …" if parameter["in"] == "header" else str(parameter["name"])


def _fields(schema: Schema, *, is_request: bool) -> list[Line]:
    return [
        _field(name, field, name in schema.get("required", ()))
        if is_request
        else (f"`{name}`", in_words(field), field.get("description", ""))
        for name, field in schema.get("properties", {}).items()
    ]


def _field(name: str, schema: Schema, is_required: bool) -> Line:
    """One that is sent. A default that is empty or false goes without saying."""
    default = schema.get("default")
    says_something = default is not False and isinstance(default, str | int | float)
    meaning = sentences(
        "Required." * is_required, schema.get("description"), f"By default {literal(default)}." * says_something
    )
    return f"`{name}`", in_words(schema, null=False), meaning


class _Types:
    """The types that have not been shown yet."""

    def __init__(self, schemas: dict[str, Schema]) -> None:
        self._schemas = {name_of(name): schema for name, schema in schemas.items() if not name.endswith("-Output")}
        self._shown: set[str] = set()

    def first_seen(self, names: list[str]) -> Iterator[str]:
        """The blocks of these types, and of all that they hold or extend."""
        for name in (paged(each) or each for each in names):
            if name not in self._shown:
                self._shown.add(name)
                yield from self._type(name)

    def _type(self, name: str) -> Iterator[str]:
        kind, schema = classes()[name], self._schema(name)
        bases = {class_name(base): self._lines(class_name(base)) for base in self._bases(kind)}
        own = [line for line in self._lines(name) if not any(line in lines for lines in bases.values())]
        extends = f"It has the fields of {listed(map(link, bases), 'and')}{', and:' if own else '.'}" if bases else ""
        yield from (f"#### {name}", sentences(schema.get("description"), extends))
        if any(meaning for *_, meaning in own):
            yield table(["field", "type", "meaning"], own)
        else:
            yield ", ".join(map(_phrase, own))
        yield from self.first_seen([*bases, *named_in(schema)])

    def _lines(self, name: str) -> list[Line]:
        return _fields(self._schema(name), is_request=issubclass(classes()[name], Request))

    def _schema(self, name: str) -> Schema:
        """OpenAPI knows no inheritance, so a type that is only extended is not in the document."""
        if name not in self._schemas:
            self._schemas[name] = classes()[name].model_json_schema()
            self._schemas[name].pop("$defs", None)
        return self._schemas[name]

    def _bases(self, kind: Class) -> Iterator[Class]:
        """The nearest ancestors that stand by themselves: those that a route has, or that several types extend."""
        for parent in kind.__bases__:
            base: Any = Page if issubclass(parent, Page) else parent
            if base not in classes().values():
                continue
            is_shared = class_name(base) in self._schemas or len(base.__subclasses__()) > 1
            if is_shared and len(base.model_fields) >= FEWEST_INHERITED:
                yield base
            else:
                yield from self._bases(base)
