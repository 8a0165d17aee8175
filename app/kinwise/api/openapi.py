"""Prints the OpenAPI document: `python -m kinwise.api.openapi`."""

import json
from functools import cache

from kinwise.api.app import create_app
from kinwise.settings import Settings


@cache
def document() -> str:
    return json.dumps(create_app(Settings()).openapi(), indent=1)


if __name__ == "__main__":
    print(document())
