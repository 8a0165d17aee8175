"""What a release promises its clients, and the ways in which a later one can break that."""

import json
import lzma

from typer.main import get_command

from kinwise.api.app import create_app
from kinwise.cli.main import app as cli
from kinwise.settings import Settings

SUFFIX = ".contract.json.xz"
_LOWER = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
_UPPER = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
_ANYTHING = [{"type": kind} for kind in ("null", "boolean", "number", "string", "array", "object")]


def contract():
    return {
        "openapi": create_app(Settings()).openapi(),
        "settings": list(Settings.model_fields),
        "commands": list(_commands("kinwise", get_command(cli))),
    }


def _commands(name, command):
    yield name
    yield from (f"{name} {option}" for param in command.params for option in (*param.opts, *param.secondary_opts))
    for word, below in getattr(command, "commands", {}).items():
        yield from _commands(f"{name} {word}", below)


def keep(promised, path):
    path.write_bytes(lzma.compress(json.dumps(promised, separators=(",", ":")).encode()))


def kept(path):
    return json.loads(lzma.decompress(path.read_bytes()))


def breaks(then, now):
    """A line for each thing that a client of the OpenAPI document `then` would trip on in `now`."""
    found = []
    requests, replies = _Schemas(then, now, sent=True), _Schemas(then, now, sent=False)
    for path, operations in then["paths"].items():
        for method, old in operations.items():
            where, new = f"{method.upper()} {path}", now["paths"].get(path, {}).get(method)
            if new is None:
                found.append(f"{where}: route removed")
                continue
            found += requests.compare(_parameters(old), _parameters(new), where)
            found += requests.compare(_body(old), _body(new), where)
            for status, reply in old["responses"].items():
                if status in new["responses"]:
                    found += replies.compare(_content(reply), _content(new["responses"][status]), f"{where} {status}")
                else:
                    found.append(f"{where}: status {status} removed")
            added = new["responses"].keys() - old["responses"].keys()
            found += [f"{where}: status {status} added" for status in sorted(added) if status < "400"]
    return found


def _object(parts):
    """Parameters and media types are compared as the fields of an object are."""
    required = [name for name, part in parts.items() if part.get("required")]
    fields = {name: part.get("schema", {}) for name, part in parts.items()}
    return {"type": "object", "properties": fields, "required": required}


def _parameters(operation):
    return _object({f"{each['in']}:{each['name']}": each for each in operation.get("parameters", [])})


def _content(message):
    return _object(message.get("content", {}))


def _body(operation):
    body = operation.get("requestBody")
    return _object({"body": {"schema": _content(body), "required": body.get("required")}} if body else {})


def _forms(schema, document):
    """The alternatives that a schema allows, each of one type."""
    if "$ref" in schema:
        return _forms(document["components"]["schemas"][schema["$ref"].rpartition("/")[2]], document)
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        limits = {name: schema[name] for name in (*_LOWER, *_UPPER, "pattern") if name in schema}
        return [form | limits for choice in choices for form in _forms(choice, document)]
    if "const" in schema:
        schema = schema | {"enum": [schema["const"]]}
    if "type" not in schema:
        return [schema | form for form in _ANYTHING]
    kinds = schema["type"]
    return [schema | {"type": kind} for kind in ([kinds] if isinstance(kinds, str) else kinds)]


class _Schemas:
    """All that could be `sent` must still be accepted, and a reply may hold only what it could hold."""

    def __init__(self, then, now, *, sent):
        self._then, self._now, self._sent = then, now, sent
        self._open = set()

    def compare(self, old, new, where):
        pair = json.dumps([old, new])
        if pair in self._open:
            return []
        self._open.add(pair)
        found = list(self._differences(old, new, where))
        self._open.remove(pair)
        return found

    def _differences(self, old, new, where):
        if self._sent and old.get("default") != new.get("default"):
            yield f"{where}: default changed"
        olds, news = _forms(old, self._then), _forms(new, self._now)
        inner, outer = (olds, news) if self._sent else (news, olds)
        for form in inner:
            kind = form["type"]
            alike = [each for each in outer if each["type"] == kind or (kind, each["type"]) == ("integer", "number")]
            pairs = [(form, each) if self._sent else (each, form) for each in alike]
            unmatched = [f"{where}: {kind} {'no longer accepted' if self._sent else 'newly returned'}"]
            yield from min((list(self._within_type(*pair, where)) for pair in pairs), key=len, default=unmatched)

    def _within_type(self, old, new, where):
        if "enum" in old and "enum" in new:
            yield from (f"{where}: value {value!r} removed" for value in old["enum"] if value not in new["enum"])
        yield from self._limits(old, new, where) if self._sent else ()
        if not self._sent and "format" in old and old["format"] != new.get("format"):
            yield f"{where}: format changed"
        for name, field in old.get("properties", {}).items():
            if name in new.get("properties", {}):
                yield from self.compare(field, new["properties"][name], f"{where} {name}")
            else:
                yield f"{where} {name}: removed"
        before, after = set(old.get("required", ())), set(new.get("required", ()))
        changed, how = (after - before, "required") if self._sent else (before - after, "optional")
        yield from (f"{where} {name}: newly {how}" for name in sorted(changed))
        for part in ("items", "additionalProperties"):
            if part in old or part in new:
                pair = [each if isinstance(each := form.get(part), dict) else {} for form in (old, new)]
                yield from self.compare(*pair, f"{where}[]")
        for place, pair in enumerate(zip(old.get("prefixItems", ()), new.get("prefixItems", ()), strict=False)):
            yield from self.compare(*pair, f"{where}[{place}]")

    def _limits(self, old, new, where):
        narrowed = [name for name in _LOWER if name in new and (name not in old or new[name] > old[name])]
        narrowed += [name for name in _UPPER if name in new and (name not in old or new[name] < old[name])]
        narrowed += [name for name in ("pattern", "format", "multipleOf") if name in new and new[name] != old.get(name)]
        narrowed += ["enum"] * ("enum" in new and "enum" not in old)
        closed = [form.get("additionalProperties") is False for form in (old, new)]
        narrowed += ["additionalProperties"] * (closed == [False, True])
        return [f"{where}: {name} narrowed" for name in narrowed]
