"""Pydantic's account of a bad request, told in sentences that name the field and the value."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, get_args, get_origin

from pydantic import BaseModel, ValidationError

from kinwise.errors import InvalidInput, abridged, suggest
from kinwise_schemas.common import Condition

if TYPE_CHECKING:
    from fastapi import Request

# A reply stays readable, however many fields are at fault.
MOST_FAULTS = 5
# Faults past these are not even looked at.
MOST_READ = 2000
# Enough of a value to recognise it.
LONGEST_VALUE = 80

Step = str | int


@dataclass(frozen=True)
class Fault:
    """One error of pydantic's. `steps` lead to the value, and `siblings` are the fields that its object may have."""

    steps: tuple[Step, ...]
    siblings: tuple[str, ...]
    type: str
    message: str
    value: Any

    @property
    def field(self) -> str:
        return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.steps).removeprefix(".")


def invalid_request(request: "Request", errors: Sequence[Any]) -> InvalidInput:
    body = getattr(request.scope.get("route"), "body_field", None)
    return _invalid(body.field_info.annotation if body else None, errors)


def invalid_body(kind: type[BaseModel], error: ValidationError) -> InvalidInput:
    """For a body that came by no route."""
    return _invalid(kind, [{**each, "loc": ("body", *each["loc"])} for each in error.errors()])


def _invalid(body: Any, errors: Sequence[Any]) -> InvalidInput:
    """One error for all that pydantic found. Its `code`, `field` and `value` are those of the first fault."""
    faults = [_locate(error, body) for error in errors[:MOST_READ]]
    # A mistyped name is also reported as a missing field, which says less.
    faults.sort(key=lambda fault: fault.type != "extra_forbidden")
    by_field: dict[str, list[Fault]] = {}
    for fault in faults:
        # A value that got inside one member of a union is judged by that member alone.
        if not any(_lies_within(other, fault) for other in faults[:200]):
            by_field.setdefault(fault.field, []).append(fault)
    sentences = [_sentence(alike) for alike in list(by_field.values())[:MOST_FAULTS]]
    if len(by_field) > MOST_FAULTS:
        more = "Many" if len(errors) > MOST_READ else len(by_field) - MOST_FAULTS
        sentences.append(f"{more} more fields are at fault.")
    first = next(iter(by_field.values()))[0]
    code = {"extra_forbidden": "unknown_field", "missing": "missing_field"}.get(first.type, "invalid_value")
    value = {"value": first.value} if isinstance(first.value, str | int | float) else {}
    return InvalidInput(" ".join(sentences), code=code, field=first.field, **value)


def _lies_within(inner: Fault, outer: Fault) -> bool:
    return len(inner.steps) > len(outer.steps) and inner.steps[: len(outer.steps)] == outer.steps


def _locate(error: Any, body: Any) -> Fault:
    """Follow an error's location through the declared types, leaving out pydantic's labels for union members."""
    source, *location = error["loc"]
    steps: list[Step] = []
    if source != "body":
        steps.append(location.pop(0))
        body = list[Condition] if steps == ["where"] else None
    types = list(_members(body))
    siblings: tuple[str, ...] = ()
    for index, step in enumerate(location):
        siblings = tuple(name for kind in types for name in _fields(kind))
        inner = [member for kind in types for child in _children(kind, step) for member in _members(child)]
        is_named = index == len(location) - 1 and error["type"] in ("extra_forbidden", "missing")
        if inner or is_named or not types:
            steps.append(step)
            types = inner
    return Fault(tuple(steps), siblings, error["type"], error["msg"], error.get("input"))


def _members(annotation: Any) -> Iterator[Any]:
    """The types that an annotation allows, with unions and `Annotated` opened."""
    if get_origin(annotation) in (None, list, tuple, dict):
        yield from [annotation] if annotation else []
    else:
        for argument in get_args(annotation):
            yield from _members(argument)


def _fields(kind: Any) -> dict[str, Any]:
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        return {field.alias or name: field.annotation for name, field in kind.model_fields.items()}
    return {}


def _children(kind: Any, step: Step) -> list[Any]:
    if isinstance(step, int):
        return list(get_args(kind)) if get_origin(kind) in (list, tuple) else []
    if get_origin(kind) is dict:
        return [] if step.startswith("dict[") else [get_args(kind)[1]]
    return [annotation for name, annotation in _fields(kind).items() if name == step]


def _sentence(alike: list[Fault]) -> str:
    fault = alike[0]
    if fault.type == "extra_forbidden":
        return f"There is no field {fault.field!r}. {suggest(str(fault.steps[-1]), dict.fromkeys(fault.siblings))}"
    subject = f"Field {fault.field!r}" if fault.steps else "The body"
    if fault.type == "missing":
        return f"{subject} is required."
    if fault.type == "value_error":
        return f"{subject}: {fault.message.removeprefix('Value error, ').rstrip('.')}."
    wanted = dict.fromkeys(_wanted(other) for other in alike)
    return f"{subject} is {_shown(fault.value)}, but {', or '.join(wanted)}."


def _wanted(fault: Fault) -> str:
    if fault.type in ("model_type", "model_attributes_type", "dict_type"):
        return "should be an object"
    message = fault.message.removeprefix("Input ").rstrip(".")
    return message[0].lower() + message[1:]


def _shown(value: Any) -> str:
    text = json.dumps(abridged(value), ensure_ascii=False, default=lambda other: f"<{type(other).__name__}>")
    return text if len(text) <= LONGEST_VALUE else f"{text[:LONGEST_VALUE]}…"
