"""What the command line and the Python client both do with routes: paths, pages, batches and jobs."""

from contextlib import suppress
from typing import Any
from urllib.parse import quote

from kinwise.client.connection import Connection, Refused, Report
from kinwise.client.waiting import in_background, result_of
from kinwise.errors import InvalidInput
from kinwise_schemas.queries import MOST_EDITED

# Items in a request: few round trips, and replies of a modest size.
PAGE = 10_000
BATCH = 10_000
# The refusals that less at a time avoids.
TOO_MUCH_JSON = ("too_many_values", "json_too_large")
# How often progress is updated.
POLL_SECONDS = 0.25
# A job's progress is reported in thousandths.
STEPS = 1000


def path_of(*parts: str) -> str:
    """Join escaped segments. A server decodes `%2F` before it routes, so only a table's name may hold a slash."""
    for position, part in enumerate(parts):
        is_table = position == 3 and parts[2] == "tables"
        if not isinstance(part, str) or not part or ("/" in part and not is_table):
            raise InvalidInput(f"{part!r:.80} is not a name. Give text, without a slash.", code="invalid_name")
    # Escaped dots keep a name such as ".." from being read as a step up.
    return "/".join(quote(part, safe="", errors="replace").replace(".", "%2E") for part in parts)


def fetch_pages(connection: Connection, path: str, limit: int | None = None, **query: Any) -> dict[str, Any]:
    """One page of the first `limit` items, or of all, however many requests it takes."""
    items: list[Any] = []
    while True:
        query["limit"] = PAGE if limit is None else min(limit - len(items), PAGE)
        page = connection.call("GET", path, params=query)
        items += page["items"]
        if not page["next"] or len(items) == limit:
            return {**page, "items": items}
        query["cursor"] = page["next"]
        # A promotion must not change the answers halfway.
        connection = connection.at_version(page["version"]) if "version" in page else connection


def predict_in_batches(
    connection: Connection, model: str, request: dict[str, Any], *, batch: int, report: Report | None = None
) -> dict[str, Any]:
    """One reply, however many requests of `batch` keys or examples it takes."""
    field = "keys" if "keys" in request else "examples"
    path, subjects = path_of("models", model, "predict"), request[field]
    if request.get("edits") or any("." in name for name in request.get("set", ())):
        batch = min(batch, MOST_EDITED)
    reply: dict[str, Any] = {"predictions": [], "warnings": []}
    start = 0
    while start < (len(subjects) or 1):
        if report:
            report("Explaining" if request.get("explain") else "Predicting", start, len(subjects))
        sent = subjects[start : start + batch]
        try:
            part = connection.call("POST", path, json=request | {field: sent})
        except Refused as error:
            if error.code not in TOO_MUCH_JSON or len(sent) < 2:
                raise
            batch = len(sent) // 2
            continue
        start += batch
        connection, reply["version"] = connection.at_version(part["version"]), part["version"]
        reply["predictions"] += part["predictions"]
        reply["warnings"] += [warning for warning in part["warnings"] if warning not in reply["warnings"]]
    return reply


def start_job(connection: Connection, path: str, **request: Any) -> dict[str, Any]:
    """POST a request that starts a job. An interrupt waits for the reply, and then cancels that job."""
    posted = in_background(lambda: connection.call("POST", path, **request))
    try:
        return dict(result_of(posted))
    except KeyboardInterrupt:
        with suppress(Refused):
            connection.call("POST", f"jobs/{result_of(posted)['job']}/cancel")
        raise


def retrain_model(connection: Connection, model: str, how: dict[str, Any], report: Report) -> dict[str, Any]:
    """The version that a retraining made or, if it made none, the live one; with the retraining's `decision`."""
    queued = start_job(connection, path_of("models", model, "retrain"), json=how)
    decision = follow_job(connection, queued, f"jobs/{queued['job']}", report)["result"]
    about = connection.at_version(decision and decision["version"]).call("GET", path_of("models", model))
    return {**about, "decision": decision}


def follow_job(
    connection: Connection, reply: dict[str, Any], resource_path: str, report: Report | None = None
) -> dict[str, Any]:
    """Wait for the job that `reply` names, and return what it made. An interrupt cancels the job, and is raised."""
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
