"""What is held in memory of a job that has not ended: its progress, and who waits for it."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from kinwise_schemas.jobs import Job

Report = Callable[[float | None, str | None], None]


class Cancelled(Exception):
    """Raised inside a job's work once the job is cancelled."""


class LiveJob:
    """`prepared` is work that the request has done already. It may be None, so no handler depends on it."""

    def __init__(self, job: Job, arguments: dict[str, Any], prepared: Any) -> None:
        self.id, self.kind, self.arguments, self.prepared = job.id, job.kind, arguments, prepared
        self.cancelled = False
        self._job = job
        self._lock = threading.Lock()
        self._released = False
        self._wakers: set[Callable[[], object]] = set()

    def snapshot(self) -> Job:
        with self._lock:
            return self._job.model_copy()

    def update(self, **fields: object) -> None:
        with self._lock:
            self._job = self._job.model_copy(update=fields)

    def report(self, progress: float | None = None, message: str | None = None) -> None:
        """Set the progress, which never goes back, and the message. Raises Cancelled once the job is cancelled."""
        if self.cancelled:
            raise Cancelled
        with self._lock:
            if progress is not None and progress > self._job.progress:
                self._job.progress = min(float(progress), 1.0)
            if message is not None:
                self._job.message = message

    async def wait(self, seconds: float) -> None:
        """Return on `release`, or after `seconds`. Holds no thread."""
        released = asyncio.Event()
        wake = partial(asyncio.get_running_loop().call_soon_threadsafe, released.set)
        with self._lock:
            if self._released:
                return
            self._wakers.add(wake)
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(released.wait(), seconds)
        finally:
            with self._lock:
                self._wakers.discard(wake)

    def release(self) -> None:
        with self._lock:
            self._released = True
            for wake in self._wakers:
                wake()
