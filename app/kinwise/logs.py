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
    """Wrap `work` so that it logs under the present request's id. Call the result once, on any thread."""
    context = Context()
    context.run(request_id.set, request_id.get())
    return partial(context.run, work)


def log_to_stderr(level: str, *, as_json: bool) -> None:
    """Send logs to standard error: Kinwise's from `level` up, and libraries' from warnings up."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines() if as_json else TextLines())
    own = logging.getLevelNamesMapping()[level.upper()]
    logging.basicConfig(handlers=[handler], level=max(own, logging.WARNING), force=True)
    logging.getLogger("kinwise").setLevel(own)
    logging.captureWarnings(True)


class TextLines(logging.Formatter):
    """A line for each record. Tracebacks are indented, so that a user's text cannot pass for a record."""

    def format(self, record: logging.LogRecord) -> str:
        message = record.getMessage().rstrip("\n")
        line = f"{_time(record)} {record.levelname} [{request_id.get() or '-'}] {printable(message)}"
        if not record.exc_info:
            return line
        trace = "\n".join(map(printable, self.formatException(record.exc_info).split("\n")))
        return f"{line}\n{indent(trace, '    ')}"


class JsonLines(logging.Formatter):
    """A JSON object for each record. A record's `extra={"fields": {...}}` become its members."""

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


def printable(value: object) -> str:
    """Escape control characters, so that users' text cannot steer a terminal or forge a log line."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(value))
