"""The queue's bound, cancelling, stopping, and a few seconds of `python -m benchmarks stress`."""

import asyncio
import signal
import socket
import threading

import pytest

from benchmarks import stress
from tests.helpers.datasets import accepted, refused
from tests.helpers.jobs import submit
from tests.helpers.models import open_shop, sales_model

ENDLESS = {"algorithm": "lfw-rnpc", "params": {"iterations": 100_000}}


@pytest.mark.thorough
def test_answers_are_right_while_everything_changes():
    outcome = stress.measure(seconds=2, clients=6, items=60)

    assert outcome.faults == []
    assert len(outcome.latencies) >= 6
    assert len(outcome.changes) == 4


def test_a_full_queue_says_when_to_come_back(make_client):
    with make_client(job_workers=1, max_queued_jobs=1) as client:
        open_shop(client)
        jobs = [accepted(sales_model(client, name).request("", **ENDLESS))["job"] for name in "ab"]
        reply = sales_model(client, "c").request("")
        refused(reply, "queue_full", 429)
        assert int(reply.headers["Retry-After"]) > 0

        for job in jobs:
            client.post(f"/v1/jobs/{job}/cancel")
            assert accepted(client.get(f"/v1/jobs/{job}?wait=120"))["status"] == "cancelled"
        sales_model(client, "c").train()


def test_cancelling_interrupts_a_query_that_would_run_for_hours(client):
    shop, service, started = open_shop(client), client.app.state.service, threading.Event()

    def work(report):
        with service.datasets.read("shop") as snapshot:
            started.set()
            snapshot.cursor.execute("SELECT sum(hash(range)) FROM range(10000000000000)").fetchall()

    job = submit(service.jobs, work)
    assert started.wait(120)
    service.jobs.cancel(job)

    assert asyncio.run(service.jobs.wait(job, 120)).status == "cancelled"
    assert len(shop.rows("sale")) == 24


@pytest.mark.thorough
def test_sigterm_stops_a_busy_server_cleanly(make_server, make_client, tmp_path):
    with make_server(tmp_path) as server:
        open_shop(server)
        jobs = [accepted(sales_model(server, name).request("", **ENDLESS))["job"] for name in "abc"]
        address = server.base_url.host, server.base_url.port
        with socket.create_connection(address) as upload, server.stream("GET", f"/v1/jobs/{jobs[0]}/events") as events:
            head = "PUT /v1/datasets/shop/tables/half HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999\r\n\r\n"
            upload.sendall(f"{head}id,size\n1,2\n".encode())
            accepted(server.get("/healthz"))
            server.process.send_signal(signal.SIGTERM)

            assert '"cancelled"' in events.read().decode().strip().splitlines()[-1]
            assert server.process.wait(120) == 0
            assert not upload.recv(100).startswith(b"HTTP/1.1 2")

    with make_client(tmp_path) as client:
        assert {job["status"] for job in accepted(client.get("/v1/jobs"))["items"]} == {"cancelled"}
        assert "half" not in accepted(client.get("/v1/datasets/shop"))["tables"]
