"""Log lines, as text or JSON. Each names the request that it stems from."""

import json
import logging
from collections.abc import Callable
from contextvars import Context, ContextVar
from datetime import UTC, datetime
from functools import partial
from textwrap import indent
from typing import Any

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


def for_this_request(work: Callable[..., Any]) -> Callable[..., Any]:
    """`work`, to be called once on any thread, logging under the present request's id."""
    context = Context()
    context.run(request_id.set, request_id.get())
    return partial(context.run, work)


def log_to_stderr(level: str, *, as_json: bool) -> None:
    """`level` is Kinwise's own. Libraries log nothing below a warning."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines() if as_json else TextLines())
    own = logging.getLevelNamesMapping()[level.upper()]
    logging.basicConfig(handlers=[handler], level=max(own, logging.WARNING), force=True)
    logging.getLogger("kinwise").setLevel(own)
    logging.captureWarnings(True)


class TextLines(logging.Formatter):
    """Only a record starts at the margin, so a user's text cannot pass for one."""

    def format(self, record: logging.LogRecord) -> str:
        line = f"{_time(record)} {record.levelname} [{request_id.get() or '-'}] {_printable(record.getMessage())}"
        if not record.exc_info:
            return line
        trace = "\n".join(map(_printable, self.formatException(record.exc_info).split("\n")))
        return f"{line}\n{indent(trace, '    ')}"


class JsonLines(logging.Formatter):
    """A record's `extra={"fields": {...}}` become members of its object."""

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": _time(record),
            "level": record.levelname,
            "logger": record.name,
            "request_id": request_id.get(),
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps(entry, default=str)


def _time(record: logging.LogRecord) -> str:
    return datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")


def _printable(text: str) -> str:
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text.rstrip("\n"))
