"""Following a job to its end."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from kinwise.client.connection import Connection, Refused, Report

POLL_SECONDS = 0.25
STEPS = 1000


def start(connection: Connection, path: str, **request: Any) -> dict[str, Any]:
    """The reply to a POST that starts a job. An interrupt waits for that reply, to learn which job to cancel."""
    with ThreadPoolExecutor(1) as thread:
        posted = thread.submit(connection.call, "POST", path, **request)
        try:
            return dict(posted.result())
        except KeyboardInterrupt:
            with suppress(Refused):
                connection.call("POST", f"jobs/{posted.result()['job']}/cancel")
            raise


def follow(
    connection: Connection, reply: dict[str, Any], resource_path: str, report: Report | None = None
) -> dict[str, Any]:
    """The finished resource, given the `reply` that started its job. An interrupt cancels the job, and is raised."""
    path = f"jobs/{reply['job']}"
    try:
        while (job := connection.call("GET", path, params={"wait": POLL_SECONDS}))["status"] in ("queued", "running"):
            if report:
                report(job["message"] or job["status"].capitalize(), round(job["progress"] * STEPS), STEPS)
    except KeyboardInterrupt:
        with suppress(Refused):
            connection.call("POST", f"{path}/cancel")
        raise
    if job["error"]:
        raise Refused(**job["error"])
    if job["status"] == "cancelled":
        raise Refused(f"The job that makes {job['resource']} was cancelled.", code="cancelled", status=409)
    finished: dict[str, Any] = connection.call("GET", resource_path)
    return finished
