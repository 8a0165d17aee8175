"""The faults that a client can cause. Any other exception is a bug."""

from collections.abc import Iterable
from difflib import get_close_matches
from itertools import takewhile
from typing import Any

# About how many characters of a value an error repeats.
_ECHOED = 20_000
_LONGEST_TEXT = 1000


class KinwiseError(Exception):
    """A refusal. `detail` says where, what, and what to do next; `fields` repeat the where for programs."""

    status: int = 500

    def __init__(self, detail: str, *, code: str, **fields: Any) -> None:
        super().__init__(detail)
        self.detail = detail
        self.code = code
        self.fields = fields

    def __reduce__(self) -> tuple[Any, ...]:
        """Support pickling from a cluster's worker: by default, pickle would lose the keyword arguments."""
        return _blank, (type(self), self.detail), self.__dict__


def _blank(kind: type[KinwiseError], detail: str) -> KinwiseError:
    return kind.__new__(kind, detail)


class Unauthorized(KinwiseError):
    status = 401


class Forbidden(KinwiseError):
    status = 403


class NotFound(KinwiseError):
    status = 404


class Conflict(KinwiseError):
    status = 409


class TooLarge(KinwiseError):
    status = 413


class InvalidInput(KinwiseError):
    status = 422


class QueueFull(KinwiseError):
    status = 429


class OutOfMemory(KinwiseError):
    status = 503


class DiskFull(KinwiseError):
    status = 507


def abridged(value: Any) -> Any:
    """The start of a JSON value, for an error to repeat. A value of ordinary size stays whole."""
    left = _ECHOED

    def start_of(part: Any) -> Any:
        nonlocal left
        left -= 4
        if isinstance(part, str):
            left -= min(len(part), _LONGEST_TEXT)
            return part if len(part) <= _LONGEST_TEXT else f"{part[:_LONGEST_TEXT]}…"
        if isinstance(part, dict):
            return {start_of(name): start_of(each) for name, each in takewhile(lambda _: left > 0, part.items())}
        if isinstance(part, list | tuple):
            return [start_of(each) for each in takewhile(lambda _: left > 0, part)]
        return part

    return start_of(value)


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that helps with a mistyped name: the closest known one, else the first few."""
    names = list(known)
    by_lower = {known_name.lower(): known_name for known_name in names}
    if close := get_close_matches(name[:_LONGEST_TEXT].lower(), by_lower, n=1):
        return f"Did you mean {by_lower[close[0]]!r}?"
    if not names:
        return "There are none."
    return f"Choose from {', '.join(map(repr, names[:12]))}{', …' if len(names) > 12 else ''}."
