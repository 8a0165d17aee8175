"""Jobs that do what a test says."""

import threading
from types import SimpleNamespace


def submit(jobs, work, resource="thing", *, record=None, cleaned=None):
    """Queue `work(report)` as a job of the kind "test". `record(session, id)` joins the transaction that stores it."""
    handler = jobs.handlers.setdefault("test", SimpleNamespace(tasks=[]))
    handler.work = lambda job: handler.tasks[job.arguments["number"]][0](job.report)
    handler.clean_up = lambda job: handler.tasks[job.arguments["number"]][1]()
    handler.tasks.append((work, cleaned or (lambda: None)))
    with jobs.submit("test", resource, {"number": len(handler.tasks) - 1}) as (session, job_id):
        if record:
            record(session, job_id)
    return job_id


def endless(report):
    while True:
        threading.Event().wait(0.002)
        report(0.25, "Working")
