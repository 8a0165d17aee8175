"""FastAPI, with an OpenAPI document that tells the truth about errors and keys."""

from typing import Any

from fastapi import FastAPI

from kinwise.api.access import KEYED
from kinwise.api.problems import PROBLEM_JSON
from kinwise_schemas.common import Problem

PROBLEM = {
    "description": "An error, with a stable `code`.",
    "content": {PROBLEM_JSON: {"schema": {"$ref": "#/components/schemas/Problem"}}},
}


class Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        spec = super().openapi()
        components = spec["components"]
        components["schemas"].pop("HTTPValidationError", None)
        components["schemas"].pop("ValidationError", None)
        components["schemas"].setdefault("Problem", Problem.model_json_schema())
        components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        for path, operations in spec["paths"].items():
            for operation in operations.values():
                operation["responses"].pop("422", None)
                operation["responses"]["default"] = PROBLEM
                if path.startswith(KEYED):
                    operation["security"] = [{}, {"key": []}]
        return spec
