"""Any query takes `version`, and its reply names the one that answered. No route does either itself."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Query, Request
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kinwise.errors import InvalidInput
from kinwise.services.models.pin import current_pin, pinning
from kinwise_schemas.versions import LAST_VERSION, VERSION_HEADER, Answered

_ASKED = "The version that is to answer. By default, the live one."
# Their JSON gains no field: an example is sent back as it is, a segment is no answer, and a model has its own.
_BARE = ("get_example", "rename_segment", "get_model")


async def _pin_version(
    request: Request, name: str, version: Annotated[int | None, Query(ge=1, le=LAST_VERSION, description=_ASKED)] = None
) -> None:
    # The body has been parsed already, and its schema refuses a `version` that is no number.
    body = await request.json() if request.method == "POST" and await request.body() else None
    if isinstance(body, dict) and type(given := body.get("version")) is int:
        if version not in (None, given):
            detail = f"`version` is {version} in the URL and {given} in the body. Give it once."
            raise InvalidInput(detail, code="invalid_value", field="version")
        version = given
    pin = current_pin()
    pin.model, pin.asked = name, version


# The dependencies of a router or a route that asks the model in its path.
VERSIONED = [Depends(_pin_version)]


@dataclass
class NamingVersions:
    """Middleware that gives each request its pin, and puts the version that answered into the reply."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        opening = b""

        async def naming(message: Message) -> None:
            nonlocal opening
            if message["type"] == "http.response.start" and message["status"] == 200 and pin.answered:
                headers = MutableHeaders(scope=message)
                headers[VERSION_HEADER] = str(pin.answered)
                if headers.get("content-type") == "application/json" and scope["route"].name not in _BARE:
                    opening = b'{"version":%d,' % pin.answered
                    headers["content-length"] = str(int(headers["content-length"]) + len(opening) - 1)
            elif opening:
                # Every answer is an object with fields, so this one takes the place of its brace.
                message["body"], opening = opening + message["body"][1:], b""
            await send(message)

        with pinning() as pin:
            await self.app(scope, receive, naming)


def document_versions(spec: dict[str, Any]) -> None:
    """Add to an OpenAPI document what the middleware adds to replies."""
    spec["components"]["schemas"].setdefault("Answered", Answered.model_json_schema())
    for operation in (each for operations in spec["paths"].values() for each in operations.values()):
        if any(parameter.get("description") == _ASKED for parameter in operation.get("parameters", ())):
            reply = operation["responses"]["200"]
            header = {"description": "The version that answered.", "schema": {"type": "integer"}}
            reply["headers"] = reply.get("headers", {}) | {VERSION_HEADER: header}
            body = reply.get("content", {}).get("application/json")
            if body and operation["operationId"] not in _BARE and "allOf" not in body["schema"]:
                body["schema"] = {"allOf": [{"$ref": "#/components/schemas/Answered"}, body["schema"]]}
