"""Errors as RFC 9457 problems, which a reply carries and a failed job keeps."""

from http import HTTPStatus
from typing import Any

import duckdb
from pydantic_core import to_jsonable_python

from kinwise.errors import (
    Conflict,
    DiskFull,
    InvalidInput,
    KinwiseError,
    NotFound,
    OutOfMemory,
    QueueFull,
    TooLarge,
    abridged,
)
from kinwise.storage.disk import disk_full
from kinwise.storage.memory import out_of_memory
from kinwise_schemas.common import Problem

# What a job can fail with. Any other status is kept on a plain KinwiseError.
_KINDS = {kind.status: kind for kind in (NotFound, Conflict, TooLarge, InvalidInput, QueueFull, OutOfMemory, DiskFull)}
# How the system and the libraries may report a lack of disk or memory.
SHORTAGE_ERRORS = (OSError, MemoryError, duckdb.Error)
# A longer detail repeats some large input. Its start says where, and its end what to do.
_LONGEST_DETAIL = 4000


def problem(status: int, code: str, detail: str, fields: dict[str, Any] | None = None) -> Problem:
    """A problem whose fields are plain JSON, and short whatever was sent. No field displaces a standard member."""
    if len(detail) > _LONGEST_DETAIL:
        detail = f"{detail[: _LONGEST_DETAIL // 4]}…{detail[-_LONGEST_DETAIL // 4 :]}"
    short = {name: abridged(value) for name, value in (fields or {}).items()}
    plain = to_jsonable_python(short, inf_nan_mode="null", bytes_mode="hex", fallback=str)
    standard = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status}
    return Problem.model_validate(plain | standard | {"code": code, "detail": detail})


def shortage_of(error: BaseException) -> KinwiseError | None:
    """The lack of disk or memory that is behind this error, if one is."""
    return disk_full(error) or out_of_memory(error)


def problem_of(error: BaseException) -> Problem:
    """What a client is told. A bug's own message stays in the log: it may hold paths or rows."""
    error = shortage_of(error) or error
    if isinstance(error, KinwiseError):
        return problem(error.status, error.code, error.detail, error.fields)
    return problem(500, "internal_error", "Kinwise failed through a fault of its own. The server's log has the cause.")


def error_of(failure: Problem) -> KinwiseError:
    """The error that `problem_of` would turn into `failure`."""
    error = _KINDS.get(failure.status, KinwiseError)(failure.detail, code=failure.code, **(failure.model_extra or {}))
    error.status = failure.status
    return error
