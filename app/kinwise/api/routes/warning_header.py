"""Warnings for a reply whose body has no room for them: a file, or a bare example."""

import json
from collections.abc import Sequence
from typing import Any

from kinwise_schemas.common import Notice
from kinwise_schemas.queries import WARNINGS_HEADER

DOCUMENTED: dict[str, Any] = {
    "headers": {
        WARNINGS_HEADER: {
            "description": "A JSON list of warnings, if there are any and the body has no `warnings`.",
            "schema": {"type": "string"},
        }
    }
}
# Proxies commonly refuse a reply whose headers are over 4 kB.
_MOST_BYTES = 3000


def warning_header(warnings: Sequence[Notice]) -> dict[str, str]:
    """As many of the first as fit."""
    for count in range(len(warnings), 0, -1):
        if len(text := json.dumps([warning.model_dump() for warning in warnings[:count]])) <= _MOST_BYTES:
            return {WARNINGS_HEADER: text}
    return {}
