"""JSON schemas in words."""

import json
import re
from typing import Any

from tools.reference.markdown import link, listed

Schema = dict[str, Any]

# What an aliased type of `kinwise_schemas.common` comes to, and what it is called instead.
_ALIASES = [
    (("integer", "number", "text", "list of (integer, number or text)"), "key"),
    (("boolean", "integer", "number", "text"), "value"),
    (("text", "number", "boolean"), "value"),
]
_MAPS = {"anything": "object", "value": "row", "(number or null)": "figures"}
_FORMATS = {"binary": "file", "date-time": "time"}
_BOUNDS = {"minimum": "from", "exclusiveMinimum": "over", "maximum": "up to", "exclusiveMaximum": "under"}
# A bound this large only keeps a number within its machine type.
_NO_BOUND = 2**31 - 1


def name_of(reference: str) -> str:
    """A type that is both sent and received has two schemas, and here one name."""
    return re.sub(r"-(Input|Output)$", "", reference.rpartition("/")[2])


def named_in(schema: Any) -> list[str]:
    """The types that a schema refers to, in order."""
    return [name_of(found) for found in re.findall(r'"\$ref": "([^"]+)"', json.dumps(schema))]


def paged(name: str) -> str | None:
    """What a plain page, such as `Page_Job_`, lists."""
    return match[1] if (match := re.fullmatch(r"Page_(\w+)_", name)) else None


def in_words(schema: Schema, *, null: bool = True) -> str:
    """Without `null`, for a field in which null only means that it is left out."""
    found = list(dict.fromkeys(_alternatives(schema)))
    for parts, alias in _ALIASES:
        if set(parts) <= set(found):
            found = [alias, *(each for each in found if each not in parts)]
    if "null" in found and len(found) > 1 and (not null or "value" in found):
        found.remove("null")
    return listed(found, "or")


def _alternatives(schema: Schema) -> list[str]:
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return [each for option in options for each in _alternatives(option)]
    if isinstance(kind := schema.get("type"), list):
        return _alternatives({"anyOf": [{"type": each} for each in kind]})
    if "$ref" in schema:
        name = name_of(schema["$ref"])
        return [f"{link('Page')} of {link(item)}" if (item := paged(name)) else link(name)]
    if "enum" in schema or "const" in schema:
        return [literal(each) for each in schema.get("enum") or [schema["const"]]]
    if "prefixItems" in schema:
        return [f"({', '.join(map(in_words, schema['prefixItems']))})"]
    if kind == "array":
        return [f"list of {_grouped(schema['items'])}{_length(schema)}"]
    if kind == "object":
        values = schema.get("additionalProperties")
        inner = _grouped(values) if isinstance(values, dict) and values else "anything"
        return [_MAPS.get(inner, f"{inner} by name")]
    if kind == "string":
        return [_FORMATS.get(schema.get("format", ""), "text")]
    bounds = [f"{word} {_number(schema[at])}" for at, word in _BOUNDS.items() if schema.get(at, _NO_BOUND) < _NO_BOUND]
    return [re.sub(r"(from \S+) up to", r"\1 to", " ".join([kind or "anything", *bounds]))]


def _grouped(schema: Schema) -> str:
    words = in_words(schema)
    return f"({words})" if " or " in words else words


def _length(schema: Schema) -> str:
    return f" (at most {schema['maxItems']:,})" if "maxItems" in schema else ""


def _number(value: float) -> str:
    return f"{int(value):,}" if value == int(value) else f"{value:g}"


def literal(value: Any) -> str:
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"
