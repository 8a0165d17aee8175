"""The classes of `kinwise_schemas`."""

import pkgutil
from functools import cache
from importlib import import_module

from pydantic import BaseModel

import kinwise_schemas
from kinwise_schemas.common import Reply, Request

Class = type[BaseModel]


@cache
def classes() -> dict[str, Class]:
    """Every type of request and reply, by name."""
    modules = [import_module(each.name) for each in pkgutil.iter_modules(kinwise_schemas.__path__, "kinwise_schemas.")]
    return {
        class_name(each): each
        for module in modules
        for each in vars(module).values()
        if isinstance(each, type) and issubclass(each, Request | Reply) and each not in (Request, Reply)
    }


def class_name(kind: Class) -> str:
    return kind.__name__.lstrip("_")
