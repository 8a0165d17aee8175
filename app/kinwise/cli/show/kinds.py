"""Which module shows a model. Each has `headline`, `show_plan` and `show_model`."""

from types import ModuleType
from typing import Any

from kinwise.cli.show import models, recommendations


def recommends(request: dict[str, Any]) -> bool:
    return isinstance(target := request.get("target"), dict) and target.get("aggregate") == "list"


def shower(request: dict[str, Any]) -> ModuleType:
    return recommendations if recommends(request) else models
