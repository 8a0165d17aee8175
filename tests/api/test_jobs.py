"""The routes for jobs."""

import json
import threading

import pytest

from tests.helpers.jobs import endless, submit


def test_jobs_are_listed_newest_first_in_pages(client):
    ids = [submit(client.app.state.service.jobs, lambda report: None) for _ in range(3)]

    first = client.get("/v1/jobs?limit=2").json()
    second = client.get("/v1/jobs", params={"limit": 2, "cursor": first["next"]}).json()

    assert [job["id"] for job in first["items"] + second["items"]] == ids[::-1]
    assert (second["total"], second["next"]) == (3, None)


def test_a_job_is_cancelled(client):
    job_id = submit(client.app.state.service.jobs, endless)

    assert client.post(f"/v1/jobs/{job_id}/cancel").status_code == 200
    assert client.get(f"/v1/jobs/{job_id}?wait=60").json()["status"] == "cancelled"


def test_cancelling_leaves_an_ended_job_as_it_is(client):
    job = client.get(f"/v1/jobs/{submit(client.app.state.service.jobs, lambda report: None)}?wait=60").json()

    assert client.post(f"/v1/jobs/{job['id']}/cancel").json() == job
    assert (job["status"], job["finished_at"][-1]) == ("ready", "Z")


def test_events_run_to_the_end_of_the_job(client):
    job_id = submit(client.app.state.service.jobs, lambda report: threading.Event().wait(0.05))

    reply = client.get(f"/v1/jobs/{job_id}/events")

    events = [json.loads(line.removeprefix("data:")) for line in reply.text.splitlines() if line.startswith("data:")]
    assert reply.headers["content-type"].startswith("text/event-stream")
    assert (events[-1]["status"], events[-1]["progress"]) == ("ready", 1)


@pytest.mark.parametrize(("method", "tail"), [("GET", ""), ("POST", "/cancel"), ("GET", "/events")])
def test_an_unknown_job_is_a_404(client, method, tail):
    reply = client.request(method, f"/v1/jobs/nothing{tail}")

    assert (reply.status_code, reply.json()["code"]) == (404, "unknown_job")
