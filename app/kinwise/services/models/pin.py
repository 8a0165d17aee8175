"""The version that one request is about. All that the request reads of the model is then of that version."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass
class Pin:
    """With no version `asked` for, the one that is live when the `model` is first read has `answered`."""

    model: str | None = None
    asked: int | None = None
    answered: int | None = None


_pin: ContextVar[Pin | None] = ContextVar("pin", default=None)


@contextmanager
def pinning() -> Iterator[Pin]:
    """A pin for the block, which holds nothing until it is given a `model`. Jobs never inherit it."""
    token = _pin.set(pin := Pin())
    try:
        yield pin
    finally:
        _pin.reset(token)


def current_pin() -> Pin:
    return _pin.get() or Pin()
